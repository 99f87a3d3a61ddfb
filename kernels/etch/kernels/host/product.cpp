#include <cstring>
#include <etch/kernels/host/dots.hpp>
#include <etch/kernels/host/highway_targets.hpp>
#include <etch/kernels/host/isa.hpp>
#include <etch/kernels/host/lookahead.hpp>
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
  T* b;
  const Index* a_depth;
  Index depth;
  T* c;
  Index columns;
  bool accumulate;
  std::uintptr_t ahead;  // the weights to fetch, or 0; an integer, as it may pass their end
};

/// What a tile does at each step of the depth, besides its products.
enum class Steps : std::uint8_t { plain, fetching, in_pairs };

/// Stores the first `count` lanes of some sums.
template <class D, class T>
HWY_INLINE void store_first(D d, hn::Vec<D> sums, T* to, Index count, bool accumulate) {
#if HWY_MEM_OPS_MIGHT_FAULT
  HWY_ALIGN T lanes[hn::MaxLanes(d)];
  hn::Store(sums, d, lanes);
  for (Index j = 0; j < count; ++j) to[j] = accumulate ? to[j] + lanes[j] : lanes[j];
#else
  const auto mask = hn::FirstN(d, static_cast<std::size_t>(count));
  hn::BlendedStore(accumulate ? hn::Add(sums, hn::MaskedLoad(mask, d, to)) : sums, mask, d, to);
#endif
}

template <bool Fetches, int Rows, int Vectors, class T, class V>
HWY_INLINE void add_steps(Pass<T>& pass, std::uintptr_t stride, Index width, const T* (&a)[Rows],
                          V (&sums)[Rows][Vectors]) {
  const hn::ScalableTag<T> d;
  const T* b = pass.b;
  for (const Index *k = pass.a_depth, *end = k + pass.depth; k != end; ++k, b += width) {
    if constexpr (Fetches) {
      fetch_ahead(pass.ahead);
      pass.ahead += stride;
    }
    V right[Vectors];
    ETCH_UNROLL
    for (int v = 0; v < Vectors; ++v) right[v] = hn::LoadU(d, b + v * hn::MaxLanes(d));
    ETCH_UNROLL
    for (int r = 0; r < Rows; ++r) {
      const V left = hn::Set(d, a[r][*k]);
      ETCH_UNROLL
      for (int v = 0; v < Vectors; ++v) sums[r][v] = hn::MulAdd(left, right[v], sums[r][v]);
    }
  }
}

#if HWY_TARGET != HWY_SCALAR
/// A tile that is one vector wide waits for its loads. Where the steps of depth are neighbours two
/// by two, one load serves both, and even and odd lanes keep their sums apart until the end.
template <int Rows, class V>
HWY_INLINE void add_pairs(const Pass<float>& pass, Index width, const float* (&a)[Rows],
                          V (&sums)[Rows][1]) {
  const hn::ScalableTag<float> d;
  V upper[Rows];
  ETCH_UNROLL
  for (V& sum : upper) sum = hn::Zero(d);
  const float* b = pass.b;
  for (const Index *k = pass.a_depth, *end = k + pass.depth; k != end; k += 2, b += 2 * width) {
    const V even = hn::LoadU(d, b);
    const V odd = hn::LoadU(d, b + width);
    const V low = hn::InterleaveLower(d, even, odd);
    const V high = hn::InterleaveUpper(d, even, odd);
    ETCH_UNROLL
    for (int r = 0; r < Rows; ++r) {
      double pair = 0;
      std::memcpy(&pair, a[r] + *k, sizeof pair);
      const V left = hn::BitCast(d, hn::Set(hn::ScalableTag<double>(), pair));
      sums[r][0] = hn::MulAdd(left, low, sums[r][0]);
      upper[r] = hn::MulAdd(left, high, upper[r]);
    }
  }
  ETCH_UNROLL
  for (int r = 0; r < Rows; ++r) {
    const V first = hn::InterleaveLower(d, sums[r][0], upper[r]);
    const V second = hn::InterleaveUpper(d, sums[r][0], upper[r]);
    sums[r][0] =
        hn::Add(hn::InterleaveLower(d, first, second), hn::InterleaveUpper(d, first, second));
  }
}

#endif

[[maybe_unused]] bool has_pairs(const Index* offsets, Index count) {
  Index k = 0;
  while (k + 1 < count && offsets[k + 1] == offsets[k] + 1) k += 2;
  return k == count;
}

template <int Rows, int Vectors, bool Whole, Steps Kind, class T>
HWY_INLINE void multiply_tile(const Product<T>& product, Pass<T>& pass, Index first_row,
                              std::uintptr_t fetch_stride) {
  const hn::ScalableTag<T> d;
  constexpr auto lanes = static_cast<Index>(hn::MaxLanes(d));
  const Index rows = Whole ? Rows : std::min<Index>(Rows, product.rows - first_row);

  const T* a[Rows];
  hn::Vec<decltype(d)> sums[Rows][Vectors];
  ETCH_UNROLL
  for (int r = 0; r < Rows; ++r) {
    a[r] = product.a + product.a_rows[first_row + std::min<Index>(r, rows - 1)];
    ETCH_UNROLL
    for (int v = 0; v < Vectors; ++v) sums[r][v] = hn::Zero(d);
  }

  if constexpr (Kind == Steps::in_pairs) {
    add_pairs(pass, product.b.width, a, sums);
  } else {
    add_steps<Kind == Steps::fetching>(pass, fetch_stride, product.b.width, a, sums);
  }

  const Index last = pass.columns - (Vectors - 1) * lanes;
  const bool accumulate = pass.accumulate;
  T* const c = pass.c;
  ETCH_UNROLL
  for (int r = 0; r < Rows; ++r) {
    if (r >= rows) break;
    T* to = c + product.c_rows[first_row + r];
    ETCH_UNROLL
    for (int v = 0; v < Vectors; ++v, to += lanes) {
      if (v == Vectors - 1 && last < lanes) {
        store_first(d, sums[r][v], to, last, accumulate);
      } else {
        hn::StoreU(accumulate ? hn::Add(sums[r][v], hn::LoadU(d, to)) : sums[r][v], d, to);
      }
    }
  }
}

template <int Vectors, Steps Kind, class T>
HWY_NOINLINE void multiply_panel(const Product<T>& given_product, const Pass<T>& given_pass) {
  const Product<T> product = given_product;  // copies, which no store can change
  Pass<T> pass = given_pass;
  constexpr int rows = tile_rows(Vectors);
  // The tiles share out the fetching, at no more than a cache line for each step.
  const auto stride = static_cast<std::uintptr_t>(std::min<Index>(
      Kind == Steps::fetching
          ? ceil_div(product.b.width * Index{sizeof(T)}, ceil_div(product.rows + 1, rows))
          : 0,
      64));
  Index row = 0;
  for (; product.rows - row >= rows; row += rows)
    multiply_tile<rows, Vectors, true, Kind>(product, pass, row, stride);
  for (; product.rows - row > 2; row += 4)
    multiply_tile<4, Vectors, false, Kind>(product, pass, row, stride);
  if (row < product.rows) multiply_tile<2, Vectors, false, Kind>(product, pass, row, stride);
}

template <int Vectors, class T>
void multiply_narrowest(const Product<T>& product, const Pass<T>& pass) {
  if constexpr (Vectors > 1) {
    if (pass.columns <= (Vectors - 1) * static_cast<Index>(hn::Lanes(hn::ScalableTag<T>()))) {
      multiply_narrowest<Vectors - 1>(product, pass);
      return;
    }
  } else if constexpr (sizeof(T) == 4 && many_registers) {
    if (pass.depth >= 16 && has_pairs(pass.a_depth, pass.depth)) {
      multiply_panel<1, Steps::in_pairs>(product, pass);
      return;
    }
  }
  if constexpr (Vectors == panel_vectors) {
    if (pass.ahead != 0) return multiply_panel<Vectors, Steps::fetching>(product, pass);
  }
  multiply_panel<Vectors, Steps::plain>(product, pass);
}

/// Columns that fill at most half of the last vector may be faster as dot products.
template <class T>
void multiply_pass(const Product<T>& product, Pass<T> pass) {
  constexpr auto lanes = static_cast<Index>(hn::MaxLanes(hn::ScalableTag<T>()));
  const Index rest = pass.columns % lanes;
  const Index whole = pass.columns - rest;
  if (rest > 0 && 2 * rest <= lanes && pass.depth >= 32 &&
      multiply_as_dots<T>({product.rows,
                           product.a,
                           product.a_rows,
                           pass.a_depth,
                           {pass.b + whole, pass.depth, rest, product.b.width},
                           pass.c + whole,
                           product.c_rows,
                           pass.accumulate})) {
    pass.columns = whole;
  }
  if (pass.columns > 0) multiply_narrowest<panel_vectors>(product, pass);
}

/// A single row has too few sums in one panel to keep the multipliers busy, so it takes several.
/// `pass` is that of the first.
constexpr int row_panels = 8 / panel_vectors;

template <class T>
HWY_NOINLINE void multiply_row(const Product<T>& product, const Pass<T>& pass) {
  const hn::ScalableTag<T> d;
  constexpr auto lanes = static_cast<Index>(hn::MaxLanes(d));
  constexpr int vectors = row_panels * panel_vectors;
  const Index panel_size = product.b.depth * product.b.width;
  const T* const a = product.a + product.a_rows[0];
  hn::Vec<decltype(d)> sums[vectors];
  ETCH_UNROLL
  for (auto& sum : sums) sum = hn::Zero(d);
  const T* b = pass.b;
  for (const Index *k = pass.a_depth, *end = k + pass.depth; k != end;
       ++k, b += panel_vectors * lanes) {
    const auto left = hn::Set(d, a[*k]);
    ETCH_UNROLL
    for (int v = 0; v < vectors; ++v) {
      const T* right = b + v / panel_vectors * panel_size + v % panel_vectors * lanes;
      sums[v] = hn::MulAdd(left, hn::LoadU(d, right), sums[v]);
    }
  }
  T* to = pass.c + product.c_rows[0];
  ETCH_UNROLL
  for (int v = 0; v < vectors; ++v, to += lanes)
    hn::StoreU(pass.accumulate ? hn::Add(sums[v], hn::LoadU(d, to)) : sums[v], d, to);
}

template <class T>
void multiply(const Product<T>& product) {
  const Panels<T>& b = product.b;
  const Index block = b.depth <= depth_block ? depth_block : even_block(b.depth, depth_block);
  const bool one_row =
      product.rows == 1 &&
      b.width == panel_vectors * static_cast<Index>(hn::Lanes(hn::ScalableTag<T>()));
  for (Index k = 0; k == 0 || k < b.depth; k += block) {
    for (Index c = 0; c < b.columns;) {
      T* const weights = b.data + c * b.depth + k * b.width;
      const T* const next = product.next_panel == nullptr ? nullptr
                            : c + b.width < b.columns     ? weights + b.width * b.depth
                            : k + block < b.depth         ? b.data + (k + block) * b.width
                                                          : product.next_panel;
      const Pass<T> pass{weights,
                         product.a_depth + k,
                         std::min(block, b.depth - k),
                         product.c + c,
                         std::min(b.width, b.columns - c),
                         product.accumulate || k > 0,
                         reinterpret_cast<std::uintptr_t>(next)};
      if (one_row && b.columns - c >= row_panels * b.width) {
        multiply_row(product, pass);
        c += row_panels * b.width;
      } else {
        multiply_pass(product, pass);
        c += b.width;
      }
    }
  }
}

template <class T>
Multiplier<T> describe() {
  const auto lanes = static_cast<Index>(hn::Lanes(hn::ScalableTag<T>()));
  return {lanes, lanes * panel_vectors, multiply<T>, hwy::TargetName(HWY_TARGET)};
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
