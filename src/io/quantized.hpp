// A quantised matrix in a file. It is three plain arrays, which docs/files.md describes. So any
// reader can open it, and its layout in memory may change.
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
