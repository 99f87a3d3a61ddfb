// Each transform applies its matrix to the rows of a square, and then to the columns of that.
#include <etch/kernels/host/winograd_apply.hpp>
#include <etch/kernels/host/winograd_transforms.hpp>

namespace etch::detail::host::winograd {
namespace {

/// Steps through the planes. It hides its address from g++, which would otherwise work out all of
/// them ahead and spill them.
template <class T>
struct Cursor {
  T* at;
  Index step;

  ETCH_INLINE T* next() {
    asm("" : "+r"(at));
    return std::exchange(at, at + step);
  }
};

/// `load(vector, number)` reads the square, and `store(number, vector)` takes the transpose of the
/// result, both row by row. So all planes are numbered as transposes, and what comes back from them
/// is upright again. The results' lanes are moved down by `shift`.
template <class M, int Lanes, class Load, class Store>
ETCH_INLINE void transform(const Load& load, const Store& store, Index shift = 0) {
  using V = Vector<float, Lanes>;
  const auto first_pass = [&](Index i, const auto& keep) ETCH_LAMBDA {
    V x[M::in];
    V y[M::out];
    for_each_number<M::in>([&]<int J>() ETCH_LAMBDA { load(x[J], i * M::in + J); });
    M::to(x, y);
    for_each_number<M::out>([&]<int J>() ETCH_LAMBDA { keep(J, y[J]); });
  };
  const auto second_pass = [&](Index j, V(&x)[M::in]) ETCH_LAMBDA {
    V y[M::out];
    M::to(x, y);
    for_each_number<M::out>([&]<int I>() ETCH_LAMBDA { store(j * M::out + I, y[I]); });
  };
  if constexpr (Lanes == 16 && M::in * M::out <= 36) {  // the registers hold it
    if (shift == 0) {
      V half[M::out][M::in];
      for_each_number<M::in>([&]<int I>() ETCH_LAMBDA {
        first_pass(I, [&](int j, const V& y) ETCH_LAMBDA { half[j][I] = y; });
      });
      for_each_number<M::out>([&]<int J>() ETCH_LAMBDA { second_pass(J, half[J]); });
      return;
    }
  }
  alignas(V) float half[(M::out * M::in + 1) * Lanes];
  store_vector(half + M::out * M::in * Lanes, V{});
#pragma GCC unroll 1
  for (Index i = 0; i < M::in; ++i) {
    first_pass(
        i, [&](int j, const V& y) ETCH_LAMBDA { store_vector(half + (j * M::in + i) * Lanes, y); });
  }
#pragma GCC unroll 1
  for (Index j = 0; j < M::out; ++j) {
    V x[M::in];
    for_each_number<M::in>(
        [&]<int I>() ETCH_LAMBDA { load_once(x[I], half + (j * M::in + I) * Lanes + shift); });
    second_pass(j, x);
  }
}

ETCH_INLINE float* channel_of(const Planes& planes, Index channel) {
  const auto number = static_cast<std::size_t>(channel);
  return planes.data + static_cast<Index>(number / line) * planes.block + number % line;
}

/// The last vector of channels may reach back over the one before it.
template <class M, bool Squares>
struct FromCells {
  template <int Bytes>
  ETCH_INLINE static void run(const Transforms::OfTile& given) {
    constexpr Index lanes = Bytes / 4;
    using V = Vector<float, lanes>;
    const auto [tile, planes, squares] = given;
    for (Index c = 0; c < tile.count; c += lanes) {
      const Index start = std::min(c, tile.count - lanes);
      float* const* const cells = tile.cells;
      const Index offset = tile.first + start;
      Cursor<float> to{channel_of(planes, c), planes.plane};
      V total{};  // two take turns, to hide the latency
      V other_total{};
      transform<M, lanes>(
          [&](V& x, Index k) ETCH_LAMBDA {
            load_once(x, cells[k] + offset);
            if constexpr (Squares) {
              const V sum = total + x * x;
              total = other_total;
              other_total = sum;
            }
          },
          [&](Index, const V& y) ETCH_LAMBDA { store_vector(to.next(), y); }, c - start);
      if constexpr (Squares) store_vector(squares + start, total + other_total);
    }
  }
};

template <class M>
struct ToCells {
  template <int Bytes>
  ETCH_INLINE static void run(const Transforms::OfTile& given) {
    constexpr Index lanes = Bytes / 4;
    constexpr Index count = Index{M::out} * M::out;
    using V = Vector<float, lanes>;
    const Cells tile = given.tile;
    const Planes planes = given.planes;
    alignas(V) float ragged[count][lanes];
    float* ragged_cells[count];
    for (Index c = 0; c < tile.count; c += lanes) {
      const bool whole = c + lanes <= tile.count;
      for (Index k = 0; !whole && k < count; ++k) ragged_cells[k] = ragged[k];
      float* const* const cells = whole ? tile.cells : ragged_cells;
      const Index offset = whole ? tile.first + c : 0;
      Cursor<const float> from{channel_of(planes, c), planes.plane};
      transform<M, lanes>([&](V& x, Index) ETCH_LAMBDA { load_once(x, from.next()); },
                          [&](Index k, const V& y)
                              ETCH_LAMBDA { store_vector(cells[k] + offset, y); });
      for (Index k = 0; !whole && k < count; ++k)
        std::copy_n(ragged[k], tile.count - c, tile.cells[k] + tile.first + c);
    }
  }
};

template <class M>
struct FromWeights {
  template <int Bytes>
  ETCH_INLINE static void run(const Transforms::OfWeights& given) {
    using V = Vector<float, Bytes / 4>;
    const Transforms::OfWeights job = given;  // which no store can change
    for (Index at = 0; at < job.count; at += Bytes / 4) {
      Cursor<float> to{job.planes + at, job.stride};
      transform<M, Bytes / 4>([&](V& x, Index k)
                                  ETCH_LAMBDA { load_once(x, job.taps[k] + job.first + at); },
                              [&](Index, const V& y) ETCH_LAMBDA { store_vector(to.next(), y); });
    }
  }
};

template <class M>
struct ToGradient {
  static constexpr Index taps = Index{M::out} * M::out;

  template <int Bytes>
  ETCH_INLINE static void run(const Transforms::ToTaps& given) {
    constexpr Index lanes = Bytes / 4;
    using V = Vector<float, lanes>;
    const Transforms::ToTaps job = given;  // which no store can change
    V by_tap[round_up(taps, lanes)] = {};
    alignas(V) float by_channel[(taps + 1) * lanes];
    for (Index f = 0; f < job.filters; ++f) {
      for (Index c = 0; c < job.channels; c += lanes) {
        Cursor<const float> from{channel_of(job.sums, c) + f * line, job.sums.plane};
        transform<M, lanes>([&](V& x, Index) ETCH_LAMBDA { load_once(x, from.next()); },
                            [&](Index k, const V& y) ETCH_LAMBDA { by_tap[k] = y; });
        interleave<lanes>(by_tap, by_channel);
        float* const to = job.gradient + f * job.stride + c * taps;
        const Index count = std::min(lanes, job.channels - c) * taps;
        for_each_vector<lanes>(count, [&]<int Lanes>(Index k) ETCH_LAMBDA {
          Vector<float, Lanes> sum;
          Vector<float, Lanes> old{};
          load_vector(sum, by_channel + k);
          if (job.accumulates) load_vector(old, to + k);
          store_vector(to + k, sum + old);
        });
      }
    }
  }

  /// What a store writes past a channel's last tap, a later store overwrites.
  template <int Lanes, class V>
  ETCH_INLINE static void interleave(const V* by_tap, float* by_channel) {
    for (Index first = round_up(taps, Lanes) - Lanes; first >= 0; first -= Lanes) {
      V square[Lanes];
      ETCH_UNROLL
      for (int k = 0; k < Lanes; ++k) square[k] = by_tap[first + k];
      transpose_vectors(square);
      ETCH_UNROLL
      for (int k = 0; k < Lanes; ++k) store_vector(by_channel + k * taps + first, square[k]);
    }
  }
};

}  // namespace

Transforms Transforms::of(int scheme) {
  return with_scheme(scheme, []<int N>() {
    using Inputs = Apply<N, &Scheme::inputs>;
    Transforms all{clones<FromCells<Inputs, false>, OfTile>.active(),
                   clones<ToCells<Apply<N, &Scheme::sums, true>>, OfTile>.active(),
                   clones<FromWeights<Apply<N, &Scheme::weights>>, OfWeights>.active()};
    if constexpr (N < forward_schemes) {
      all.from_inputs_with_squares = clones<FromCells<Inputs, true>, OfTile>.active();
      all.from_outputs_with_squares =
          clones<FromCells<Apply<N, &Scheme::sums>, true>, OfTile>.active();
      all.to_taps = clones<ToGradient<Apply<N, &Scheme::weights, true>>, ToTaps>.active();
    }
    return all;
  });
}

}  // namespace etch::detail::host::winograd
