// Reading, writing and filling a tensor's elements on the host.
#include <algorithm>
#include <cstring>
#include <etch/kernels/host/copy.hpp>
#include <etch/kernels/host/parallel.hpp>
#include <etch/kernels/host/random_fill.hpp>
#include <etch/kernels/quantized.hpp>
#include <etch/nn/init.hpp>
#include <vector>

#include "counting.hpp"
#include "storage.hpp"

namespace etch::detail {
namespace {

/// Gives the handle new memory that holds these elements, rounded to its type.
void store_floats(Handle& handle, const TensorInfo& info, const std::vector<float>& elements) {
  void* to = fresh_data(handle, info);
  if (!is_quantized(info.type)) {
    FloatStorage::visit(info.type,
                        [&]<class T>(T) { std::ranges::copy(elements, static_cast<T*>(to)); });
    return;
  }
  const QuantizedShape shape(info.type, extent_at(info, handle.sizes, 0),
                             extent_at(info, handle.sizes, 1));
  std::fill_n(static_cast<std::byte*>(to), shape.bytes(), std::byte{});
  for (Index row = 0; row < shape.rows; ++row)
    quantize_row(shape, to, row, elements.data() + row * shape.columns);
}

/// Draws in the type that the elements are computed in, and stores `adjust` of each.
template <class Adjust>
void draw_adjusted(Handle& handle, const TensorInfo& info, Distribution distribution, Rng& rng,
                   const Adjust& adjust) {
  const Index count = element_count(info, handle.sizes);
  const auto draw = [&]<class T>(T* elements) {
    host::random_fill(dtype_of<T>, distribution, rng.seed.item(), rng.draws.item(), elements, count,
                      host::default_threads());
    std::transform(elements, elements + count, elements, adjust);
  };
  if (RealTypes::has(info.type)) {
    RealTypes::visit(info.type,
                     [&]<class T>(T) { draw(static_cast<T*>(fresh_data(handle, info))); });
  } else {
    std::vector<float> elements(static_cast<std::size_t>(count));
    draw(elements.data());
    store_floats(handle, info, elements);
  }
  rng.draws = rng.draws.item() + 1;
}

/// With no sizes given, a lone run-time extent follows from the number of elements.
void find_sizes(Handle& handle, const TensorInfo& info, const Sizes& sizes, Index count) {
  take_sizes(info, sizes, handle.sizes);
  if (info.name_count == 1 && sizes.begin() == sizes.end()) {
    // The count rises with the size, so search for the first size that holds enough.
    Index& size = handle.sizes[0];
    Index high = 1;
    const auto holds = [&](Index candidate) { return element_count(info, &candidate) >= count; };
    while (high < (Index{1} << 40) && !holds(high)) high *= 2;
    while (size < high) {
      const Index middle = size + (high - size) / 2;
      if (holds(middle)) {
        high = middle;
      } else {
        size = middle + 1;
      }
    }
  }
}

}  // namespace

Index bytes_of(const Handle& handle, const TensorInfo& info) {
  const Index count = element_count(info, handle.sizes);
  if (!is_quantized(info.type)) return count * size_of(info.type);
  return QuantizedShape(info.type, extent_at(info, handle.sizes, 0),
                        extent_at(info, handle.sizes, 1))
      .bytes();
}

bool Handle::is_unsized() const {
  return storage == nullptr && borrowed == Borrowed::nothing &&
         std::ranges::all_of(sizes, [](Index size) { return size == 0; });
}

const void* read_data(const Handle& handle, const TensorInfo& info) {
  if (handle.storage != nullptr) return handle.storage->for_reading();
  if (handle.has_number) return &handle.number;
  return shared_zeros(bytes_of(handle, info));
}

void* fresh_data(Handle& handle, const TensorInfo& info) {
  const Index bytes = info.shape.rank == 0 ? 0 : bytes_of(handle, info);
  release(std::exchange(handle.storage, bytes == 0 ? nullptr : allocate_storage(bytes)));
  handle.has_number = info.shape.rank == 0;
  handle.mark = dsl::reached;
  return bytes == 0 ? static_cast<void*>(&handle.number) : handle.storage->memory();
}

void* write_data(Handle& handle, const TensorInfo& info) {
  handle.mark = dsl::reached;
  if (handle.storage != nullptr && !handle.storage->is_shared())
    return handle.storage->for_changing();
  const Handle old = handle;
  const void* elements = read_data(old, info);
  return std::memcpy(fresh_data(handle, info), elements,
                     static_cast<std::size_t>(bytes_of(handle, info)));
}

void* lend_data(Handle& handle, const TensorInfo& info) {
  void* elements = write_data(handle, info);
  if (handle.storage != nullptr) {
    handle.storage->lent_bytes = bytes_of(handle, info);
    handle.storage->lent_on_host = true;
  }
  return elements;
}

void borrow_data(Handle& handle, const TensorInfo& info, const Sizes& sizes, const void* data,
                 Index count, Borrowed borrowed) {
  find_sizes(handle, info, sizes, count);
  const Index needed = element_count(info, handle.sizes);
  if (sizes.begin() == sizes.end() ? needed != count : needed > count) {
    throw_bad_count("view", info, handle.sizes, count);
  }
  // An empty span may have no address, and kernels are never given a null one.
  handle.number.address =
      static_cast<std::byte*>(const_cast<void*>(needed > 0 ? data : shared_zeros(0)));
  handle.borrowed = needed > 0 ? borrowed : Borrowed::host_memory;
}

void own_data(Handle& handle, const TensorInfo& info) {
  if (handle.borrowed == Borrowed::device_memory) {
    throw Error("device_view: it cannot become a Tensor; pass it to a jit object with Cuda{}");
  }
  const std::byte* elements = handle.number.address;
  handle.borrowed = Borrowed::nothing;
  std::memcpy(fresh_data(handle, info), elements, static_cast<std::size_t>(bytes_of(handle, info)));
}

void assign_data(Handle& handle, const TensorInfo& info, const Sizes& sizes, const void* data,
                 Index count) {
  find_sizes(handle, info, sizes, count);
  if (element_count(info, handle.sizes) != count)
    throw_bad_count("Tensor", info, handle.sizes, count);
  void* elements = fresh_data(handle, info);
  if (count > 0) std::memcpy(elements, data, static_cast<std::size_t>(bytes_of(handle, info)));
}

void fill_data(Handle& handle, const TensorInfo& info, const Number& element) {
  host::copy_matrix(fresh_data(handle, info), {}, &element, {0, 0}, 1,
                    element_count(info, handle.sizes), size_of(info.type));
}

void count_data(Handle& handle, const TensorInfo& info) {
  count_up(info.type, fresh_data(handle, info), element_count(info, handle.sizes));
}

void draw_data(Handle& handle, const TensorInfo& info, Distribution distribution, Rng& rng) {
  if (!is_16_bit(info.type) || distribution != Distribution::uniform)
    return draw_adjusted(handle, info, distribution, rng, std::identity{});
  // Rounding to the nearest might give 1.
  const double steps = 1 << (info.type == DType::bf16 ? bfloat16::digits : float16::digits);
  draw_adjusted(handle, info, distribution, rng,
                [steps]<class T>(T x) { return static_cast<T>(std::floor(x * steps) / steps); });
}

void size_new_leaves(LeafSpan leaves, const Sizes& sizes) {
  if (sizes.begin() == sizes.end()) return;
  std::vector<LeafRef> unsized;
  std::ranges::copy_if(leaves, std::back_inserter(unsized),
                       [](const LeafRef& leaf) { return leaf.handle->is_unsized(); });
  size_leaves(unsized, sizes);
}

void require_sizes(const Handle& handle, const TensorInfo& info) {
  const Index* missing = std::find(handle.sizes, handle.sizes + info.name_count, 0);
  if (missing == handle.sizes + info.name_count) return;
  const std::string name = info.names[missing - handle.sizes]->text;
  throw Error("init: a layer has a tensor " + type_text(info) + ", and " + name +
              " has no size; give it one, as in nn::init<Net>(rng, {" + name + " = 64})");
}

void draw_weights(Handle& handle, const TensorInfo& info, double fan_in, Rng& rng) {
  require_sizes(handle, info);
  const double bound = fan_in > 0 ? 1 / std::sqrt(fan_in) : 0;
  draw_adjusted(handle, info, Distribution::uniform, rng, [bound]<class T>(T x) {
    return static_cast<T>((2 * static_cast<double>(x) - 1) * bound);
  });
}

void draw_normal_weights(Handle& handle, const TensorInfo& info, Rng& rng) {
  require_sizes(handle, info);
  draw_data(handle, info, Distribution::normal, rng);
}

}  // namespace etch::detail
