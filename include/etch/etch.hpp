// All of etch.
#pragma once

// A compiler's error lists the includes that led to it. So each header with checks comes before
// those that include it, and is reached from here directly.
// clang-format off
#include <etch/tensor.hpp>
#include <etch/detail/expression/make.hpp>
#include <etch/detail/tree/tree.hpp>
#include <etch/detail/trace/call.hpp>
#include <etch/detail/expression/broadcast.hpp>
#include <etch/ops/operators.hpp>
#include <etch/ops/pointwise.hpp>
#include <etch/ops/numbers.hpp>
#include <etch/ops/activations.hpp>
#include <etch/ops/reduce.hpp>
#include <etch/ops/shape.hpp>
#include <etch/ops/arrange.hpp>
#include <etch/ops/extents.hpp>
#include <etch/ops/matmul.hpp>
#include <etch/ops/conv.hpp>
#include <etch/ops/pool.hpp>
#include <etch/ops/image.hpp>
#include <etch/ops/index.hpp>
#include <etch/ops/placed_slices.hpp>
#include <etch/ops/sort.hpp>
#include <etch/ops/loss.hpp>
#include <etch/ops/create.hpp>
#include <etch/ops/norm.hpp>
#include <etch/ops/dropout.hpp>
#include <etch/ops/attention.hpp>
#include <etch/ops/multinomial.hpp>
#include <etch/detail/trace/optimizer.hpp>
#include <etch/transforms.hpp>
#include <etch/custom_jvp.hpp>
#include <etch/detail/tree/rows.hpp>
#include <etch/scan.hpp>
#include <etch/vmap.hpp>
#include <etch/checkpoint.hpp>
#include <etch/autocast.hpp>
#include <etch/nn/cells.hpp>
#include <etch/view.hpp>
#include <etch/jit.hpp>
// clang-format on

#include <etch/data/batches.hpp>
#include <etch/data/image.hpp>
#include <etch/io/checkpoint.hpp>
#include <etch/io/load.hpp>
#include <etch/io/save.hpp>
#include <etch/nn/activations.hpp>
#include <etch/nn/attention.hpp>
#include <etch/nn/cache.hpp>
#include <etch/nn/conv.hpp>
#include <etch/nn/embedding.hpp>
#include <etch/nn/linear.hpp>
#include <etch/nn/loss.hpp>
#include <etch/nn/norm.hpp>
#include <etch/nn/pool.hpp>
#include <etch/nn/recurrent.hpp>
#include <etch/nn/sequential.hpp>
#include <etch/nn/shape.hpp>
#include <etch/optim/adam.hpp>
#include <etch/optim/clip.hpp>
#include <etch/optim/ema.hpp>
#include <etch/optim/schedules.hpp>
#include <etch/optim/sgd.hpp>
#include <etch/random.hpp>
