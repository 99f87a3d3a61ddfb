// Runs a fused function one instruction at a time, on blocks that stay in the first-level cache.
//
// Each instruction is a vector loop that the library holds for every instruction set, with the same
// maths as a compiled function, so the results have the same bits. It is slower, but costs the
// user's compiler nothing. It serves the groups that are too small to matter, and x86 processors
// without AVX2.
#pragma once

#include <etch/dsl/passes/instruction.hpp>
#include <etch/kernels/host/tile.hpp>
#include <span>
#include <vector>

#include "elementwise.hpp"

namespace etch::detail {

class Interpreter {
 public:
  explicit Interpreter(std::span<const Index> instructions);

  /// For the instruction set in use.
  host::TileFunction select();

 private:
  struct Line {
    dsl::Instruction instruction;
    Index size;                                 // of an element
    Index offset = 0;                           // of its block among the registers
    const ElementwiseKernel* kernel = nullptr;  // what it computes, or how it reduces
    ElementwiseKernel::Function function = nullptr;
  };

  static void run(const host::Tile& tile);
  void run_block(const host::Tile& tile, Index row, Index column, Index count,
                 std::byte* registers) const;

  std::vector<Line> lines_;
  Index block_ = 0;  // in elements
};

}  // namespace etch::detail
