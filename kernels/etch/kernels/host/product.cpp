#include <etch/kernels/host/highway_targets.hpp>
#include <etch/kernels/host/isa.hpp>
#include <etch/kernels/host/product.hpp>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "etch/kernels/host/product.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h comes first.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace etch::detail::host::HWY_NAMESPACE {
namespace {
namespace hn = hwy::HWY_NAMESPACE;

// A tile's sums, one row of the panel and one broadcast must all fit in the registers.
constexpr bool many_registers = HWY_TARGET == HWY_AVX3 || HWY_ARCH_ARM_A64;
constexpr int panel_vectors = many_registers ? 4 : 2;
constexpr int tile_rows(int vectors) { return vectors * 2 > panel_vectors ? 6 : 8; }

/// One pass of one panel.
template <class T>
struct Pass {
  const T* b;
  const Index* a_depth;
  Index depth;
  T* c;
  Index columns;
  bool accumulate;
};

/// Stores the first `rows` rows of a tile that the matrix does not fill.
template <class T>
HWY_NOINLINE void store_partial(const Pass<T>& pass, const Index* c_rows, Index rows, const T* tile,
                                Index tile_width) {
  const hn::ScalableTag<T> d;
  const auto lanes = static_cast<Index>(hn::Lanes(d));
  for (Index r = 0; r < rows; ++r) {
    T* to = pass.c + c_rows[r];
    const T* from = tile + r * tile_width;
    Index j = 0;
    for (; j + lanes <= pass.columns; j += lanes) {
      const auto sum = hn::Load(d, from + j);
      hn::StoreU(pass.accumulate ? hn::Add(sum, hn::LoadU(d, to + j)) : sum, d, to + j);
    }
    for (; j < pass.columns; ++j) to[j] = pass.accumulate ? to[j] + from[j] : from[j];
  }
}

template <int Rows, int Vectors, class T>
HWY_INLINE void multiply_tile(const Product<T>& product, const Pass<T>& pass, Index first_row) {
  const hn::ScalableTag<T> d;
  constexpr auto lanes = static_cast<Index>(hn::MaxLanes(d));
  const Index rows = std::min<Index>(Rows, product.rows - first_row);

  const T* a[Rows];
  hn::Vec<decltype(d)> sums[Rows][Vectors];
  ETCH_UNROLL
  for (int r = 0; r < Rows; ++r) {
    a[r] = product.a + product.a_rows[first_row + std::min<Index>(r, rows - 1)];
    ETCH_UNROLL
    for (int v = 0; v < Vectors; ++v) sums[r][v] = hn::Zero(d);
  }

  const T* b = pass.b;
  const Index width = product.b.width;
  for (const Index *k = pass.a_depth, *end = k + pass.depth; k != end; ++k, b += width) {
    hn::Vec<decltype(d)> right[Vectors];
    ETCH_UNROLL
    for (int v = 0; v < Vectors; ++v) right[v] = hn::LoadU(d, b + v * lanes);
    ETCH_UNROLL
    for (int r = 0; r < Rows; ++r) {
      const auto left = hn::Set(d, a[r][*k]);
      ETCH_UNROLL
      for (int v = 0; v < Vectors; ++v) sums[r][v] = hn::MulAdd(left, right[v], sums[r][v]);
    }
  }

  const bool whole = rows == Rows && pass.columns == Vectors * lanes;
  const bool accumulate = whole && pass.accumulate;
  HWY_ALIGN T partial[lanes * Rows * Vectors];
  ETCH_UNROLL
  for (int r = 0; r < Rows; ++r) {
    T* to = whole ? pass.c + product.c_rows[first_row + r] : partial + lanes * r * Vectors;
    ETCH_UNROLL
    for (int v = 0; v < Vectors; ++v) {
      if (accumulate) sums[r][v] = hn::Add(sums[r][v], hn::LoadU(d, to + v * lanes));
      hn::StoreU(sums[r][v], d, to + v * lanes);
    }
  }
  if (!whole) store_partial(pass, product.c_rows + first_row, rows, partial, Vectors * lanes);
}

template <int Vectors, class T>
HWY_NOINLINE void multiply_panel(const Product<T>& product, const Pass<T>& pass) {
  constexpr int rows = tile_rows(Vectors);
  Index row = 0;
  for (; product.rows - row > 4; row += rows) multiply_tile<rows, Vectors>(product, pass, row);
  if (product.rows - row > 2) {
    multiply_tile<4, Vectors>(product, pass, row);
  } else if (row < product.rows) {
    multiply_tile<2, Vectors>(product, pass, row);
  }
}

template <int Vectors, class T>
void multiply_narrowest(const Product<T>& product, const Pass<T>& pass) {
  if constexpr (Vectors > 1) {
    if (pass.columns <= (Vectors - 1) * static_cast<Index>(hn::Lanes(hn::ScalableTag<T>()))) {
      multiply_narrowest<Vectors - 1>(product, pass);
      return;
    }
  }
  multiply_panel<Vectors>(product, pass);
}

template <class T>
void multiply(const Product<T>& product) {
  const Panels<T>& b = product.b;
  const Index block = even_block(b.depth, depth_block);
  for (Index k = 0; k == 0 || k < b.depth; k += block) {
    for (Index c = 0; c < b.columns; c += b.width) {
      multiply_narrowest<panel_vectors>(
          product, Pass<T>{b.data + c * b.depth + k * b.width, product.a_depth + k,
                           std::min(block, b.depth - k), product.c + c,
                           std::min(b.width, b.columns - c), product.accumulate || k > 0});
    }
  }
}

template <class T>
Multiplier<T> describe() {
  const auto lanes = static_cast<Index>(hn::Lanes(hn::ScalableTag<T>()));
  return {lanes, lanes * panel_vectors, multiply<T>};
}

void float_multiplier(Multiplier<float>* result) { *result = describe<float>(); }
void double_multiplier(Multiplier<double>* result) { *result = describe<double>(); }

}  // namespace
}  // namespace etch::detail::host::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace etch::detail::host {

HWY_EXPORT(float_multiplier);
HWY_EXPORT(double_multiplier);

template <class T>
Multiplier<T> multiplier() {
  active_isa();  // applies ETCH_ISA before Highway first chooses
  Multiplier<T> result{};
  if constexpr (sizeof(T) == 4) HWY_DYNAMIC_DISPATCH(float_multiplier)(&result);
  if constexpr (sizeof(T) == 8) HWY_DYNAMIC_DISPATCH(double_multiplier)(&result);
  return result;
}

template Multiplier<float> multiplier();
template Multiplier<double> multiplier();

}  // namespace etch::detail::host
#endif
