// Attention and its gradient one row at a time, in plain loops. The fast kernels are tested
// against these. All real arrays have elements of `T`.
#pragma once

#include <etch/kernels/attention.hpp>
#include <vector>

namespace etch::detail {

template <class T>
class AttentionRows {
 public:
  AttentionRows(const AttentionCall& call, Index head)
      : call_(call),
        head_(head),
        filter_(call, head),
        query_(call.of(call.query, head)),
        key_(call.of(call.key, head)),
        value_(call.of(call.value, head)),
        output_(call.of(call.output, head)),
        statistics_(call.of(call.statistics, head)),
        output_gradient_(call.of(call.output_gradient, head)) {}

  /// Writes row `i` of the output and of the statistics.
  void attend(Index i) const {
    T top = std::numeric_limits<T>::lowest();
    T total = 0;
    clear(output_, i, call_.width);
    for (Index j = 0; j < filter_.seen_by(i); ++j) {
      const T own = score(i, j);
      if (own > top) {
        const T shrink = math::exp(top - own);
        total *= shrink;
        multiply(output_, i, call_.width, shrink);
        top = own;
      }
      const T weight = math::exp(own - top);
      total += weight;
      add(output_, i, weight * kept(i, j), value_, j, call_.width);
    }
    statistics_.at<T>(i, 0) = top;
    statistics_.at<T>(i, 1) = total == 0 ? 0 : 1 / total;
    multiply(output_, i, call_.width, statistics_.at<T>(i, 1));
  }

  /// Writes row `i` of the query's gradient. Gives the sum of the output's row times its gradient.
  [[nodiscard]] T differentiate_query(Index i) const {
    const HeadMatrix result = call_.of(call_.query_gradient, head_);
    const T mean = dot(output_, i, output_gradient_, i, call_.width);
    clear(result, i, call_.depth);
    for (Index j = 0; j < filter_.seen_by(i); ++j)
      add(result, i, slope(i, j, weight(i, j), mean), key_, j, call_.depth);
    return mean;
  }

  /// Adds this head's share to row `j` of the key's and the value's gradients. The first head of a
  /// group starts them. `means` has what `differentiate_query` gave for each query.
  void differentiate_key(Index j, const T* means) const {
    const HeadMatrix of_key = call_.of(call_.key_gradient, head_);
    const HeadMatrix of_value = call_.of(call_.value_gradient, head_);
    if (head_ % call_.group == 0) {
      clear(of_key, j, call_.depth);
      clear(of_value, j, call_.width);
    }
    for (Index i = 0; i < call_.queries; ++i) {
      if (j >= filter_.seen_by(i)) continue;
      const T own = weight(i, j);
      add(of_value, j, own * kept(i, j), output_gradient_, i, call_.width);
      add(of_key, j, slope(i, j, own, means[i]), query_, i, call_.depth);
    }
  }

 private:
  static T dot(const HeadMatrix& a, Index i, const HeadMatrix& b, Index j, Index count) {
    T sum = 0;
    for (Index c = 0; c < count; ++c) sum += a.at<T>(i, c) * b.at<T>(j, c);
    return sum;
  }
  static void clear(const HeadMatrix& to, Index i, Index count) {
    for (Index c = 0; c < count; ++c) to.at<T>(i, c) = 0;
  }
  static void multiply(const HeadMatrix& to, Index i, Index count, T factor) {
    for (Index c = 0; c < count; ++c) to.at<T>(i, c) *= factor;
  }
  static void add(const HeadMatrix& to, Index i, T factor, const HeadMatrix& from, Index j,
                  Index count) {
    for (Index c = 0; c < count; ++c) to.at<T>(i, c) += factor * from.at<T>(j, c);
  }

  [[nodiscard]] T score(Index i, Index j) const {
    return filter_.masked(dot(query_, i, key_, j, call_.depth) * static_cast<T>(call_.scale), i, j);
  }
  [[nodiscard]] T weight(Index i, Index j) const {
    return math::exp(score(i, j) - statistics_.at<T>(i, 0)) * statistics_.at<T>(i, 1);
  }

  /// What dropout multiplies a weight by.
  [[nodiscard]] T kept(Index i, Index j) const {
    if (!filter_.drops()) return 1;
    const std::uint32_t bits =
        math::scramble(filter_.dropout_key(i), static_cast<std::uint32_t>(j));
    return bits < filter_.threshold ? 0 : filter_.gain;
  }

  /// The gradient of the product of a query and a key.
  [[nodiscard]] T slope(Index i, Index j, T weight, T mean) const {
    const T of_weight = kept(i, j) * dot(output_gradient_, i, value_, j, call_.width);
    return weight * (of_weight - mean) * static_cast<T>(call_.scale);
  }

  const AttentionCall& call_;
  Index head_;
  HeadFilter<T> filter_;
  HeadMatrix query_;
  HeadMatrix key_;
  HeadMatrix value_;
  HeadMatrix output_;
  HeadMatrix statistics_;
  HeadMatrix output_gradient_;
};

/// A whole call on one thread: the gradient if it has room for one, and otherwise the output.
template <class T>
void attend_row_by_row(const AttentionCall& call) {
  const bool differentiates = call.query_gradient.data != nullptr;
  std::vector<T> means(static_cast<std::size_t>(call.queries));
  for (Index head = 0; head < call.heads(); ++head) {
    const AttentionRows<T> rows(call, head);
    for (Index i = 0; !differentiates && i < call.queries; ++i) rows.attend(i);
    for (Index i = 0; differentiates && i < call.queries; ++i)
      means[static_cast<std::size_t>(i)] = rows.differentiate_query(i);
    for (Index j = 0; differentiates && j < call.keys; ++j) rows.differentiate_key(j, means.data());
  }
}

}  // namespace etch::detail
