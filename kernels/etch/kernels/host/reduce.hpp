// Folds tiles into accumulators. Reals accumulate in double and integers in int64, so the error of
// a float sum is that of one tile, however many tiles there are.
#pragma once

#include <etch/kernels/config.hpp>
#include <etch/kernels/dtype.hpp>
#include <etch/kernels/reducer.hpp>

namespace etch::detail::host {

union Accumulator {
  double real;
  std::int64_t integer;
};

/// Which of a tile's axes has one accumulator per position. With neither, there is one in all.
enum class Kept : std::uint8_t { neither, rows, columns };

struct Fold {
  const void* values;  // rows are contiguous
  Index rows;
  Index columns;
  Index row_stride;
  Kept kept;
  Accumulator* accumulators;
  Index margin = 0;  // elements before each row that may be read
};

/// One reducer on one element type.
struct Reduction {
  void (*clear)(void* values, Index count);  // to the value that changes no result
  void (*start)(Accumulator* accumulators, Index count);
  void (*fold)(const Fold& tile);
  void (*merge)(Accumulator* accumulators, const Accumulator* others, Index count);
  void (*finish)(void* to, Index stride, const Accumulator* accumulators, Index count);
};

Reduction reduction(Reducer reducer, DType type);

}  // namespace etch::detail::host
