// All of etch, with the CUDA executor. Compile with nvcc, and link `etch::cuda`.
#pragma once

#if !defined(__CUDACC__)
#error "<etch/cuda.cuh> needs nvcc; include it from a .cu file"
#endif

#include <etch/detail/plan/cuda.hpp>
#include <etch/detail/plan/device_function.cuh>
#include <etch/etch.hpp>

namespace etch {

/// Runs a step on a GPU. Calls return at once, and reading a value on the host waits for it.
struct Cuda {
  int device = 0;
  /// The work is ordered on this stream, which must outlast the calls. Null is a stream of etch's
  /// own, which is ordered with CUDA's default stream.
  cudaStream_t stream = nullptr;
  /// Lets matmul and convolution round their `float` operands to TF32.
  bool tf32 = false;

  /// Whether there is a GPU, and a driver for it.
  static bool available() { return detail::cuda::has_device(); }
};

namespace detail::cuda {

template <bool IsTail, class Function>
struct Listed {};

template <bool Batched, class Stages, class... Rest>
struct KernelOf;

/// It spells each stage's type from its instructions. nvcc would otherwise name the kernel by
/// `FusedOf`, and so by a lambda that it cannot spell.
template <bool Batched, class... Stages, bool IsTail, int... Numbers, Index... Codes, class... Rest>
struct KernelOf<Batched, TypeList<Stages...>,
                Listed<IsTail, FusedFunction<std::integer_sequence<int, Numbers...>, Codes...>>,
                Rest...> {
  static constexpr Index codes[] = {Codes...};
  using Function =
      DeviceFunction<TypeOf<dsl::first_16_bit_type(codes)>, std::integer_sequence<int, Numbers...>,
                     code_for_device(codes, Numbers)...>;
  static constexpr const LoopKernel* value =
      KernelOf<Batched, TypeList<Stages..., std::conditional_t<IsTail, Tail<Function>, Function>>,
               Rest...>::value;
};

template <class... Stages>
struct KernelOf<false, TypeList<Stages...>> {
  static constexpr const LoopKernel* value = &loop_kernel<Stages...>;
};

template <class Function>
struct KernelOf<true, TypeList<Function>> {
  static constexpr const LoopKernel* value = &batched_loop_kernel<Function>;
};

/// `List` is negated for a tail.
template <class Source, Index List>
using StageOf = Listed<(List < 0), FusedOf<Source, (List < 0 ? -List : List)>>;

template <class Source, Index List, bool Batched, int... K>
constexpr const void* kernel_of(std::integer_sequence<int, K...> /*stages*/) {
  if constexpr (sizeof...(K) == 1 &&
                dsl::only_reduces(plan_words<Source>.data[plan_words<Source>.data[List + 1]])) {
    return nullptr;
  } else {
    return KernelOf<Batched, TypeList<>,
                    StageOf<Source, plan_words<Source>.data[List + 1 + K]>...>::value;
  }
}

}  // namespace detail::cuda

template <>
struct detail::Lowering<Cuda> {
  static constexpr Placement placement(Cuda executor) {
    return {1, cuda::make_instance, executor.device, executor.stream, executor.tf32};
  }

  /// A device has an entry for each kernel, with all its stages.
  static constexpr dsl::Section entries = dsl::Section::kernels;

  template <class Source, Index List, bool Batched>
  static constexpr const void* entry() {
    constexpr auto stages = static_cast<int>(plan_words<Source>.data[List]);
    return cuda::kernel_of<Source, List, Batched>(std::make_integer_sequence<int, stages>{});
  }
};

/// Like `view`, for a span of a device's memory.
template <Expression X, class T, std::size_t Count>
auto device_view(std::span<T, Count> memory, const Sizes& sizes = {}) {
  return detail::make_view<X>(memory, sizes, detail::Borrowed::device_memory);
}

/// The same, for as many elements as the sizes give.
template <Expression X, class T>
auto device_view(T* memory, const Sizes& sizes = {}) {
  using namespace detail;
  Index own[max_names] = {};
  take_sizes(info_for<X>(), sizes, own);
  return device_view<X>(
      std::span(memory, static_cast<std::size_t>(element_count(info_for<X>(), own))), sizes);
}

/// The elements in row-major order on the executor's device, for work on its stream. They are valid
/// until the tensor changes.
template <class T, auto First, auto... Rest>
const T* device_data(const Tensor<T, First, Rest...>& x, Cuda executor = {}) {
  using namespace detail;
  return static_cast<const T*>(cuda::read_on_device(Access::handle(x),
                                                    info_for<Tensor<T, First, Rest...>>(),
                                                    Lowering<Cuda>::placement(executor)));
}

/// The same for writing too, valid until the tensor is next used.
template <class T, auto... E>
T* device_data(Tensor<T, E...>& x, Cuda executor = {}) {
  using namespace detail;
  return static_cast<T*>(cuda::write_on_device(Access::handle(x), info_for<Tensor<T, E...>>(),
                                               Lowering<Cuda>::placement(executor)));
}

template <class T, auto... E>
void device_data(const Tensor<T, E...>&& x, Cuda executor = {}) = delete;

}  // namespace etch
