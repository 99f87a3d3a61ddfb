#pragma once

namespace etch::detail::dsl {

/// A growing array of trivial values. In constant evaluation it is several times faster than
/// `std::vector`, and callers index `data` directly because every call costs time there.
template <class T>
class Vector {
 public:
  T* data;
  int size = 0;

  constexpr Vector() : data(new T[spare]), capacity_(spare) {}

  /// Holds `count` zeros.
  constexpr explicit Vector(int count)
      : data(new T[count + spare]), size(count), capacity_(count + spare) {
    T* const items = data;
    for (int i = 0; i < count; ++i) items[i] = T{};
  }

  /// Lies in `buffer`, with what its first `count` items hold, until it outgrows that.
  constexpr Vector(T* buffer, int count, int capacity)
      : data(buffer), size(count), capacity_(capacity), owns_(false) {}

  constexpr ~Vector() {
    if (owns_) delete[] data;
  }
  Vector(const Vector&) = delete;
  Vector& operator=(const Vector&) = delete;

  constexpr void push(T value) {
    if (size == capacity_) reserve(4 * capacity_);
    data[size++] = value;
  }

  /// Makes room for `count` values in all.
  constexpr void reserve(int count) {
    if (count <= capacity_) return;
    T* const larger = new T[count];
    const T* const old = data;
    for (int i = 0, end = size; i < end; ++i) larger[i] = old[i];
    if (owns_) delete[] data;
    data = larger;
    capacity_ = count;
    owns_ = true;
  }

  /// Grows by `count` values, which the caller must set, and gives the first.
  constexpr T* extend(int count) {
    if (size + count > capacity_) reserve(4 * size + count);
    size += count;
    return data + (size - count);
  }

 private:
  static constexpr int spare = 32;

  int capacity_;
  bool owns_ = true;
};

}  // namespace etch::detail::dsl
