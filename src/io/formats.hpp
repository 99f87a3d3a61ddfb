// What the formats of arrays have in common. A parser checks every size against its bytes, and
// allocates nothing for the elements.
#pragma once

#include <functional>
#include <memory>

#include "content.hpp"

namespace etch::detail {

/// An element type as NumPy spells it: f, i, u or b, and a size. The kind B is bfloat, and Q and
/// q are quantised to 8 and 4 bits.
struct StoredType {
  char kind = 0;  // 0 if etch has no such type
  int size = 0;

  bool operator==(const StoredType&) const = default;
};

StoredType stored_type(DType type);

/// Reads on from where it left off, and gives the count, which falls short only at the end.
using Reader = std::function<std::size_t(std::span<std::byte> to)>;

/// An array in a file. It refers to the file's `Content`.
struct Stored {
  std::string key = {};  // empty in a format of one array
  StoredType type = {};
  std::vector<Index> shape = {};
  bool big_endian = false;
  bool column_major = false;
  std::function<Reader()> open = {};  // for the elements as they are stored
  std::string flaw = {};              // why it cannot be loaded, if it is asked for
  /// A quantised matrix is these two arrays, and has no `open` of its own.
  std::shared_ptr<const Stored> integers = {};
  std::shared_ptr<const Stored> scales = {};

  /// Refuses a shape past the limit.
  [[nodiscard]] std::size_t bytes() const;

  /// Has `open` read these `count` bytes, which must be just the elements.
  void set_elements(const Content& content, std::size_t at, std::size_t count);
};

/// Refuses unless as many bytes follow a header as it promises.
void check_length(std::uint64_t promised, std::uint64_t found);

/// Whether every value of the one type is a value of the other, or else is a real that may be
/// rounded: to 16 bits, or by quantising.
bool loads_as(StoredType from, DType to);

/// Writes an array's elements in row-major order, as a type that they load as.
void decode(const Stored& stored, DType type, std::byte* to);

using Sink = std::function<void(Bytes)>;

std::vector<Index> extents_of(const NamedTensor& tensor);
Bytes elements_of(const NamedTensor& tensor);

bool is_safetensors(Bytes start);
std::vector<Stored> parse_safetensors(const Content& content);
void write_safetensors(const NamedTensors& tensors, const Sink& sink);

inline constexpr std::string_view npy_magic = "\x93NUMPY";
inline constexpr std::size_t max_npy_header = 65'535 + 12;
/// Reads the header at the start of an npy file, and gives its length.
std::size_t parse_npy_header(Bytes start, Stored& stored);
std::string npy_header(const NamedTensor& tensor);

std::vector<Stored> parse_npz(const Content& content);
void write_npz(const NamedTensors& tensors, const Sink& sink);

/// Plain or gzip.
bool may_be_idx(Bytes start);
Stored parse_idx(const Content& content);

/// In whichever format the content has.
std::vector<Stored> parse_arrays(const Content& content);

}  // namespace etch::detail
