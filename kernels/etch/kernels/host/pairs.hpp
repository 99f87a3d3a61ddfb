// Operands for the dot products of bfloat16s, in which each float's place holds two steps of depth.
#pragma once

#include <etch/kernels/host/copy.hpp>

namespace etch::detail::host {

struct Pairs {
  const float* data;
  Index run;   // these two are strides: between the runs,
  Index step;  // and between the pairs of one
};

/// `count` runs of `depth` bfloat16s: where they lie if they are pairs already, or else in
/// `buffer`. That has room for 32 more runs. An odd depth ends in a zero.
Pairs as_pairs(float* buffer, const void* from, Strides strides, Index count, Index depth);

}  // namespace etch::detail::host
