// The geometry that each kind of step gives its kernel, on any back end.
#pragma once

#include <etch/kernels/loop_shape.hpp>
#include <etch/kernels/matmul_shape.hpp>

#include "program.hpp"

namespace etch::detail {

/// What is known once a call's sizes are.
struct Geometry {
  const Program& program;
  const Bindings& bindings;
  const std::vector<View>& views;  // of each array
  int threads;

  [[nodiscard]] View sizes(dsl::NodeId node) const {
    return sizes_view(program.shape(node), bindings);
  }
};

[[noreturn]] void throw_too_short(const char* op, const Bindings& bindings);

/// A node's window, with the sizes of the image that it slides over and of the one that it makes.
Window node_window(const Geometry& geometry, dsl::NodeId id);

/// The same for a step. It throws if a pool's window is too large.
Window window_of(const Geometry& geometry, const Work& work);

MatmulShape matmul_shape_of(const Geometry& geometry, const Work& work);

/// The operand and the result are dense in one order, whichever that is.
MappedLines mapped_lines_of(const Geometry& geometry, const Work& work);

/// The operand of an argmax or a cumulative sum.
AxisShape lines_of(const Geometry& geometry, const Work& work);

/// Of a gather, a row lookup, or the transpose of either.
Lookup lookup_of(const Geometry& geometry, const Work& work);

Index output_count_of(const Geometry& geometry, const Work& work);

struct IndexCheck {
  Index count;
  Index limit;
  dsl::IndexRole role;
};

IndexCheck index_check_of(const Geometry& geometry, const Work& work);

[[noreturn]] void throw_bad_index(Index index, Index limit, dsl::IndexRole role);

/// A fused group or a copy. As the epilogue of `product`, its space is that product's matrix.
LoopShape loop_shape_of(const Geometry& geometry, const Work& work,
                        std::optional<ArrayId> product = std::nullopt);

/// A concatenation or a padding: zeros, and then a copy of each input to its stripe of the output.
struct Stripes {
  struct Part {
    LoopShape copy;
    Index offset = 0;  // in bytes
  };

  Index zeroed_bytes = 0;
  Part parts[2];
};

Stripes stripes_of(const Geometry& geometry, const Work& work);

}  // namespace etch::detail
