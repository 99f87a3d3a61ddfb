// Rows of a plane lie a constant distance apart, so a register tile needs one pointer for any
// number of them. That lets a narrow tile be tall, as those of product.hpp cannot.
#include <array>
#include <etch/kernels/host/vectors.hpp>
#include <etch/kernels/host/winograd_products.hpp>

namespace etch::detail::host::winograd {
namespace {

constexpr PlaneTerms over_both_axes(const Scheme& scheme) {
  PlaneTerms all{scheme.inputs.rows * scheme.inputs.rows, scheme.weights.rows * scheme.weights.rows,
                 scheme.sums.rows * scheme.sums.rows};
  bool started[most_side * most_side] = {};
  for (int weight = 0; weight < all.weights; ++weight) {
    const int first = all.count;
    for (int k = 0; k < scheme.term_count * scheme.term_count; ++k) {
      const Term& y = scheme.terms[k / scheme.term_count];
      const Term& x = scheme.terms[k % scheme.term_count];
      if (y.weight * scheme.weights.rows + x.weight != weight) continue;
      const int sum = y.sum * scheme.sums.rows + x.sum;
      all.terms[all.count] = {static_cast<std::uint8_t>(y.input * scheme.inputs.rows + x.input),
                              static_cast<std::uint8_t>(weight), static_cast<std::uint8_t>(sum),
                              !std::exchange(started[sum], true), all.count == first};
      ++all.count;
    }
  }
  return all;
}

constexpr auto all_terms = [] {
  std::array<PlaneTerms, std::size(schemes)> all;
  std::ranges::transform(schemes, all.begin(), over_both_axes);
  return all;
}();

/// The shapes of register tiles, for registers of this size.
struct Registers {
  int bytes;

  [[nodiscard]] constexpr bool are_many() const {
#if defined(__aarch64__)
    return true;
#else
    return bytes == 64;
#endif
  }
  [[nodiscard]] constexpr int lanes() const { return bytes / 4; }
  [[nodiscard]] constexpr int most_vectors() const { return are_many() ? 4 : 2; }
  [[nodiscard]] constexpr int most_rows(int vectors) const {
    return std::min((are_many() ? 24 : 12) / vectors, 16);
  }

  /// How many tiles cover a matrix.
  [[nodiscard]] Index tiles(Index rows, Index columns) const {
    const Index vectors = ceil_div(columns, lanes());
    const auto widest = static_cast<int>(std::clamp<Index>(vectors, 1, most_vectors()));
    return ceil_div(vectors, widest) * ceil_div(rows, most_rows(widest));
  }
};

Registers active_registers() { return {16 << static_cast<int>(active_isa())}; }

/// Some columns of one term's product.
struct Strip {
  Index rows;
  Index depth;
  const float* left;
  const float* right;
  float* sums;
  Index left_block;  // these are strides
  Index right_stride;
  Index sum_block;
  bool accumulates;
  std::uintptr_t next_weights;
  Lookahead* ahead;
};

/// Forward, the left matrix has a row for each tile, and `right_stride` lies between the rows of
/// the right one. For the gradient, the tiles are the depth, and it lies between blocks of
/// channels.
template <int Bytes, bool IsGradient>
struct Multiply {
  static constexpr Registers registers{Bytes};
  static constexpr Index lanes = registers.lanes();
  using V = Vector<float, lanes>;

  template <int Vectors = registers.most_vectors()>
  ETCH_INLINE static void columns(Strip& strip, Index count) {
    if constexpr (Vectors > 1) {
      if (count <= (Vectors - 1) * lanes) return columns<Vectors - 1>(strip, count);
    }
    constexpr int most = registers.most_rows(Vectors);
    // The last two tiles share their rows, so that neither has too few sums to hide the latency.
    for (Index left = strip.rows; left > 0;) {
      const Index rows = left >= Index{2} * most ? most : left > most ? (left + 1) / 2 : left;
      tile<most, Vectors>(strip, rows);
      strip.left += rows * (IsGradient ? 1 : line);
      strip.sums += rows * line;
      left -= rows;
    }
  }

  template <int Rows, int Vectors>
  ETCH_INLINE static void tile(Strip& strip, Index rows) {
    if constexpr (Rows > 1) {
      if (rows < Rows) return tile<Rows - 1, Vectors>(strip, rows);
    }
    V sums[Rows][Vectors] = {};
    const float* right = strip.right;
    const Index stride = strip.right_stride;
    std::uintptr_t next = strip.next_weights;
    const auto add_steps = [&](const float* left, Index count) ETCH_LAMBDA {
      strip.ahead->fetch();
      constexpr Index step = IsGradient ? line : 1;
      for (const float* end = left + count * step; left != end; left += step) {
        if constexpr (!IsGradient) fetch_ahead(std::exchange(next, next + Vectors * Bytes / 4));
        V factors[Vectors];
        ETCH_UNROLL
        for (int v = 0; v < Vectors; ++v)
          load_vector(factors[v], right + (IsGradient ? in_planes(v, stride) : v * lanes));
        ETCH_UNROLL
        for (int r = 0; r < Rows; ++r) {
          V x;
          math::broadcast<Bytes>(x, left[IsGradient ? r : r * line]);
          ETCH_UNROLL
          for (int v = 0; v < Vectors; ++v) sums[r][v] += x * factors[v];
        }
        right += IsGradient ? line : stride;
      }
    };
    const float* left = strip.left;
    Index done = 0;
    do {
      const Index count = IsGradient ? strip.depth : std::min(line, strip.depth - done);
      add_steps(left, count);
      left += strip.left_block;
      done += count;
    } while (done < strip.depth);
    strip.next_weights = next;
    if (strip.accumulates) {
      each_sum(strip, sums, [](V& sum, const float* place) ETCH_LAMBDA {
        V old;
        load_vector(old, place);
        sum += old;
      });
    }
    each_sum(strip, sums, [](V& sum, float* place) ETCH_LAMBDA { store_vector(place, sum); });
  }

  template <int Rows, int Vectors, class F>
  ETCH_INLINE static void each_sum(const Strip& strip, V (&sums)[Rows][Vectors], const F& f) {
    float* const corner = strip.sums;
    const Index block = strip.sum_block;
    ETCH_UNROLL
    for (int v = 0; v < Vectors; ++v) {
      ETCH_UNROLL
      for (int r = 0; r < Rows; ++r) f(sums[r][v], corner + in_planes(v, block) + r * line);
    }
  }

  ETCH_INLINE static Index in_planes(Index vector, Index block) {
    return vector * lanes / line * block + vector * lanes % line;
  }
};

struct Forward {
  template <int Bytes>
  ETCH_INLINE static void run(const ForwardProducts& given) {
    using M = Multiply<Bytes, false>;
    const ForwardProducts job = given;  // which no store can change
    for (int t = 0; t < job.terms->count; ++t) {
      const PlaneTerm term = job.terms->terms[t];
      const float* weights = job.weights + term.weight * job.weight_plane;
      for (Index c = 0; c < job.channels; c += channels_per_sum) {
        const Index depth = std::min(channels_per_sum, job.channels - c);
        for (Index v = 0; v * M::lanes < job.filters; v += M::registers.most_vectors()) {
          Strip strip{job.tiles,
                      depth,
                      job.inputs.from(0, c).data + term.input * job.inputs.plane,
                      weights + c * job.width + v * M::lanes,
                      job.sums.data + term.sum * job.sums.plane + M::in_planes(v, job.sums.block),
                      job.inputs.block,
                      job.width,
                      job.sums.block,
                      job.accumulates || c > 0 || !term.starts_sum,
                      reinterpret_cast<std::uintptr_t>(weights + (c + depth) * job.width),
                      job.ahead};
          M::columns(strip, job.filters - v * M::lanes);
        }
      }
    }
  }
};

struct Gradient {
  template <int Bytes>
  ETCH_INLINE static void run(const GradientProducts& given) {
    using M = Multiply<Bytes, true>;
    const GradientProducts job = given;  // which no store can change
    for (int t = 0; t < job.terms->count; ++t) {
      const PlaneTerm term = job.terms->terms[t];
      for (Index v = 0; v * M::lanes < job.channels; v += M::registers.most_vectors()) {
        Strip strip{
            job.filters,
            job.tiles,
            job.outputs.data + term.sum * job.outputs.plane,
            job.inputs.data + term.input * job.inputs.plane + M::in_planes(v, job.inputs.block),
            job.sums.data + term.weight * job.sums.plane + M::in_planes(v, job.sums.block),
            0,
            job.inputs.block,
            job.sums.block,
            job.accumulates || !term.starts_weight,
            0,
            job.ahead};
        M::columns(strip, job.channels - v * M::lanes);
      }
    }
  }
};

}  // namespace

const PlaneTerms& PlaneTerms::of(int scheme) { return all_terms[static_cast<std::size_t>(scheme)]; }

Index ForwardProducts::turns() const {
  return terms->count * ceil_div(channels, line) * active_registers().tiles(tiles, filters);
}

void ForwardProducts::run() const { clones<Forward, ForwardProducts>.active()(*this); }

Index GradientProducts::turns() const {
  return terms->count * active_registers().tiles(filters, channels);
}

void GradientProducts::run() const { clones<Gradient, GradientProducts>.active()(*this); }

}  // namespace etch::detail::host::winograd
