// cuBLAS reads matrices by columns, so it is asked for the transpose: B' A' = C'.
#include <cublas_v2.h>

#include <algorithm>
#include <etch/kernels/cuda/matmul.hpp>
#include <limits>

namespace etch::detail::cuda {
namespace {

/// No grid of any device has room for more products.
constexpr Index max_batch = 65535;

void check(cublasStatus_t status, const char* what) {
  if (status != CUBLAS_STATUS_SUCCESS) fail(what, cublasGetStatusString(status));
}

int narrow(Index extent) {
  if (extent > std::numeric_limits<int>::max())
    fail("matmul", "a matrix has more than 2^31 - 1 rows or columns");
  return static_cast<int>(extent);
}

struct Reading {
  cublasOperation_t operation;
  int leading;

  Reading(const MatmulShape::Operand& operand, Index rows, Index columns) {
    const bool by_rows =
        (columns == 1 || operand.column == 1) && (rows == 1 || operand.row == columns);
    operation = by_rows ? CUBLAS_OP_N : CUBLAS_OP_T;
    leading = narrow(by_rows ? columns : rows);
  }
};

/// The last products of a batch, as far as each operand has one stride between them.
struct Run {
  Index count = 1;
  Index a = 0;
  Index b = 0;

  explicit Run(const MatmulShape& shape) {
    for (int axis = shape.batch_rank - 1; axis >= 0; --axis) {
      if (shape.batch[axis] == 1) continue;
      if (count == 1) {
        a = shape.a.batch[axis];
        b = shape.b.batch[axis];
      }
      if (shape.a.batch[axis] != a * count || shape.b.batch[axis] != b * count) return;
      count *= shape.batch[axis];
    }
  }
};

constexpr auto product_of(float /*type*/) { return cublasSgemmStridedBatched; }
constexpr auto product_of(double /*type*/) { return cublasDgemmStridedBatched; }

}  // namespace

cublasContext* create_blas() {
  cublasHandle_t handle = nullptr;
  check(cublasCreate(&handle), "cublasCreate");
  return handle;
}

Index matmul_scratch_bytes() {
  int device = 0;
  int major = 0;
  check(cudaGetDevice(&device), "cudaGetDevice");
  check(cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, device),
        "cudaDeviceGetAttribute");
  return Index{major >= 9 ? 32 : 4} << 20;
}

template <class T>
void matmul(const Context& context, const MatmulShape& shape, const T* a, const T* b, T* c,
            std::byte* scratch, bool adds) {
  const Index size = shape.rows * shape.columns;
  const Index matrices = shape.matrices();
  if (matrices * size == 0) return;
  if (shape.depth == 0) {
    if (!adds) fill_with_zeros(context, c, matrices * size * Index{sizeof(T)});
    return;
  }
  // Setting the stream forgets the workspace, so it comes first.
  check(cublasSetStream(context.blas, context.stream), "cublasSetStream");
  check(cublasSetWorkspace(context.blas, scratch, static_cast<std::size_t>(matmul_scratch_bytes())),
        "cublasSetWorkspace");
  check(cublasSetMathMode(context.blas,
                          context.tf32 ? CUBLAS_TF32_TENSOR_OP_MATH : CUBLAS_DEFAULT_MATH),
        "cublasSetMathMode");

  const Reading left(shape.a, shape.rows, shape.depth);
  const Reading right(shape.b, shape.depth, shape.columns);
  const Run run(shape);
  const T one = 1;
  const T kept = adds ? 1 : 0;
  for (Index first = 0, count = 0; first < matrices; first += count) {
    count = std::min(max_batch, run.count - first % run.count);
    check(product_of(T{})(context.blas, right.operation, left.operation, narrow(shape.columns),
                          narrow(shape.rows), narrow(shape.depth), &one,
                          b + shape.offset(shape.b, first), right.leading, run.b,
                          a + shape.offset(shape.a, first), left.leading, run.a, &kept,
                          c + first * size, narrow(shape.columns), size, static_cast<int>(count)),
          "cublasGemmStridedBatched");
  }
}

template void matmul(const Context&, const MatmulShape&, const float*, const float*, float*,
                     std::byte*, bool);
template void matmul(const Context&, const MatmulShape&, const double*, const double*, double*,
                     std::byte*, bool);

}  // namespace etch::detail::cuda
