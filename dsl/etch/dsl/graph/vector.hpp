#pragma once

namespace etch::detail::dsl {

/// A growing array of trivial values. In constant evaluation it is several times faster than
/// `std::vector`, and callers index `data` directly because every call costs time there.
template <class T>
class Vector {
 public:
  T* data;
  int size = 0;

  /// Holds `count` zeros.
  constexpr explicit Vector(int count = 0)
      : data(new T[count + spare]{}), size(count), capacity_(count + spare) {}
  constexpr ~Vector() { delete[] data; }
  Vector(const Vector&) = delete;
  Vector& operator=(const Vector&) = delete;

  constexpr void push(T value) {
    if (size == capacity_) reserve(4 * capacity_);
    data[size++] = value;
  }

  /// Makes room for `count` values in all.
  constexpr void reserve(int count) {
    if (count <= capacity_) return;
    capacity_ = count;
    T* larger = new T[count];
    for (int i = 0; i < size; ++i) larger[i] = data[i];
    delete[] data;
    data = larger;
  }

  constexpr void reserve_more(int count) {
    if (size + count > capacity_) reserve(size + count + 3 * size);
  }

 private:
  static constexpr int spare = 32;

  int capacity_;
};

}  // namespace etch::detail::dsl
