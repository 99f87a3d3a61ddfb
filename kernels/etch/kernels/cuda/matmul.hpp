// Matrix products by cuBLASLt.
#pragma once

#include <array>
#include <etch/kernels/cuda/loop.hpp>
#include <etch/kernels/matmul_shape.hpp>
#include <optional>

namespace etch::detail::cuda {

cublasLtContext* create_blas();

/// Whether cuBLAS can read such matrices: by rows or by columns, with any gaps between those.
bool is_readable(const MatmulShape& shape, const MatmulShape::Operand& operand, Index rows,
                 Index columns);

struct MatmulForm {
  MatmulShape shape;  // whose operands are readable
  DType operands;     // a real type
  DType result;       // the same; or `float`, if that has 16 bits
  /// The result's strides, where it is dense and has whole rows. Otherwise it is row-major.
  std::optional<MatmulShape::Operand> c = {};
  bool has_bias = false;  // for each column, in the result's type
  bool adds = false;      // to what the result holds
};

struct MatmulArrays {
  const void* a;
  const void* b;
  void* c;
  const void* bias = nullptr;
};

/// One product, or a batch. Its algorithm follows from the form alone, where the arrays are
/// aligned.
class Matmul {
 public:
  Matmul() = default;
  Matmul(const Context& context, const MatmulForm& form);

  [[nodiscard]] Index scratch_bytes() const { return best_ ? best_->scratch_bytes : 0; }
  void run(const Context& context, const MatmulArrays& arrays, std::byte* scratch) const;

  /// No product asks for more scratch on the current device.
  static Index most_scratch_bytes();

 private:
  class Description;

  struct Algorithm {
    std::array<std::uint64_t, 8> words;
    Index scratch_bytes;
    bool adds_bias;
  };

  struct BatchAxis {
    Index size = 1;
    Index strides[3] = {};  // of a, b and c
  };

  [[nodiscard]] Algorithm choose(const Context& context, Index alignment, Index budget) const;
  [[nodiscard]] Index alignment_of(const MatmulArrays& arrays) const;
  void add_bias(const Context& context, const MatmulArrays& arrays) const;

  MatmulForm form_{};
  Index result_row_ = 0;
  /// cuBLAS takes the first of these, which is the longest, and each position of the others is a
  /// call.
  BatchAxis axes_[max_rank];
  std::optional<Algorithm> best_;  // unless there is nothing to multiply
};

}  // namespace etch::detail::cuda
