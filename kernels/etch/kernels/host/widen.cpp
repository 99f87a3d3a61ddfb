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
    const Index packed = out.column == 1 && in.column == 1 ? columns / L::count * L::count : 0;
    for (Index r = 0; r < rows; ++r) {
      for (Index c = 0; c < packed; c += L::count)
        math::store(to + r * out.row + c, math::load_as<float, L>(from + r * in.row + c));
      for (Index c = packed; c < columns; ++c)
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
