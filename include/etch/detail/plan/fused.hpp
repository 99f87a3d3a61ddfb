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
  static constexpr Reducer reducer =
      parts.action == dsl::Action::store ? dsl::PrimitiveOf<parts.op>::reducer : Reducer::none;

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
    } else if constexpr (reducer != Reducer::none) {
      at.template reduce<reducer, Element>(operand, x, result);
    } else if constexpr (parts.action == dsl::Action::store) {
      at.template store<Element>(operand, x);
    } else if constexpr (parts.arity == 1) {
      result = math::convert<Element>(Op::apply(x));
    } else if constexpr (parts.arity == 2) {
      result = math::convert<Element>(Op::apply(x, y));
    } else if constexpr (parts.arity == 3) {
      result = math::convert<Element>(Op::apply(x, y, z));
    }
  }

  template <class Position>
  ETCH_INLINE static void look_ahead(const Position& at) {
    constexpr bool loads = parts.action == dsl::Action::load;
    if constexpr (loads || (parts.action == dsl::Action::store && reducer == Reducer::none))
      at.template prefetch<Element, loads>(parts.a);
  }

  template <class Position, class Result>
  ETCH_INLINE static void begin_stretch(const Position& at, Result& result) {
    if constexpr (reducer != Reducer::none) at.template begin_stretch<reducer, Element>(result);
  }

  template <class Position, class Result>
  ETCH_INLINE static void end_stretch(const Position& at, const Result& result) {
    if constexpr (reducer != Reducer::none) at.template end_stretch<Element>(parts.a, result);
  }

  /// What its register holds.
  template <class Position>
  using Value =
      std::conditional_t<reducer == Reducer::none, typename Position::template Value<Element>,
                         typename Position::template Partials<Element>>;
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

  template <class Position>
  struct Registers : Register<Numbers, typename Instruction<Codes>::template Value<Position>>... {};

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

  template <class Position>
  ETCH_INLINE static void look_ahead(const Position& at) {
    (Instruction<Codes>::look_ahead(at), ...);
  }

  template <class Position>
  ETCH_INLINE static void begin_stretch(const Position& at, Registers<Position>& r) {
    if constexpr (reduces) (Instruction<Codes>::begin_stretch(at, register_at<Numbers>(r)), ...);
  }

  template <class Position>
  ETCH_INLINE static void end_stretch(const Position& at, Registers<Position>& r) {
    if constexpr (reduces) (Instruction<Codes>::end_stretch(at, register_at<Numbers>(r)), ...);
  }
};

}  // namespace etch::detail
