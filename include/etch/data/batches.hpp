// One pass over a data set that is in memory, in batches.
#pragma once

#include <etch/detail/rows.hpp>

namespace etch::data {

/// A range of tuples, with a batch of each tensor. The last batch may be short.
template <Expression... Xs>
class Batches {
 public:
  using Batch = std::tuple<detail::BatchOf<Xs>...>;

  class Iterator {
   public:
    using value_type = Batch;
    using difference_type = std::int64_t;

    Batch operator*() const { return (*all_)[number_]; }
    Iterator& operator++() {
      ++number_;
      return *this;
    }
    Iterator operator++(int) { return {all_, number_++}; }
    bool operator==(const Iterator&) const = default;

    Iterator() = default;

   private:
    friend Batches;
    Iterator(const Batches* all, std::int64_t number) : all_(all), number_(number) {}

    const Batches* all_ = nullptr;
    std::int64_t number_ = 0;
  };

  /// The samples lie along each tensor's first axis. They come in order.
  explicit Batches(std::int64_t batch_size, const Xs&... tensors)
      : tensors_(tensors...),
        order_(detail::sample_order({tensors.extent(0)...}, batch_size, nullptr)),
        step_(batch_size) {}

  /// The same in a random order, which takes one draw and is the same on every machine.
  Batches(std::int64_t batch_size, Rng& rng, const Xs&... tensors)
      : tensors_(tensors...),
        order_(detail::sample_order({tensors.extent(0)...}, batch_size, &rng)),
        step_(batch_size) {}

  /// The number of batches.
  [[nodiscard]] std::int64_t size() const {
    return order_.empty() ? 0 : (std::ssize(order_) - 1) / step_ + 1;
  }

  /// Throws if there is no such batch.
  Batch operator[](std::int64_t number) const {
    if (number < 0 || number >= size()) {
      throw Error("Batches: there is no batch " + std::to_string(number) + " among " +
                  std::to_string(size()));
    }
    const std::span rest = std::span(order_).subspan(static_cast<std::size_t>(number * step_));
    const std::span rows =
        std::ssize(rest) > step_ ? rest.first(static_cast<std::size_t>(step_)) : rest;
    return std::apply([&](const Xs&... x) { return Batch{detail::take_rows(x, rows)...}; },
                      tensors_);
  }

  [[nodiscard]] Iterator begin() const { return {this, 0}; }
  [[nodiscard]] Iterator end() const { return {this, size()}; }

 private:
  std::tuple<Xs...> tensors_;
  std::vector<detail::Index> order_;
  std::int64_t step_;
};

template <Expression... Xs>
Batches(std::int64_t, const Xs&...) -> Batches<detail::TensorOf<Xs>...>;
template <Expression... Xs>
Batches(std::int64_t, Rng&, const Xs&...) -> Batches<detail::TensorOf<Xs>...>;

}  // namespace etch::data
