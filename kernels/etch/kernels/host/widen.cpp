#include <etch/kernels/host/vectors.hpp>
#include <etch/kernels/host/widen.hpp>
#include <etch/kernels/pack_real16.hpp>

namespace etch::detail::host {
namespace {

template <class Stored>
struct Widening {
  float* to;
  Strides out;
  const Stored* from;
  Strides in;
  Index rows;
  Index columns;

  template <int Bytes>
  ETCH_INLINE static void run(const Widening& given) {
    using L = math::Lanes<Bytes / 4, Bytes>;
    const auto [to, out, from, in, rows, columns] = given;
    constexpr Index n = L::count;
    const bool transposes = out.column == 1 && in.row == 1 && in.column != 1;
    const Index packed = out.column == 1 && (in.column == 1 || transposes) ? columns / n * n : 0;
    const Index square_rows = transposes ? rows / n * n : 0;
    for (Index c = 0; c < packed; c += n) {
      for (Index r = 0; r < square_rows; r += n) {
        Vector<float, n> square[n];
        ETCH_UNROLL
        for (int k = 0; k < n; ++k)
          square[k] = math::load_as<float, L>(from + (c + k) * in.column + r).raw;
        transpose_vectors(square);
        ETCH_UNROLL
        for (int k = 0; k < n; ++k) store_vector(to + (r + k) * out.row + c, square[k]);
      }
    }
    for (Index r = 0; r < rows; ++r) {
      for (Index c = 0; !transposes && c < packed; c += n)
        math::store(to + r * out.row + c, math::load_as<float, L>(from + r * in.row + c));
      for (Index c = transposes && r >= square_rows ? 0 : packed; c < columns; ++c)
        to[r * out.row + c * out.column] = from[r * in.row + c * in.column];
    }
  }
};

}  // namespace

void widen_matrix(float* to, Strides to_strides, const void* from, DType type, Strides from_strides,
                  Index rows, Index columns) {
  if (type == DType::f32)
    return copy_matrix(to, to_strides, from, from_strides, rows, columns, sizeof(float));
  TypeSet<DType::bf16, DType::f16>::visit(type, [&]<class Stored>(Stored) {
    clones<Widening<Stored>, Widening<Stored>>.active()(
        {to, to_strides, static_cast<const Stored*>(from), from_strides, rows, columns});
  });
}

}  // namespace etch::detail::host
