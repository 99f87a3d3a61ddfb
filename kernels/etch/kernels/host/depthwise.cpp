#include <algorithm>
#include <etch/kernels/host/depthwise.hpp>
#include <etch/kernels/host/vectors.hpp>

namespace etch::detail::host {
namespace {

/// The sums that are kept at once, to hide the latency of adding.
constexpr int chains = 8;

/// Adds the products of `factor` and, in each group of lanes of `value`, the lane `Member`.
template <int Group, int Member, class V, int... I>
ETCH_INLINE void add_product(V& sum, const V& value, const V& factor,
                             std::integer_sequence<int, I...> /*lanes*/) {
  if constexpr (Group == 1) {
    sum += value * factor;
  } else {
    sum += __builtin_shufflevector(value, value, (I / Group * Group + Member)...) * factor;
  }
}

template <int Group, class F>
ETCH_INLINE void for_each_member(const F& f) {
  [&]<int... M>(std::integer_sequence<int, M...>)
      ETCH_LAMBDA { (f.template operator()<M>(), ...); }(std::make_integer_sequence<int, Group>{});
}

template <class T, int Group>
struct Forward {
  Depthwise<T> shape;
  const T* weights;
  Index stride;
  T* output;
  const Index* rows;

  template <int Bytes>
  ETCH_INLINE static void run(const Forward& given) {
    const Forward job = given;  // which no store can change
    const Depthwise<T>& s = job.shape;
    for (Index first = 0; first < s.position_count; first += chains) {
      const T* corners[chains];
      T* results[chains];
      ETCH_UNROLL
      for (int k = 0; k < chains; ++k) {  // past the end, it repeats the last
        const Index p = std::min(first + k, s.position_count - 1);
        corners[k] = s.input + s.positions[p];
        results[k] = job.output + job.rows[p];
      }
      for_each_vector<Bytes / sizeof(T), Group>(s.channels, [&]<int Lanes>(Index c) ETCH_LAMBDA {
        Vector<T, Lanes> sums[chains] = {};
        for (Index t = 0; t < s.tap_count; ++t) {
          const Index at = s.taps[t] + c;
          for_each_member<Group>([&]<int Member>() ETCH_LAMBDA {
            Vector<T, Lanes> weight;
            load_vector(weight, job.weights + (t * Group + Member) * job.stride + c);
            ETCH_UNROLL
            for (int k = 0; k < chains; ++k) {
              Vector<T, Lanes> value;
              load_vector(value, corners[k] + at);
              add_product<Group, Member>(sums[k], value, weight,
                                         std::make_integer_sequence<int, Lanes>{});
            }
          });
        }
        ETCH_UNROLL
        for (int k = 0; k < chains; ++k) store_vector(results[k] + c, sums[k]);
      });
    }
  }
};

template <class T, int Group>
struct Gradient {
  static constexpr int taps = 9;  // at a time
  static constexpr Index positions = 32;

  Depthwise<T> shape;
  const T* output_gradient;
  Index stride;
  T* sums;

  template <int Bytes>
  ETCH_INLINE static void run(const Gradient& given) {
    const Gradient job = given;
    const Depthwise<T>& s = job.shape;
    for (Index first = 0; first < s.position_count; first += positions) {
      const Index end = std::min(first + positions, s.position_count);
      for (Index tap = 0; tap < s.tap_count; tap += taps) {
        for_each_vector<Bytes / sizeof(T), Group>(s.channels, [&]<int Lanes>(Index c) ETCH_LAMBDA {
          for_each_member<Group>([&]<int Member>() ETCH_LAMBDA {
            job.template add<Lanes, Member>(first, end, tap, c);
          });
        });
      }
    }
  }

  template <int Lanes, int Member>
  ETCH_INLINE void add(Index first, Index end, Index tap, Index c) const {
    using V = Vector<T, Lanes>;
    const T* corners[taps];
    V totals[taps] = {};
    ETCH_UNROLL
    for (int k = 0; k < taps; ++k)
      corners[k] = shape.input + shape.taps[std::min(tap + k, shape.tap_count - 1)] + c;
    for (Index p = first; p < end; ++p) {
      V gradient;
      load_vector(gradient, output_gradient + p * stride + c);
      const Index at = shape.positions[p];
      ETCH_UNROLL
      for (int k = 0; k < taps; ++k) {
        V value;
        load_vector(value, corners[k] + at);
        add_product<Group, Member>(totals[k], value, gradient,
                                   std::make_integer_sequence<int, Lanes>{});
      }
    }
    ETCH_UNROLL
    for (int k = 0; k < taps; ++k) {
      if (tap + k >= shape.tap_count) continue;
      T* place = sums + (Member * shape.tap_count + tap + k) * shape.channels + c;
      V old;
      load_vector(old, place);
      old += totals[k];
      store_vector(place, old);
    }
  }
};

template <template <class, int> class Kernel, class T, class... Rest>
void launch(const Depthwise<T>& shape, Rest... rest) {
  const auto as = [&]<class K>(K*) { clones<K, K>.active()({shape, rest...}); };
  if (shape.group == 1) as(static_cast<Kernel<T, 1>*>(nullptr));
  if (shape.group == 2) as(static_cast<Kernel<T, 2>*>(nullptr));
  if (shape.group == 4) as(static_cast<Kernel<T, 4>*>(nullptr));
}

}  // namespace

template <class T>
void Depthwise<T>::convolve(const T* weights, Index stride, T* output, const Index* rows) const {
  launch<Forward>(*this, weights, stride, output, rows);
}

template <class T>
void Depthwise<T>::add_weight_gradient(const T* output_gradient, Index stride, T* sums) const {
  launch<Gradient>(*this, output_gradient, stride, sums);
}

template struct Depthwise<float>;
template struct Depthwise<double>;

}  // namespace etch::detail::host
