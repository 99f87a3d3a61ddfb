// A table is an array of terms. It begins with the first term of each written cell, so that
// neighbouring threads read neighbours. Each term says where the next one is.
#include <etch/kernels/cuda/bundles.cuh>
#include <etch/kernels/cuda/for_each.cuh>
#include <etch/kernels/cuda/map_axis.hpp>
#include <span>

namespace etch::detail::cuda {

template <class T>
struct alignas(16) Term {
  T weight = 0;
  int cell = -1;  // none, if this is the first term of an empty sum
  int next = 0;   // none
};

Index read_cells(const MappedLines& lines) {
  return lines.transposed ? lines.map.axis.output : lines.map.axis.input;
}
Index written_cells(const MappedLines& lines) {
  return lines.transposed ? lines.map.axis.input : lines.map.axis.output;
}

template <class T>
std::vector<std::byte> MapAxis<T>::table_of(const MappedLines& lines) {
  const auto narrow = [](Index number) {
    if (number >= position_limit) fail("a pool, padding or resampling", "the axis is too long");
    return static_cast<int>(number);
  };
  std::vector<std::vector<Term<T>>> sums(static_cast<std::size_t>(narrow(written_cells(lines))));
  for (Index position = 0; position < lines.map.axis.output; ++position) {
    const Taps taps = lines.map.taps(position);
    for (Index cell = taps.first; cell < taps.first + taps.count; ++cell) {
      const auto weight =
          static_cast<T>(cell == taps.first ? taps.first_weight : taps.other_weight);
      sums[lines.transposed ? cell : position].push_back(
          {weight, narrow(lines.transposed ? position : cell)});
    }
  }
  // The second terms follow the first ones, and so on.
  std::vector<Term<T>> terms;
  std::vector<std::size_t> owners;
  for (std::size_t k = 0; k < sums.size(); ++k) {
    terms.push_back(sums[k].empty() ? Term<T>{} : sums[k][0]);
    owners.push_back(k);
  }
  std::vector<std::size_t> taken(sums.size(), 1);
  for (std::size_t k = 0; k < terms.size(); ++k) {
    const std::size_t owner = owners[k];
    if (taken[owner] >= sums[owner].size()) continue;
    terms[k].next = narrow(std::ssize(terms));
    terms.push_back(sums[owner][taken[owner]++]);
    owners.push_back(owner);
  }
  const auto bytes = std::as_bytes(std::span(terms));
  return {bytes.begin(), bytes.end()};
}

/// The next terms of a sum, from `at`, which becomes 0 at its end. A long sum of floats stays
/// accurate only if it is made of shorter ones.
template <class T>
ETCH_DEVICE Four<T> sum_some(const Term<T>* terms, int& at, const Bundle<const T>& source) {
  Four<T> sums{};
#pragma unroll 1
  for (int left = 256; left > 0; --left) {
    const Term<T> term = load_whole<Term<T>, 1>(terms + at).at[0];
    at = term.next;
    if (term.cell < 0) break;
    const Four<T> own = source.load(term.cell);
#pragma unroll
    for (int j = 0; j < bundle_lines; ++j) sums.at[j] += term.weight * own.at[j];
    if (at == 0) break;
  }
  return sums;
}

template <class T>
void MapAxis<T>::run(const Context& context, const MappedLines& lines, const std::byte* table,
                     const T* from, T* to) {
  const Bundles bundles(lines.outer, lines.inner, {from, to});
  const Index read = read_cells(lines);
  const Index written = written_cells(lines);
  const auto* terms = reinterpret_cast<const Term<T>*>(table);
  for_each_cell(context, {bundles.outer(), written, bundles.inner()},
                [=] __device__(Index outer, Index cell, Index inner) {
                  const Bundle source = bundles.at(from, read, outer, inner);
                  Four<T> sums{};
                  auto at = static_cast<int>(cell);
                  do {
                    const Four<T> part = sum_some(terms, at, source);
#pragma unroll
                    for (int j = 0; j < bundle_lines; ++j) sums.at[j] += part.at[j];
                  } while (at != 0);
                  bundles.at(to, written, outer, inner).store(cell, sums);
                });
}

template struct MapAxis<float>;
template struct MapAxis<double>;

}  // namespace etch::detail::cuda
