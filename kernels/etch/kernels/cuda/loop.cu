// The loops that need no function of the user's: copies, plain reductions and argmax.
#include <etch/kernels/cuda/axis.hpp>
#include <etch/kernels/cuda/fused.cuh>

namespace etch::detail::cuda {
namespace {

template <Reducer R, class T>
struct Pass {
  static constexpr int operands = 2;
  static constexpr bool reduces = R != Reducer::none;

  template <class Visitor>
  __device__ static void each_reduction(Visitor&& visitor) {
    visitor.template visit<R, T>(1);
  }

  __device__ static void apply(const ThreadPosition<2>& at) { at.store<R, T>(1, at.load<T>(0)); }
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

  __device__ static void apply(const ThreadPosition<3>& at) {
    const T value = at.load<T>(0);
    if (value == at.load<T>(1) || math::is_nan(value))
      at.store<Reducer::min, Index>(2, at.position);
  }
};

template <std::size_t Bytes>
struct Bits;
// clang-format off
template <> struct Bits<1> { using Type = std::uint8_t; };
template <> struct Bits<2> { using Type = bfloat16; };
template <> struct Bits<4> { using Type = std::int32_t; };
template <> struct Bits<8> { using Type = std::int64_t; };
// clang-format on

template <class T>
using Stored = std::conditional_t<std::is_same_v<T, bool>, std::uint8_t, T>;

/// A copy only moves bits, so all types of one size share its kernel.
template <class T>
using Copy = Pass<Reducer::none, typename Bits<sizeof(T)>::Type>;

/// A copy of a 16-bit real as a float.
template <class T>
struct Widen {
  static constexpr int operands = 2;
  static constexpr bool reduces = false;

  __device__ static void apply(const ThreadPosition<2>& at) {
    at.store<Reducer::none, float>(1, at.load<T>(0));
  }
};

const LoopKernel* copy_kernel(DType from, DType to) {
  if (from == to) return with_type(to, []<class T>(T) { return &batched_loop_kernel<Copy<T>>; });
  return from == DType::bf16 ? &loop_kernel<Widen<bfloat16>> : &loop_kernel<Widen<float16>>;
}

const LoopKernel* plain_kernel(const LoopOperand& from, const LoopOperand& to) {
  if (to.reducer == Reducer::none) return copy_kernel(from.type, to.type);
  return ComputedTypes::visit(to.type, [&]<class T>(T) {
    if (to.reducer == Reducer::sum) return &loop_kernel<Pass<Reducer::sum, Stored<T>>>;
    if (to.reducer == Reducer::max) return &loop_kernel<Pass<Reducer::max, Stored<T>>>;
    return &loop_kernel<Pass<Reducer::min, Stored<T>>>;
  });
}

}  // namespace

void run_loop(const LoopKernel* kernel, const LoopCall& call) {
  const LoopPlan& plan = call.plan;
  if (plan.grid.kept == 0) return;
  if (kernel == nullptr) kernel = plain_kernel(plan.shape.list[0], plan.shape.list[1]);
  if (plan.grid.parts == 1) return kernel->launch(call, {0, plan.stage_count, false});
  // Blocks cannot wait for each other. So each pass over the rows is a launch, and the one that
  // merges its partial results also runs the tails after it.
  for (int first = 0, end = 0; first < plan.stage_count; first = end) {
    for (end = first + 1; end < plan.stage_count && plan.stages[end].is_tail;) ++end;
    kernel->launch(call, {first, first + 1, false});
    if (plan.stages[first].reduces || end > first + 1) kernel->launch(call, {first, end, true});
  }
}

void run_batch(const LoopKernel* kernel, DType type, const BatchCall& call) {
  (kernel != nullptr ? kernel : copy_kernel(type, type))->launch_batch(call);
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
  ComputedTypes::visit(type, [&]<class T>(T) {
    run_loop(&loop_kernel<FirstMatch<Stored<T>>>, {first, data, scratch, nullptr, context.stream});
  });
}

}  // namespace etch::detail::cuda
