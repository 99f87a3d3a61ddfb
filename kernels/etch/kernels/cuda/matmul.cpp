// cuBLAS reads matrices by columns, so it is asked for the transpose: B' A' = C'.
#include <cublasLt.h>

#include <algorithm>
#include <etch/kernels/cuda/loop_axes.hpp>
#include <etch/kernels/cuda/matmul.hpp>

namespace etch::detail::cuda {
namespace {

using Operand = MatmulShape::Operand;

/// No grid of any device has room for more products.
constexpr Index max_batch = 65535;

/// The fastest algorithms need no more.
constexpr Index best_alignment = 16;

void check(cublasStatus_t status, const char* what) {
  if (status != CUBLAS_STATUS_SUCCESS) fail(what, cublasLtGetStatusString(status));
}

constexpr cudaDataType code_of(float /*zero*/) { return CUDA_R_32F; }
constexpr cudaDataType code_of(double /*zero*/) { return CUDA_R_64F; }
constexpr cudaDataType code_of(bfloat16 /*zero*/) { return CUDA_R_16BF; }
constexpr cudaDataType code_of(float16 /*zero*/) { return CUDA_R_16F; }
cudaDataType code_for(DType type) {
  return ParameterTypes::visit(type, [](auto zero) { return code_of(zero); });
}

bool lies_by_rows(const Operand& operand, Index rows, Index columns) {
  return (columns <= 1 || operand.column == 1) && (rows <= 1 || operand.row >= columns);
}

/// Sets an attribute of any of cuBLASLt's descriptors.
template <class Descriptor, class Attribute>
void set(cublasStatus_t (*setter)(Descriptor*, Attribute, const void*, std::size_t),
         Descriptor& descriptor, Attribute attribute, const auto& value) {
  check(setter(&descriptor, attribute, static_cast<const void*>(&value), sizeof(decltype(value))),
        "describing a product");
}

}  // namespace

/// What cuBLASLt is told of `count` products.
class Matmul::Description {
 public:
  cublasLtMatmulDescOpaque_t operation{};
  cublasLtMatrixLayoutOpaque_t layouts[3]{};  // of a, b and c

  Description(const Context& context, const Matmul& product, Index count, bool adds_bias) {
    const MatmulForm& form = product.form_;
    const MatmulShape& shape = form.shape;
    const bool doubles = form.operands == DType::f64;
    const bool rounds = context.tf32 && form.operands == DType::f32;
    check(cublasLtMatmulDescInit(&operation,
                                 doubles  ? CUBLAS_COMPUTE_64F
                                 : rounds ? CUBLAS_COMPUTE_32F_FAST_TF32
                                          : CUBLAS_COMPUTE_32F,
                                 doubles ? CUDA_R_64F : CUDA_R_32F),
          "cublasLtMatmulDescInit");
    const auto describe = [&](int k, DType type, const Operand& operand, Index rows,
                              Index columns) {
      const bool by_rows = lies_by_rows(operand, rows, columns);
      if (!by_rows) std::swap(rows, columns);
      const Index leading = rows == 1 ? columns : by_rows ? operand.row : operand.column;
      check(
          cublasLtMatrixLayoutInit(&layouts[k], code_for(type), static_cast<std::uint64_t>(columns),
                                   static_cast<std::uint64_t>(rows), leading),
          "cublasLtMatrixLayoutInit");
      if (count > 1) {
        set(cublasLtMatrixLayoutSetAttribute, layouts[k], CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT,
            static_cast<std::int32_t>(count));
        set(cublasLtMatrixLayoutSetAttribute, layouts[k],
            CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, product.axes_[0].strides[k]);
      }
      return by_rows ? CUBLAS_OP_N : CUBLAS_OP_T;
    };
    set_operation(CUBLASLT_MATMUL_DESC_TRANSB,
                  describe(0, form.operands, shape.a, shape.rows, shape.depth));
    set_operation(CUBLASLT_MATMUL_DESC_TRANSA,
                  describe(1, form.operands, shape.b, shape.depth, shape.columns));
    describe(2, form.result, {product.result_row_, 1}, shape.rows, shape.columns);
    if (adds_bias) set_operation(CUBLASLT_MATMUL_DESC_EPILOGUE, CUBLASLT_EPILOGUE_BIAS);
  }

  void set_operation(cublasLtMatmulDescAttributes_t attribute, const auto& value) {
    set(cublasLtMatmulDescSetAttribute, operation, attribute, value);
  }
};

cublasLtContext* create_blas() {
  cublasLtHandle_t handle = nullptr;
  check(cublasLtCreate(&handle), "cublasLtCreate");
  return handle;
}

bool is_readable(const MatmulShape& shape, const Operand& operand, Index rows, Index columns) {
  return (lies_by_rows(operand, rows, columns) ||
          lies_by_rows({operand.column, operand.row}, columns, rows)) &&
         std::all_of(operand.batch, operand.batch + shape.batch_rank,
                     [](Index stride) { return stride >= 0; });
}

Index Matmul::most_scratch_bytes() {
  int device = 0;
  int major = 0;
  check(cudaGetDevice(&device), "cudaGetDevice");
  check(cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, device),
        "cudaDeviceGetAttribute");
  return Index{major >= 9 ? 32 : 4} << 20;
}

Matmul::Matmul(const Context& context, const MatmulForm& form) : form_(form) {
  const MatmulShape& shape = form.shape;
  if (shape.matrices() * shape.rows * shape.columns * shape.depth == 0) return;
  result_row_ = form.c ? form.c->row : shape.columns;
  LoopShape batch{{shape.batch_rank}, 3, {}};
  for (Index a = shape.batch_rank, dense = shape.rows * shape.columns; a-- > 0;
       dense *= shape.batch[a]) {
    batch.space.sizes[a] = shape.batch[a];
    batch.list[0].strides[a] = shape.a.batch[a];
    batch.list[1].strides[a] = shape.b.batch[a];
    batch.list[2].strides[a] = form.c ? form.c->batch[a] : dense;
  }
  const LoopAxes merged(batch);
  std::ranges::transform(merged.all(), axes_, [](const LoopAxis& axis) {
    return BatchAxis{axis.size, {axis.strides[0], axis.strides[1], axis.strides[2]}};
  });
  std::swap(axes_[0], *std::ranges::max_element(axes_, {}, &BatchAxis::size));
  best_ = choose(context, alignment_of({}), most_scratch_bytes());
}

/// The alignment of every matrix's first element.
Index Matmul::alignment_of(const MatmulArrays& arrays) const {
  auto bits = static_cast<std::uintptr_t>(best_alignment);
  for (const void* array :
       std::initializer_list<const void*>{arrays.a, arrays.b, arrays.c, arrays.bias})
    bits |= reinterpret_cast<std::uintptr_t>(array);
  for (const BatchAxis& axis : axes_) {
    for (int k = 0; k < 3; ++k)
      bits |= static_cast<std::uintptr_t>(axis.strides[k] *
                                          size_of(k < 2 ? form_.operands : form_.result));
  }
  return Index{1} << std::countr_zero(bits);
}

/// Only sums in the full type may be split along the depth. Not every form has a bias built in.
Matmul::Algorithm Matmul::choose(const Context& context, Index alignment, Index budget) const {
  cublasLtMatmulPreferenceOpaque_t preference{};
  check(cublasLtMatmulPreferenceInit(&preference), "cublasLtMatmulPreferenceInit");
  const auto prefer = [&](cublasLtMatmulPreferenceAttributes_t attribute, auto value) {
    set(cublasLtMatmulPreferenceSetAttribute, preference, attribute, value);
  };
  prefer(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, static_cast<std::uint64_t>(budget));
  prefer(CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK,
         std::uint32_t{CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE});
  for (const auto matrix :
       {CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES,
        CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES})
    prefer(matrix, static_cast<std::uint32_t>(alignment));
  for (bool adds_bias = form_.has_bias;; adds_bias = false) {
    Description d(context, *this, std::min(axes_[0].size, max_batch), adds_bias);
    cublasLtMatmulHeuristicResult_t found{};
    int count = 0;
    const cublasStatus_t status = cublasLtMatmulAlgoGetHeuristic(
        context.blas, &d.operation, &d.layouts[1], &d.layouts[0], &d.layouts[2], &d.layouts[2],
        &preference, 1, &found, &count);
    if (status == CUBLAS_STATUS_SUCCESS && count > 0)
      return {std::to_array(found.algo.data),
              round_up(static_cast<Index>(found.workspaceSize), 256), adds_bias};
    if (adds_bias) continue;
    check(status, "cublasLtMatmulAlgoGetHeuristic");
    fail("matmul", "cuBLAS has no algorithm for these sizes");
  }
}

void Matmul::add_bias(const Context& context, const MatmulArrays& arrays) const {
  using Role = LoopOperand::Role;
  const MatmulShape& shape = form_.shape;
  const LoopShape rows{{2, {shape.matrices() * shape.rows, shape.columns}},
                       3,
                       {{Role::input, form_.result, Reducer::none, {shape.columns, 1}},
                        {Role::input, form_.result, Reducer::none, {0, 1}},
                        {Role::output, form_.result, Reducer::none, {shape.columns, 1}}}};
  auto* c = static_cast<std::byte*>(arrays.c);
  std::byte* const data[] = {c, static_cast<std::byte*>(const_cast<void*>(arrays.bias)), c};
  Loop(addition_kernel(form_.result), rows).run({data, context.stream});
}

void Matmul::run(const Context& context, const MatmulArrays& arrays, std::byte* scratch) const {
  const MatmulShape& shape = form_.shape;
  if (!best_) {
    if (!form_.adds)
      fill_with_zeros(context, arrays.c,
                      shape.matrices() * shape.rows * shape.columns * size_of(form_.result));
    if (form_.has_bias) add_bias(context, arrays);
    return;
  }
  const Index alignment = alignment_of(arrays);
  const Algorithm algorithm =
      alignment == alignment_of({}) ? *best_ : choose(context, alignment, best_->scratch_bytes);
  cublasLtMatmulAlgo_t chosen{};
  std::ranges::copy(algorithm.words, chosen.data);
  static constexpr float floats[] = {0, 1};
  static constexpr double doubles[] = {0, 1};
  const auto number = [&](int value) {
    return form_.operands == DType::f64 ? static_cast<const void*>(doubles + value)
                                        : floats + value;
  };
  for (Index first = 0, count = 0; first < shape.matrices(); first += count) {
    count = std::min(max_batch, axes_[0].size - first % axes_[0].size);
    Index offsets[3] = {};
    for (Index rest = first; const BatchAxis& axis : axes_) {
      for (int k = 0; k < 3; ++k) offsets[k] += rest % axis.size * axis.strides[k];
      rest /= axis.size;
    }
    Description d(context, *this, count, algorithm.adds_bias);
    if (algorithm.adds_bias) d.set_operation(CUBLASLT_MATMUL_DESC_BIAS_POINTER, arrays.bias);
    const auto* a = static_cast<const std::byte*>(arrays.a) + offsets[0] * size_of(form_.operands);
    const auto* b = static_cast<const std::byte*>(arrays.b) + offsets[1] * size_of(form_.operands);
    auto* c = static_cast<std::byte*>(arrays.c) + offsets[2] * size_of(form_.result);
    check(cublasLtMatmul(context.blas, &d.operation, number(1), b, &d.layouts[1], a, &d.layouts[0],
                         number(form_.adds ? 1 : 0), c, &d.layouts[2], c, &d.layouts[2], &chosen,
                         algorithm.scratch_bytes > 0 ? scratch : nullptr,
                         static_cast<std::size_t>(algorithm.scratch_bytes), context.stream),
          "cublasLtMatmul");
  }
  if (form_.has_bias && !algorithm.adds_bias) add_bias(context, arrays);
}

}  // namespace etch::detail::cuda
