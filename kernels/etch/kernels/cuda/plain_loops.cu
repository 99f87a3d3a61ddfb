// The loops that need no function of the user's: copies, additions, plain reductions and argmax.
#include <etch/kernels/cuda/copied_types.hpp>
#include <etch/kernels/cuda/fused.cuh>
#include <etch/kernels/cuda/loop.hpp>

namespace etch::detail::cuda {
namespace {

/// The base of a function that keeps nothing in registers from one position to the next.
template <int Operands, int Smallest, int Largest>
struct Stateless {
  static constexpr int operands = Operands;
  static constexpr int reductions = 0;
  static constexpr int smallest = Smallest;
  static constexpr int largest = Largest;

  template <int Width>
  struct Registers {};

  ETCH_DEVICE static void begin(auto /*operands*/, auto& /*registers*/) {}
};

template <class From, class To>
struct Convert
    : Stateless<2, std::min(sizeof(From), sizeof(To)), std::max(sizeof(From), sizeof(To))> {
  ETCH_DEVICE static void apply(const auto& at, auto& /*registers*/) {
    at.store(1, converted<To>(at.template load<From>(0)));
  }
};

template <class T>
struct Add : Stateless<3, sizeof(T), sizeof(T)> {
  template <class At>
  ETCH_DEVICE static void apply(const At& at, auto& /*registers*/) {
    auto sums = at.template load<T>(0);
    const auto others = at.template load<T>(1);
#pragma unroll
    for (int j = 0; j < At::width; ++j) sums.at[j] += others.at[j];
    at.store(2, sums);
  }
};

template <class T, class Gathered>
struct Reducing : Stateless<2, sizeof(T), sizeof(T)> {
  static constexpr int reductions = 1;

  template <int Width>
  using Registers = Chunk<Gathered, Width>;

  ETCH_DEVICE static void finish(Finisher& finisher, const auto& totals) {
    finisher.finish(1, totals);
  }
};

template <Reducer R, class T>
struct Reduce : Reducing<T, ThreadTotal<R, T>> {
  template <class At>
  ETCH_DEVICE static void apply(const At& at, auto& totals) {
    const auto values = at.template load<T>(0);
#pragma unroll
    for (int j = 0; j < At::width; ++j) {
      if (j < at.count) totals.at[j].add(values.at[j]);
    }
  }
};

/// A total in the sense of totals.cuh. NaN counts as the greatest.
template <class T>
struct FirstMaximum {
  T value = identity_of<Reducer::max, T>();
  Index position = std::numeric_limits<Index>::max();

  ETCH_DEVICE void merge(const FirstMaximum& other) {
    const bool ties = other.value == value || (math::is_nan(other.value) && math::is_nan(value));
    const bool wins = other.value > value || math::is_nan(other.value);
    if (ties ? other.position < position : wins) *this = other;
  }
  [[nodiscard]] ETCH_DEVICE Index result() const { return position; }
};

/// Its last operand is no array: the strides of that count the positions along the reduced axis.
template <class T>
struct Argmax : Reducing<T, FirstMaximum<T>> {
  static constexpr int operands = 3;

  template <class At>
  ETCH_DEVICE static void apply(const At& at, auto& totals) {
    const auto values = at.template load<T>(0);
    const Index first = at.addresses[2] - at.operands[2].data;
#pragma unroll
    for (int j = 0; j < At::width; ++j) {
      if (j < at.count) totals.at[j].merge({values.at[j], first + j * at.operands[2].step});
    }
  }
};

template <class T>
using Stored = std::conditional_t<std::is_same_v<T, bool>, std::uint8_t, T>;

}  // namespace

const LoopKernel& copy_kernel(DType from, DType to) {
  return *with_copied_types(from, to, []<class From, class To>(From, To) {
    if constexpr (std::is_same_v<From, To>) {
      return &batched_loop_kernel<Convert<From, To>>;
    } else {
      return &loop_kernel<Convert<From, To>>;
    }
  });
}

const LoopKernel& reduction_kernel(Reducer reducer, DType type) {
  return *ComputedTypes::visit(type, [&]<class T>(T) {
    if (reducer == Reducer::sum) return &loop_kernel<Reduce<Reducer::sum, Stored<T>>>;
    if (reducer == Reducer::product) return &loop_kernel<Reduce<Reducer::product, Stored<T>>>;
    if (reducer == Reducer::max) return &loop_kernel<Reduce<Reducer::max, Stored<T>>>;
    return &loop_kernel<Reduce<Reducer::min, Stored<T>>>;
  });
}

const LoopKernel& argmax_kernel(DType type) {
  return *ComputedTypes::visit(type, []<class T>(T) { return &loop_kernel<Argmax<Stored<T>>>; });
}

const LoopKernel& addition_kernel(DType type) {
  return *ParameterTypes::visit(type, []<class T>(T) { return &loop_kernel<Add<T>>; });
}

}  // namespace etch::detail::cuda
