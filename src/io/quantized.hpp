// A quantised matrix in a file. It is three plain arrays, so that any reader can open it, and so
// that its layout in memory may change. After the tensor's own name, they are:
//
//   ":q8"       int8 [rows, columns]; or else
//   ":q4"       uint8 [rows, (columns + 1) / 2]: two integers plus 8, the first in the low bits
//   ":scales"   bfloat16 [rows, (columns + 31) / 32]
//   ":columns"  an int64
#pragma once

#include <deque>

#include "formats.hpp"

namespace etch::detail {

/// Replaces each such set of arrays by one.
void join_quantized_parts(std::vector<Stored>& arrays);

/// `decode` for one of those.
void decode_quantized(const Stored& stored, DType type, std::byte* to);

/// `decode` for a real matrix and a quantised type.
void decode_and_quantize(const Stored& stored, DType type, std::byte* to);

/// Some tensors, with the three arrays in place of each that is quantised.
class PlainTensors {
 public:
  explicit PlainTensors(const NamedTensors& given);

  NamedTensors tensors;

  /// Puts floats in place of each tensor of bfloat16, which NumPy lacks.
  void widen_bfloat16();

 private:
  struct Part {
    Handle handle;
    TensorInfo info;
  };

  void add_parts(const NamedTensor& tensor);
  template <class T>
  T* add(const std::string& name, const std::vector<Index>& extents);

  std::deque<Part> parts_;
};

}  // namespace etch::detail
