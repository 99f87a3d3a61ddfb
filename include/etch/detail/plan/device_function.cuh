// Turns a group's instructions into the function that a device's thread runs on each of its chunks.
#pragma once

#include <etch/detail/plan/fused.hpp>
#include <etch/kernels/cuda/fused.cuh>

namespace etch::detail::cuda {

/// A store with one of these arities adds up floats, or their squares, and gives a double.
inline constexpr int sums_precisely = 1;
inline constexpr int sums_squares = 2;

/// Instruction `number`, unless it adds up floats that have been converted to doubles, or their
/// squares, as the norms and `var` do. It then takes the floats, and no element meets a double.
constexpr Index code_for_device(const Index* codes, int number) {
  const dsl::Instruction own = dsl::decode_instruction(codes[number]);
  if (own.action != dsl::Action::store || own.op != dsl::opcode<dsl::Sum> || own.type != DType::f64)
    return codes[number];
  dsl::Instruction value = dsl::decode_instruction(codes[own.b]);
  const bool squares = value.action == dsl::Action::compute && value.op == dsl::opcode<dsl::Mul> &&
                       value.a == value.b;
  if (squares) value = dsl::decode_instruction(codes[value.a]);
  const bool widens = value.action == dsl::Action::compute && value.op == dsl::conversion &&
                      dsl::decode_instruction(codes[value.a]).type == DType::f32;
  if (!widens) return codes[number];
  return dsl::encode(own.action, own.op, own.type, squares ? sums_squares : sums_precisely, own.a,
                     value.a, 0);
}

/// One instruction on a whole chunk. Kernels share these instantiations.
template <Index Code>
struct ChunkInstruction : Instruction<Code> {
  using Base = Instruction<Code>;
  using Element = Base::Element;
  static constexpr dsl::Action action = Base::parts.action;
  static constexpr int operand = Base::parts.a;
  static constexpr int arity = Base::parts.arity;
  static constexpr bool reduces = Base::reducer != Reducer::none;

  /// The size of the elements that it moves at each position, or 0.
  static constexpr int moved_size =
      action == dsl::Action::load || (action == dsl::Action::store && !reduces) ? sizeof(Element)
                                                                                : 0;

  /// What its register holds. That of a reduction is its total.
  using Value = std::conditional_t<
      !reduces, Element,
      std::conditional_t<arity == sums_precisely, PreciseSum,
                         std::conditional_t<arity == sums_squares, SquareSum,
                                            ThreadTotal<Base::reducer, Element>>>>;

  template <class Operands, int Width>
  ETCH_DEVICE static void begin(Operands operands, Chunk<Value, Width>& result) {
    if constexpr (action == dsl::Action::uniform) {
      const Element scalar = *reinterpret_cast<const Element*>(scalar_at(operands, operand));
#pragma unroll
      for (int j = 0; j < Width; ++j) result.at[j] = scalar;
    }
  }

  template <class Narrow, class At, int Width>
  ETCH_DEVICE static void load(const At& at, Chunk<Value, Width>& result) {
    using Stored = std::conditional_t<std::is_same_v<Element, float>, Narrow, Element>;
    if constexpr (action == dsl::Action::load) result = at.template load<Element, Stored>(operand);
  }

  template <class At, int Width, class A, class B, class C>
  ETCH_DEVICE static void run(const At& at, Chunk<Value, Width>& result, const A& x, const B& y,
                              const C& z) {
    if constexpr (action == dsl::Action::compute) {
#pragma unroll
      for (int j = 0; j < Width; ++j) Base::run(0, result.at[j], x.at[j], y.at[j], z.at[j]);
    } else if constexpr (reduces) {
#pragma unroll
      for (int j = 0; j < Width; ++j) {
        if (j == 0 || j < at.count) result.at[j].add(x.at[j]);
      }
    } else if constexpr (action == dsl::Action::store) {
      at.store(operand, x);
    }
  }

  template <int Width>
  ETCH_DEVICE static void finish(Finisher& finisher, const Chunk<Value, Width>& totals) {
    if constexpr (reduces) finisher.finish(operand, totals);
  }
};

/// A function as kernels/cuda/fused.cuh describes it. `Narrow` is its first 16-bit type, or
/// `float`.
template <class Narrow, class Numbers, Index... Codes>
struct DeviceFunction;

template <class Narrow, int... Numbers, Index... Codes>
struct DeviceFunction<Narrow, std::integer_sequence<int, Numbers...>, Codes...> {
  static constexpr int operands =
      (int{ChunkInstruction<Codes>::action != dsl::Action::compute} + ...);
  static constexpr int reductions = (int{ChunkInstruction<Codes>::reduces} + ...);
  static constexpr bool has_arrays =
      ((ChunkInstruction<Codes>::action == dsl::Action::load) || ...);
  static constexpr int largest =
      has_arrays ? std::max({ChunkInstruction<Codes>::moved_size...}) : 0;
  static constexpr int smallest = std::min(
      {ChunkInstruction<Codes>::moved_size > 0 ? ChunkInstruction<Codes>::moved_size : 8 ...});

  template <int Width>
  struct Registers : Register<Numbers, Chunk<typename ChunkInstruction<Codes>::Value, Width>>... {};

  template <class Operands, int Width>
  ETCH_DEVICE static void begin(Operands operands, Registers<Width>& r) {
    (ChunkInstruction<Codes>::begin(operands, register_at<Numbers>(r)), ...);
  }

  /// All loads come first, so that they are on their way together.
  template <class At, int Width>
  ETCH_DEVICE static void apply(const At& at, Registers<Width>& r) {
    (ChunkInstruction<Codes>::template load<Narrow>(at, register_at<Numbers>(r)), ...);
    (ChunkInstruction<Codes>::run(
         at, register_at<Numbers>(r), register_at<Instruction<Codes>::a>(r),
         register_at<Instruction<Codes>::b>(r), register_at<Instruction<Codes>::c>(r)),
     ...);
  }

  template <int Width>
  ETCH_DEVICE static void finish(Finisher& finisher, Registers<Width>& r) {
    (ChunkInstruction<Codes>::finish(finisher, register_at<Numbers>(r)), ...);
  }
};

}  // namespace etch::detail::cuda
