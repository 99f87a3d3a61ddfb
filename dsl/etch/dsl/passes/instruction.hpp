// A fused group as a function without branches. Each instruction is one integer, so that the whole
// function can be a template's arguments; it holds no extents, so equal groups share one.
#pragma once

#include <etch/dsl/graph/opcodes.hpp>
#include <etch/kernels/config.hpp>
#include <etch/kernels/dtype.hpp>
#include <span>

namespace etch::detail::dsl {

/// The limits of one group.
inline constexpr int max_group_operands = 24;
inline constexpr int max_group_members = 48;
inline constexpr int max_group_reductions = 4;
/// Each load of a 16-bit real takes one more to widen it. Rounding a member takes two.
inline constexpr int max_conversions = max_group_operands + 2 * max_group_members;
inline constexpr int max_instructions = max_group_members + max_group_operands + max_conversions;

/// Whether a function of this many instructions is just a load and a reduced store. The back ends
/// have kernels for that already.
constexpr bool only_reduces(Index instructions) { return instructions == 2; }

enum class Action : std::uint8_t {
  load,     // operand `a`, at the current position
  uniform,  // operand `a`, which is a scalar
  compute,  // `op` on the results of instructions `a`, `b` and `c`
  store,    // the result of instruction `b` to operand `a`, through the reduction `op` if it is one
};

struct Instruction {
  Action action;
  Opcode op;
  DType type;
  int arity;
  int a;
  int b;
  int c;
};

constexpr Index encode(Action action, Index op, DType type, Index arity, Index a, Index b,
                       Index c) {
  return static_cast<Index>(action) | op << 4 | static_cast<Index>(type) << 12 | arity << 16 |
         a << 20 | b << 28 | c << 36;
}

constexpr Instruction decode_instruction(Index code) {
  return {static_cast<Action>(code & 15),      static_cast<Opcode>(code >> 4 & 255),
          static_cast<DType>(code >> 12 & 15), static_cast<int>(code >> 16 & 15),
          static_cast<int>(code >> 20 & 255),  static_cast<int>(code >> 28 & 255),
          static_cast<int>(code >> 36 & 255)};
}

/// The first 16-bit type among a function's instructions, or `float` if it has none.
constexpr DType first_16_bit_type(std::span<const Index> codes) {
  for (const Index code : codes) {
    if (const DType type = decode_instruction(code).type; is_16_bit(type)) return type;
  }
  return DType::f32;
}

}  // namespace etch::detail::dsl
