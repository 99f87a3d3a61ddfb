#include <etch/kernels/host/winograd.hpp>
#include <etch/kernels/host/winograd_accuracy.hpp>
#include <etch/kernels/host/winograd_tiles.hpp>

namespace etch::detail::host::winograd {
namespace {

// These keep a thread's blocks in the second-level cache.
constexpr Index gradient_tiles = 32;
constexpr Index gradient_channels = 12;

}  // namespace

GradientSums::GradientSums(Scratch& scratch, const Window& window)
    : window_(window),
      zeros_(scratch.take<float>(std::max(window.channels, chunk))),
      inputs_(scratch.take<float>(points * spaced(gradient_tiles * spaced(window.channels)))),
      outputs_(scratch.take<float>(points * spaced(gradient_tiles * chunk))),
      products_(scratch.take<float>(points * spaced(gradient_channels * chunk))),
      squares_(scratch.take<float>(std::max(window.channels, chunk))),
      tables_(scratch.take<Index>(2 * gradient_channels + gradient_tiles)) {}

void GradientSums::add(const float* input, const float* output_gradient, Index filters, Index part,
                       Index parts, float* sums, Index stride, float* error_scales) {
  const Index channels = window_.channels;
  const Index width = std::min(round_up(filters, 16), chunk);
  const Planes inputs{inputs_, spaced(gradient_tiles * spaced(channels))};
  const Planes outputs{outputs_, spaced(gradient_tiles * width)};
  const Planes products{products_, spaced(gradient_channels * width)};
  Index* const input_rows = tables_;
  Index* const product_rows = tables_ + gradient_channels;
  Index* const steps = tables_ + 2 * gradient_channels;
  fill_multiples(input_rows, gradient_channels, 1);
  fill_multiples(product_rows, gradient_channels, width);
  fill_multiples(steps, gradient_tiles, spaced(channels));
  std::fill_n(zeros_, std::max(channels, chunk), 0.0F);

  const Multiplier<float> kernel = multiplier<float>();
  const Tiles tiles(window_);
  const Index all = tiles.bands() * tiles.per_band();
  const Index end = all * (part + 1) / parts;
  const Index step = even_block(end - all * part / parts, gradient_tiles);
  for (Index first = all * part / parts; first < end; first += step) {
    const Index count = std::min(step, end - first);
    Corner corners[gradient_tiles];
    float input_norms[gradient_tiles];
    for (Index k = 0; k < count; ++k) {
      corners[k] = tiles.corner(first + k);
      from_inputs(tiles.inputs(corners[k], input, zeros_).data(), channels,
                  {inputs.data + k * spaced(channels), inputs.stride}, squares_);
      input_norms[k] = largest_norm(squares_, channels);
    }
    const Index turns = points * ceil_div(filters, chunk) * ceil_div(channels, gradient_channels);
    Lookahead ahead[] = {tiles.rows_ahead(input, true, first + count, count, turns),
                         tiles.rows_ahead(output_gradient, false, first + count,
                                          filters == window_.filters ? count : 0, turns)};
    for (Index column = 0; column < filters; column += chunk) {
      const Index columns = std::min(chunk, filters - column);
      for (Index k = 0; k < count; ++k) {
        from_outputs(
            tiles.outputs<const float>(corners[k], output_gradient + column, zeros_).data(),
            columns, {outputs.data + k * width, outputs.stride}, squares_);
        add_error_scales(input_norms[k], squares_, columns, error_scales + column);
      }
      for (Index c = 0; c < channels; c += gradient_channels) {
        const Index rows = std::min(gradient_channels, channels - c);
        for (Index p = 0; p < points; ++p) {
          for (Lookahead& memory : ahead) memory.fetch();
          for (Index j = 0; j < columns; j += kernel.panel) {
            const Panels<float> panel{outputs.data + p * outputs.stride + j, count,
                                      std::min(kernel.panel, columns - j), width};
            kernel.multiply({rows, inputs.data + p * inputs.stride + c, input_rows, steps, panel,
                             products.data + p * products.stride + j, product_rows, false});
          }
        }
        for (Index r = 0; r < rows; ++r) {
          add_to_weights({products.data + r * width, products.stride}, columns,
                         sums + (c + r) * 9 * stride + column, stride);
        }
      }
    }
  }
}

}  // namespace etch::detail::host::winograd
