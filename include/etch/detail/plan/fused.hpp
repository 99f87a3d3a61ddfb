// Turns a group's instructions back into a type: the function that a loop runs per element.
#pragma once

#include <etch/dsl/passes/instruction.hpp>
#include <etch/dsl/primitives/table.hpp>
#include <utility>

namespace etch::detail {

template <int Number, class V>
struct Register {
  V value;
};

template <int Number, class V>
ETCH_KERNEL V& register_at(Register<Number, V>& held) {
  return held.value;
}

/// One instruction. Kernels share these instantiations, since they do not depend on the function.
template <Index Code>
struct Instruction {
  static constexpr dsl::Instruction parts = dsl::decode_instruction(Code);
  static constexpr int a = parts.action == dsl::Action::compute ? parts.a
                           : parts.action == dsl::Action::store ? parts.b
                                                                : 0;
  static constexpr int b = parts.arity > 1 ? parts.b : a;
  static constexpr int c = parts.arity > 2 ? parts.c : a;
  using Element = TypeOf<parts.type>;

  template <class Position, class Result>
  ETCH_KERNEL static void load_uniform(const Position& at, Result& result) {
    constexpr int operand = parts.a;
    if constexpr (parts.action == dsl::Action::uniform)
      result = at.template uniform<Element>(operand);
  }

  template <class Position, class Result, class A, class B, class C>
  ETCH_KERNEL static void run(const Position& at, Result& result, const A& x, const B& y,
                              const C& z) {
    constexpr int operand = parts.a;
    using Op = dsl::PrimitiveOf<parts.op>;
    if constexpr (parts.action == dsl::Action::load) {
      result = at.template load<Element>(operand);
    } else if constexpr (parts.action == dsl::Action::store) {
      at.template store<Op::reducer, Element>(operand, x);
    } else if constexpr (parts.arity == 1) {
      result = math::convert<Element>(Op::apply(x));
    } else if constexpr (parts.arity == 2) {
      result = math::convert<Element>(Op::apply(x, y));
    } else if constexpr (parts.arity == 3) {
      result = math::convert<Element>(Op::apply(x, y, z));
    }
  }

  static constexpr Reducer reducer =
      parts.action == dsl::Action::store ? dsl::PrimitiveOf<parts.op>::reducer : Reducer::none;

  template <class Visitor>
  ETCH_KERNEL static void visit_reduction(Visitor& visitor) {
    constexpr int operand = parts.a;
    if constexpr (reducer != Reducer::none) visitor.template visit<reducer, Element>(operand);
  }
};

template <class Numbers, Index... Codes>
struct FusedFunction;

template <int... Numbers, Index... Codes>
struct FusedFunction<std::integer_sequence<int, Numbers...>, Codes...> {
  static constexpr int operands =
      (int{Instruction<Codes>::parts.action != dsl::Action::compute} + ...);
  static constexpr int widest =
      ((sizeof(typename Instruction<Codes>::Element) == 8) || ...) ? 8 : 4;

  static constexpr bool reduces = ((Instruction<Codes>::reducer != Reducer::none) || ...);

  /// Calls `visitor.visit<reducer, element>(operand)` for each output that is reduced.
  template <class Visitor>
  ETCH_KERNEL static void each_reduction(Visitor&& visitor) {
    (Instruction<Codes>::visit_reduction(visitor), ...);
  }

  template <class Position>
  struct Registers
      : Register<Numbers,
                 typename Position::template Value<typename Instruction<Codes>::Element>>... {};

  /// The compiler cannot move these loads out of a loop itself, since any store might change them.
  template <class Position>
  ETCH_KERNEL static void load_uniforms(const Position& at, Registers<Position>& r) {
    (Instruction<Codes>::load_uniform(at, register_at<Numbers>(r)), ...);
  }

  template <class Position>
  ETCH_KERNEL static void apply(const Position& at, Registers<Position>& r) {
    (Instruction<Codes>::run(at, register_at<Numbers>(r), register_at<Instruction<Codes>::a>(r),
                             register_at<Instruction<Codes>::b>(r),
                             register_at<Instruction<Codes>::c>(r)),
     ...);
  }

  /// Loads the uniforms and then applies the function, as each thread of a device does.
  template <class Position>
  ETCH_KERNEL static void apply(const Position& at) {
    Registers<Position> r;
    load_uniforms(at, r);
    apply(at, r);
  }
};

}  // namespace etch::detail
