// The loops that need no function of the user's: copies, plain reductions, the merging of partial
// results, and argmax.
#include <etch/kernels/cuda/axis.hpp>
#include <etch/kernels/cuda/fused.cuh>

namespace etch::detail::cuda {
namespace {

template <Reducer R, class From, class To>
struct Pass {
  static constexpr int operands = 2;
  static constexpr bool reduces = R != Reducer::none;

  template <class Visitor>
  __device__ static void each_reduction(Visitor&& visitor) {
    visitor.template visit<R, To>(1);
  }

  __device__ static void apply(const Cursor<2>& cursor) {
    if constexpr (reduces) {
      auto& total = cursor.totals->of<To>(1);
      total = combine<R>(total, static_cast<Widened<To>>(cursor.load<From>(0)));
    } else {
      cursor.store<R, To>(1, cursor.load<From>(0));
    }
  }
};

/// The first position at which operand 0 is operand 1, which is its maximum.
template <class T>
struct FirstMatch {
  static constexpr int operands = 3;
  static constexpr bool reduces = true;

  template <class Visitor>
  __device__ static void each_reduction(Visitor&& visitor) {
    visitor.template visit<Reducer::min, Index>(2);
  }

  __device__ static void apply(const Cursor<3>& cursor) {
    const T value = cursor.load<T>(0);
    if (value == cursor.load<T>(1) || math::is_nan(value))
      cursor.store<Reducer::min, Index>(2, cursor.position);
  }
};

template <class T>
using Stored = std::conditional_t<std::is_same_v<T, bool>, std::uint8_t, T>;

template <class From, class To>
void launch_reduction(Reducer reducer, const LoopCall& call) {
  if (reducer == Reducer::sum) launch_loop<Pass<Reducer::sum, From, To>>(call);
  if (reducer == Reducer::max) launch_loop<Pass<Reducer::max, From, To>>(call);
  if (reducer == Reducer::min) launch_loop<Pass<Reducer::min, From, To>>(call);
}

void launch_plain(const LoopCall& call) {
  const LoopOperand& output = call.plan.shape.list[1];
  with_type(output.type, [&]<class T>(T) {
    using Bits = std::conditional_t<sizeof(T) == 8, std::int64_t,
                                    std::conditional_t<sizeof(T) == 4, std::int32_t, std::uint8_t>>;
    if (output.reducer == Reducer::none) launch_loop<Pass<Reducer::none, Bits, Bits>>(call);
    launch_reduction<Stored<T>, Stored<T>>(output.reducer, call);
  });
}

void merge_parts(const LoopCall& call) {
  const LoopGrid& grid = call.plan.grid;
  LoopPlan plan{{.kept_rank = 1,
                 .rank = 2,
                 .sizes = {grid.kept, grid.parts},
                 .kept = grid.kept,
                 .reduced = grid.parts,
                 .lanes = grid.parts > 8 ? 32 : 8},
                {}};
  plan.shape.add({.strides = {grid.parts, 1}});
  std::byte* partials = call.scratch;
  for (std::size_t k = 0; k < call.plan.shape.count; ++k) {
    const LoopOperand& output = call.plan.shape.list[k];
    if (output.reducer == Reducer::none) continue;
    std::byte* const ends[] = {partials, call.data[k]};
    with_type(output.type, [&]<class T>(T) {
      launch_reduction<Widened<T>, Stored<T>>(output.reducer,
                                              {plan, ends, nullptr, nullptr, call.stream});
    });
    partials += grid.kept * grid.parts * Index{sizeof(double)};
  }
}

}  // namespace

void run_loop(const LoopKernel* kernel, const LoopCall& call) {
  if (call.plan.grid.kept == 0) return;
  (kernel != nullptr ? kernel->launch : launch_plain)(call);
  if (call.plan.grid.parts > 1) merge_parts(call);
}

Index argmax_scratch_bytes(const AxisShape& shape) {
  return loop_scratch_bytes(1) + shape.outer * shape.inner * Index{sizeof(double)};
}

void argmax(const Context& context, DType type, const AxisShape& shape, std::byte* input,
            std::byte* output, std::byte* scratch) {
  using Role = LoopOperand::Role;
  const LoopSpace space{3, {shape.outer, shape.size, shape.inner}, 2};
  const LoopOperand values{
      Role::input, type, Reducer::none, {shape.size * shape.inner, shape.inner, 1}};
  const auto per_line = [&](Role role, DType own, Reducer reducer) {
    return LoopOperand{role, own, reducer, {shape.inner, 0, 1}};
  };
  std::byte* const data[] = {input, scratch + loop_scratch_bytes(1), output};

  const LoopPlan largest =
      plan_loop({space, 2, {values, per_line(Role::output, type, Reducer::max)}});
  run_loop(nullptr, {largest, data, scratch, nullptr, context.stream});

  const LoopPlan first = plan_loop({space,
                                    3,
                                    {values, per_line(Role::input, type, Reducer::none),
                                     per_line(Role::output, DType::i64, Reducer::min)}});
  with_type(type, [&]<class T>(T) {
    run_loop(&loop_kernel<FirstMatch<Stored<T>>>, {first, data, scratch, nullptr, context.stream});
  });
}

}  // namespace etch::detail::cuda
