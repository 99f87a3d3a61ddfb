// A call of attention as its kernels take it.
#pragma once

#include <algorithm>
#include <etch/kernels/cuda/attention.hpp>
#include <etch/kernels/cuda/chunk.cuh>
#include <etch/kernels/cuda/divisor.hpp>

namespace etch::detail::cuda {

/// It finds a head's matrices with no division instruction.
struct DeviceAttention : AttentionCall {
  Divisor head_sizes[max_rank];
  Divisor group_size;
  Divisor blocks_per_head;
  float float_scale;
  std::byte* scratch;
  unsigned* arrivals;

  DeviceAttention(const AttentionRun& run, Index blocks)
      : AttentionCall(run.call),
        group_size(group),
        blocks_per_head(blocks),
        float_scale(static_cast<float>(scale)),
        scratch(run.scratch),
        arrivals(run.arrivals) {
    if (std::max({heads(), queries, keys, depth, width}) >= position_limit / 2)
      fail("attention", "it has 2^30 heads, queries, keys or features, or more");
    for (int axis = 0; axis <= head_axis; ++axis) head_sizes[axis] = Divisor(sizes[axis]);
  }

  template <class T>
  [[nodiscard]] ETCH_DEVICE T scale_as() const {
    return std::is_same_v<T, float> ? float_scale : static_cast<T>(scale);
  }

  [[nodiscard]] constexpr HeadMatrix of(const HeadArray& array, Index head) const {
    if (array.data == nullptr) return {};
    auto rest = static_cast<unsigned>(head);
    unsigned own = head_sizes[head_axis].split(rest);
    if (array.has_key_heads) group_size.split(own);
    Index offset = own * array.strides[head_axis];
#pragma unroll 1
    for (int axis = head_axis - 1; axis >= 0; --axis)
      offset += head_sizes[axis].split(rest) * array.strides[axis];
    return {array.data + offset * array.element_bytes, array.type, array.strides[head_axis + 1],
            array.strides[head_axis + 2]};
  }
};

/// Whether each row of an array is made of contiguous, aligned runs of `run` elements.
inline bool has_whole_runs(const AttentionCall& call, const HeadArray& array, Index columns,
                           int run) {
  const Index* column_stride = array.strides + call.head_axis + 2;
  return *column_stride == 1 && columns > 0 && columns % run == 0 &&
         is_aligned(array.data, run * array.element_bytes) &&
         std::all_of(array.strides, column_stride,
                     [run](Index stride) { return stride % run == 0; });
}

/// Any type and strides, one element at a time.
template <class T>
__device__ __noinline__ Chunk<T, 4> gather_four(HeadMatrix from, int row, int column, int columns) {
  Chunk<T, 4> four{};
#pragma unroll
  for (int j = 0; j < 4; ++j) {
    if (column + j >= columns) break;
    four.at[j] = from.type == DType::bf16  ? T{from.at<bfloat16>(row, column + j)}
                 : from.type == DType::f16 ? T{from.at<float16>(row, column + j)}
                                           : from.at<T>(row, column + j);
  }
  return four;
}

/// One head's matrix, from which threads read four neighbours at a time.
template <class T>
struct RowReader {
  HeadMatrix matrix;
  int rows;
  int columns;
  bool is_whole = matrix.column == 1 && (matrix.row | columns) % 4 == 0 &&
                  reinterpret_cast<std::uintptr_t>(matrix.data) % 16 == 0;

  /// Outside the matrix they are zeros.
  [[nodiscard]] ETCH_DEVICE Chunk<T, 4> four(int row, int column) const {
    if (row >= rows || column >= columns) return {};
    if (!is_whole) return gather_four<T>(matrix, row, column, columns);
    if constexpr (std::is_same_v<T, float>) {
      if (matrix.type == DType::bf16) return whole<bfloat16>(row, column);
      if (matrix.type == DType::f16) return whole<float16>(row, column);
    }
    return whole<T>(row, column);
  }

 private:
  template <class Stored>
  [[nodiscard]] ETCH_DEVICE Chunk<T, 4> whole(int row, int column) const {
    return converted<T>(load_whole<Stored, 4>(&matrix.at<Stored>(row) + column));
  }
};

}  // namespace etch::detail::cuda
