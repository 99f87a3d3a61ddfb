#include <etch/kernels/host/product.hpp>
#include <etch/kernels/host/winograd_accuracy.hpp>
#include <etch/kernels/host/winograd_gradient.hpp>

namespace etch::detail::host::winograd {
namespace {

/// The tiles of one product, and how many such products are added before they are transformed back.
/// winograd_gradient_accuracy.cpp allows for these.
constexpr Index tiles_per_product = 32;
constexpr Index products_per_sum = 8;

// These keep a thread's blocks in the second-level cache.
constexpr Index most_sums = Index{36} * 64 * 64;
constexpr Index most_inputs = Index{36} * 64 * 32;

const PlaneTerms& terms_of(const Window& window) {
  return PlaneTerms::of(scheme_for(window, Direction::forward).value_or(0));
}

}  // namespace

Index GradientSums::most_channels(const Window& window) {
  return std::min(round_up(window.channels, line), widest_panel);
}

Index GradientSums::most_filters(const Window& window) {
  return std::max(most_sums / terms_of(window).weights / most_channels(window) / line, Index{1}) *
         line;
}

GradientSums::GradientSums(Scratch& scratch, const Window& window)
    : tiles_(window, Direction::forward),
      terms_(terms_of(window)),
      transforms_(Transforms::of(tiles_.number)),
      most_tiles_(
          std::clamp(most_inputs / terms_.inputs / most_channels(window), line, tiles_per_product)),
      inputs_(take_planes(scratch, terms_.inputs, most_tiles_, most_channels(window))),
      outputs_(take_planes(scratch, terms_.sums, most_tiles_, line)),
      sums_(take_planes(scratch, terms_.weights, line, most_channels(window),
                        most_filters(window) / line)),
      zeros_(scratch.take<float>(std::max(window.channels, window.filters))),
      output_cells_(scratch.take<float*>(most_tiles_ * tiles_.outputs() + spare_cells)),
      input_norms_(scratch.take<float>(most_tiles_)),
      squares_(scratch.take<float>(std::max(2 * most_tiles_ * line, line + widest_panel))) {}

void GradientSums::transform_inputs(const GradientTask<float>& task, Index first, Index count) {
  Corner corner = tiles_.corner(first);
  for (Index k = 0; k < count; ++k, tiles_.advance(corner)) {
    float* cells[most_listed_cells];
    tiles_.list_inputs(corner, task.input, zeros_, cells);
    tiles_.list_outputs(corner, task.output_gradient, zeros_, output_cells_ + k * tiles_.outputs());
    transforms_.from_inputs_with_squares(
        {{cells, task.channels.first, task.channels.count}, inputs_.from(k), squares_ + line});
    add_probes({cells, std::min(task.channels.first, tiles_.channels - line),
                output_cells_ + k * tiles_.outputs(),
                std::min(task.filters.first, tiles_.filters - line), tiles_.scheme},
               task.probes);
    input_norms_[k] = largest_norm(squares_ + line, task.channels.count);
  }
}

void GradientSums::transform_outputs(const GradientTask<float>& task, Index count, Index filter,
                                     Index filters) {
  for (Index k = 0; k < count; ++k) {
    const Cells cells{output_cells_ + k * tiles_.outputs(), task.filters.first + filter, filters};
    transforms_.from_outputs_with_squares({cells, outputs_.from(k), squares_ + (2 * k + 1) * line});
  }
  add_error_scales({input_norms_, count, squares_ + line, 2 * line, filters},
                   task.error_scales + filter);
}

/// Adds one of `shares` of the rows that some tiles lie on, with the task's channels or filters.
void GradientSums::look_at_share(const GradientTask<float>& task, Index first, Index count,
                                 Index share, Index shares) {
  const auto add = [&](const float* image, Tiles::Pixels pixels, Index width, ChannelRange range) {
    const Index begin = pixels.first + pixels.count * share / shares;
    const Index end = pixels.first + pixels.count * (share + 1) / shares;
    ahead_.add_rows(image + begin * width + range.first, end - begin, width, range.count);
  };
  add(task.input, tiles_.input_pixels(first, count), tiles_.channels, task.channels);
  add(task.output_gradient, tiles_.output_pixels(first, count), tiles_.filters, task.filters);
}

void GradientSums::run(const GradientTask<float>& task) {
  const Index begin = tiles_.count() * task.part / task.parts;
  const Index end = tiles_.count() * (task.part + 1) / task.parts;
  const Index channels = task.channels.count;
  const Index taps = Index{tiles_.scheme.taps()} * tiles_.scheme.taps();
  for (Index f = 0; begin == end && f < task.filters.count; ++f)
    std::fill_n(task.sums + f * task.stride, channels * taps, 0.0F);
  std::fill_n(zeros_, std::max(tiles_.channels, tiles_.filters), 0.0F);
  const Index step = even_block(end - begin, most_tiles_);
  // Several terms may add to one sum.
  const Index per_sum = terms_.count == terms_.weights ? products_per_sum : products_per_sum / 4;
  for (Index first = begin, number = 0; first < end; first += step, ++number) {
    const Index count = std::min(step, end - first);
    transform_inputs(task, first, count);
    GradientProducts products{
        &terms_, count, channels, line, inputs_, outputs_, sums_, number % per_sum > 0, &ahead_};
    const Index next = std::min(step, end - first - count);
    const bool ends_sum = next == 0 || (number + 1) % per_sum == 0;
    const Index lines = ceil_div(task.filters.count, line);
    for (Index f = 0; f < task.filters.count; f += line) {
      products.filters = std::min(line, task.filters.count - f);
      transform_outputs(task, count, f, products.filters);
      ahead_.clear();
      look_at_share(task, first + count, next, f / line, lines);
      if (ends_sum)
        ahead_.add_rows(task.sums + f * task.stride, products.filters, task.stride,
                        channels * taps);
      ahead_.spread_over(products.turns());
      products.run();
      if (ends_sum) {
        transforms_.to_taps({products.sums, products.filters, channels, task.sums + f * task.stride,
                             task.stride, number >= per_sum});
      }
      if (step < end - begin) products.sums.data += sums_.size(channels);
    }
  }
}

}  // namespace etch::detail::host::winograd
