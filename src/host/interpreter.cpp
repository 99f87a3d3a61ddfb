#include "interpreter.hpp"

#include <algorithm>
#include <cstring>
#include <etch/dsl/primitives/table.hpp>
#include <etch/kernels/host/copy.hpp>

namespace etch::detail {
namespace {

using dsl::Action;

/// The results of all instructions for one block, on the stack.
constexpr Index register_bytes = Index{16} * 1024;

// An operand may be widened to a float, and a member rounded to 16 bits and widened again.
static_assert((dsl::max_group_operands * (8 + 4) + dsl::max_group_members * (8 + 2 + 4)) *
                  host::column_multiple <=
              register_bytes);

dsl::Opcode combining_op(Reducer reducer) {
  if (reducer == Reducer::sum) return dsl::opcode<dsl::Add>;
  if (reducer == Reducer::product) return dsl::opcode<dsl::Mul>;
  return reducer == Reducer::max ? dsl::opcode<dsl::Maximum> : dsl::opcode<dsl::Minimum>;
}

void fill(std::byte* to, const std::byte* element, Index count, Index size) {
  host::copy_matrix(to, {}, element, {0, 0}, 1, count, static_cast<int>(size));
}

}  // namespace

Interpreter::Interpreter(std::span<const Index> instructions) {
  Index bytes = 0;
  for (const Index code : instructions) {
    const dsl::Instruction in = dsl::decode_instruction(code);
    Line line{in, size_of(in.type), bytes};
    if (in.action == Action::compute) {
      const int last = in.arity == 1 ? in.a : in.arity == 2 ? in.b : in.c;
      line.kernel = &elementwise_kernel(
          in.op, lines_[static_cast<std::size_t>(last)].instruction.type, in.type);
    } else if (const Reducer reducer = dsl::rules[in.op].reducer; reducer != Reducer::none) {
      line.kernel = &elementwise_kernel(combining_op(reducer), in.type, in.type);
    }
    if (in.action != Action::store) bytes += line.size;
    lines_.push_back(line);
  }
  block_ = register_bytes / bytes / host::column_multiple * host::column_multiple;
  for (Line& line : lines_) line.offset *= block_;
}

host::TileFunction Interpreter::select() {
  for (Line& line : lines_)
    line.function = line.kernel != nullptr ? line.kernel->active() : nullptr;
  return {run, this};
}

void Interpreter::run(const host::Tile& tile) {
  const auto& self = *static_cast<const Interpreter*>(tile.context);
  alignas(64) std::byte registers[register_bytes];
  for (const Line& line : self.lines_) {
    if (line.instruction.action != Action::uniform) continue;
    fill(registers + line.offset, tile.data[line.instruction.a],
         std::min(self.block_, tile.columns), line.size);
  }
  for (Index row = 0; row < tile.rows; ++row) {
    for (Index column = 0; column < tile.columns; column += self.block_)
      self.run_block(tile, row, column, std::min(self.block_, tile.columns - column), registers);
  }
}

/// Loads are copied, since a store may overwrite what a later one still needs.
void Interpreter::run_block(const host::Tile& tile, Index row, Index column, Index count,
                            std::byte* registers) const {
  const auto result = [&](int number) {
    return registers + lines_[static_cast<std::size_t>(number)].offset;
  };
  for (const Line& line : lines_) {
    const dsl::Instruction& in = line.instruction;
    if (in.action == Action::compute) {
      line.function({result(in.a), result(in.b), result(in.c), registers + line.offset, count});
      continue;
    }
    if (in.action == Action::uniform) continue;
    std::byte* operand = tile.data[in.a] + row * tile.row_bytes[in.a];
    const auto bytes = static_cast<std::size_t>(count * line.size);
    if (in.action == Action::load && tile.column_bytes[in.a] == 0) {
      fill(registers + line.offset, operand, count, line.size);
    } else if (in.action == Action::load) {
      std::memcpy(registers + line.offset, operand + column * line.size, bytes);
    } else if (line.function == nullptr || tile.fold_mask == 0) {
      std::memcpy(operand + column * line.size, result(in.b), bytes);
    } else {
      for (Index done = 0; done < count; done += host::column_multiple) {
        const Index at = column + done;
        const Index stretch =
            tile.fold_mask == host::fold_each_row ? at / host::stretch_columns : 0;
        std::byte* partial =
            operand + (stretch * host::column_multiple + (at & tile.fold_mask)) * line.size;
        line.function(
            {partial, result(in.b) + done * line.size, nullptr, partial, host::column_multiple});
      }
    }
  }
}

}  // namespace etch::detail
