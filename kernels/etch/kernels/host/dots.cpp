#include <array>
#include <etch/kernels/host/dots.hpp>
#include <etch/kernels/host/vectors.hpp>

namespace etch::detail::host {
namespace {

constexpr int most_columns = 4;  // at a time

/// Adds the lanes of each of as many vectors as one has lanes, into the lanes of the first.
template <int Lanes, int Block = Lanes / 2, class V>
ETCH_INLINE void add_lanes(V* vectors) {
  if constexpr (Block > 0) {
    ETCH_UNROLL
    for (int k = 0; k < Block; ++k) {
      swap_blocks<Block>(vectors[k], vectors[k + Block], std::make_integer_sequence<int, Lanes>{});
      vectors[k] += vectors[k + Block];
    }
    add_lanes<Lanes, Block / 2>(vectors);
  }
}

template <class T, int Bytes>
class Dots {
 public:
  ETCH_INLINE explicit Dots(const Product<T>& product) : product_(product) {}

  ETCH_INLINE bool run() {
    const Panels<T>& b = product_.b;
    if (!cut_depth()) return false;
    // In multiply-adds for one row. Adding up the lanes takes as long as 24 of them.
    const Index cost = count_ * b.columns + 24 * ceil_div(b.columns, most_columns);
    if (5 * cost > 4 * b.depth * ceil_div(b.columns, lanes)) return false;
    for (Index column = 0; column < b.columns; column += most_columns)
      multiply<most_columns>(column);
    return true;
  }

 private:
  static constexpr int lanes = Bytes / sizeof(T);
  static constexpr int rows = Bytes == 64 ? 4 : 2;
  static constexpr Index most_pieces = 2 * depth_block / lanes;
  using V = Vector<T, lanes>;
  using Mask = typename math::Lanes<lanes, Bytes>::Mask;
  using Bits = Vector<Mask, lanes>;

  /// As many clear masks as there are lanes, and then as many set ones.
  static constexpr auto ramp = [] {
    std::array<Mask, std::size_t{2} * lanes> masks{};
    std::fill(masks.begin() + lanes, masks.end(), -1);
    return masks;
  }();

  /// A vector's worth of depth. One that ends a run reaches back over `repeated` steps.
  struct Piece {
    Index step;
    Index offset;
    Index repeated;
  };

  /// All ones in the lanes of the steps that no earlier piece had.
  ETCH_INLINE static void load_mask(Bits& fresh, const Piece& piece) {
    load_vector(fresh, ramp.data() + lanes - piece.repeated);
  }

  /// Both sides have zeros for the repeated steps, so that no infinity meets one.
  ETCH_INLINE static void load_fresh(V& values, const T* from, const Bits& fresh) {
    load_vector(values, from);
    values = reinterpret_cast<V>(reinterpret_cast<Bits>(values) & fresh);
  }

  ETCH_INLINE bool cut_depth() {
    const Index* const offsets = product_.a_depth;
    for (Index begin = 0, end = 0; begin < product_.b.depth; begin = end) {
      while (end < product_.b.depth && offsets[end] - offsets[begin] == end - begin) ++end;
      if (end - begin < lanes) return false;
      for (Index k = begin; k < end; k += lanes) {
        const Index step = std::min(k, end - lanes);
        pieces_[count_++] = {step, offsets[step], k - step};
      }
    }
    return true;
  }

  template <int Columns>
  ETCH_INLINE void multiply(Index column) {
    const Panels<T>& b = product_.b;
    if constexpr (Columns > 1) {
      if (b.columns - column < Columns) return multiply<Columns - 1>(column);
    }
    T turned[Columns][depth_block];
    copy_matrix(turned, {depth_block, 1}, b.data + column, {1, b.width}, Columns, b.depth,
                sizeof(T));
    for (Index p = 0; p < count_; ++p) {
      Bits fresh;
      load_mask(fresh, pieces_[p]);
      for (int j = 0; j < Columns; ++j) {
        V right;
        load_fresh(right, turned[j] + pieces_[p].step, fresh);
        store_vector(right_[p][j], right);
      }
    }
    for (Index row = 0; row < product_.rows; row += rows) multiply_tile<Columns>(row, column);
  }

  template <int Columns>
  ETCH_INLINE void multiply_tile(Index row, Index column) const {
    const Index used = std::min<Index>(rows, product_.rows - row);
    const T* a[rows];
    V sums[rows * most_columns];
    ETCH_UNROLL
    for (int r = 0; r < rows; ++r)
      a[r] = product_.a + product_.a_rows[row + std::min<Index>(r, used - 1)];
    ETCH_UNROLL
    for (V& sum : sums) sum = V{};
    for (Index p = 0; p < count_; ++p) {
      Bits fresh;
      load_mask(fresh, pieces_[p]);
      V right[Columns];
      ETCH_UNROLL
      for (int j = 0; j < Columns; ++j) load_vector(right[j], right_[p][j]);
      ETCH_UNROLL
      for (int r = 0; r < rows; ++r) {
        V left;
        load_fresh(left, a[r] + pieces_[p].offset, fresh);
        ETCH_UNROLL
        for (int j = 0; j < Columns; ++j) sums[r * most_columns + j] += left * right[j];
      }
    }
    T totals[rows * most_columns];
    ETCH_UNROLL
    for (int k = 0; k < rows * most_columns; k += lanes) {
      add_lanes<lanes>(sums + k);
      store_vector(totals + k, sums[k]);
    }
    for (Index r = 0; r < used; ++r) {
      T* to = product_.c + product_.c_rows[row + r] + column;
      ETCH_UNROLL
      for (int j = 0; j < Columns; ++j)
        to[j] = totals[r * most_columns + j] + (product_.accumulate ? to[j] : 0);
    }
  }

  const Product<T>& product_;
  Index count_ = 0;
  Piece pieces_[most_pieces];
  alignas(64) T right_[most_pieces][most_columns][lanes];
};

template <class T>
struct Attempt {
  const Product<T>& product;
  bool& done;

  template <int Bytes>
  ETCH_INLINE static void run(const Attempt& attempt) {
    attempt.done = Dots<T, Bytes>(attempt.product).run();
  }
};

}  // namespace

template <class T>
bool multiply_as_dots(const Product<T>& product) {
  bool done = false;
  clones<Attempt<T>, Attempt<T>>.active()({product, done});
  return done;
}

template bool multiply_as_dots(const Product<float>&);
template bool multiply_as_dots(const Product<double>&);

}  // namespace etch::detail::host
