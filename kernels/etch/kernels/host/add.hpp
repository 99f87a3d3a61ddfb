#pragma once

#include <etch/kernels/host/vectors.hpp>

namespace etch::detail::host {

template <class T>
struct Addition {
  T* totals;
  const T* terms;
  Index count;

  template <int Bytes>
  ETCH_INLINE static void run(const Addition& given) {
    const Addition job = given;  // which no store can change
    for_each_vector<Bytes / sizeof(T)>(job.count, [&]<int Lanes>(Index k) ETCH_LAMBDA {
      Vector<T, Lanes> total;
      Vector<T, Lanes> term;
      load_vector(total, job.totals + k);
      load_vector(term, job.terms + k);
      store_vector(job.totals + k, total + term);
    });
  }
};

/// Adds each term to its total.
template <class T>
void add_to(T* totals, const T* terms, Index count) {
  clones<Addition<T>, Addition<T>>.active()({totals, terms, count});
}

}  // namespace etch::detail::host
