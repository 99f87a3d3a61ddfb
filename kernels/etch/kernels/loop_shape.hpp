// A strided loop over several arrays, as both back ends take it.
#pragma once

#include <etch/kernels/dtype.hpp>
#include <etch/kernels/reducer.hpp>
#include <span>

namespace etch::detail {

/// The limits of one function.
inline constexpr int max_operands = 24;
inline constexpr int max_reductions = 4;

/// The limits of a kernel whose stages are several functions.
inline constexpr int max_stages = 8;
inline constexpr int max_staged_operands = 48;

/// The most elements of a loop that shares its launch with others.
inline constexpr Index max_batched_elements = Index{1} << 14;

/// How many loops of one function can share a launch. Their addresses fit in the 4 KB of a CUDA
/// kernel's parameters.
constexpr int batch_capacity(int operands) { return operands < 7 ? 64 : 448 / operands; }

struct LoopOperand {
  enum class Role : std::uint8_t { uniform, input, output };
  Role role = Role::input;
  DType type = DType::f32;
  Reducer reducer = Reducer::none;
  Index strides[max_rank] = {};  // in elements; 0 along broadcast and reduced axes
};

struct LoopSpace {
  int rank = 0;
  Index sizes[max_rank] = {};
  unsigned reduced_axes = 0;  // one bit per axis
};

struct LoopShape {
  LoopSpace space;
  std::size_t count = 0;
  LoopOperand list[max_staged_operands];  // for each stage, the inputs and then the outputs

  void add(const LoopOperand& operand) { list[count++] = operand; }
  [[nodiscard]] std::span<const LoopOperand> operands() const { return {list, count}; }
};

}  // namespace etch::detail
