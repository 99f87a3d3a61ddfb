// Questions about the instructions of a loop's function.
#pragma once

#include <etch/dsl/passes/instruction.hpp>

#include "program.hpp"

namespace etch::detail {

class Instructions {
 public:
  /// Of a loop that has a function.
  Instructions(const Program& program, const Work& loop)
      : codes_(program.plan.instructions(loop.function.value_or(0))) {}

  [[nodiscard]] int count() const { return static_cast<int>(codes_.size()); }
  [[nodiscard]] dsl::Instruction operator[](int number) const {
    return dsl::decode_instruction(codes_[static_cast<std::size_t>(number)]);
  }
  [[nodiscard]] DType first_16_bit_type() const { return dsl::first_16_bit_type(codes_); }

  /// The one that loads or stores this operand.
  [[nodiscard]] int of_operand(std::size_t k) const;

  /// Whether an instruction converts to `float` or to the `narrow` type.
  [[nodiscard]] bool converts(int number, DType narrow) const;

  /// The instruction whose value reaches this one through nothing but such conversions.
  [[nodiscard]] int origin(int number, DType narrow) const;

  /// Whether an instruction's value is rounded to the `narrow` type before any use.
  [[nodiscard]] bool is_only_rounded(int number, DType narrow) const;

 private:
  std::span<const Index> codes_;
};

}  // namespace etch::detail
