// The bytes of a source, and what is wrong with them.
#pragma once

#include <etch/detail/files.hpp>
#include <optional>

namespace etch::detail {

using Bytes = std::span<const std::byte>;

/// What a parser throws: the cause alone. `naming` adds the op and the file.
struct Refusal : std::runtime_error {
  using std::runtime_error::runtime_error;
};

[[noreturn]] void refuse_truncated(const std::string& how);
[[noreturn]] void refuse_damaged(const std::string& how);

/// Calls `work`, and turns its refusal into an `Error`.
template <class Work>
auto naming(const char* op, const Source& source, const Work& work) {
  try {
    return work();
  } catch (const Refusal& refusal) {
    throw Error(op + (source.in_memory ? " from memory: " : " \"" + source.path + "\": ") +
                refusal.what());
  }
}

/// A file is mapped, so that only what is read costs anything. A pipe is read to its end.
class Content {
 public:
  explicit Content(const Source& source);
  Content(const Content&) = delete;
  Content& operator=(const Content&) = delete;
  ~Content();

  [[nodiscard]] Bytes bytes() const { return bytes_; }

 private:
  Bytes bytes_;
  void* mapping_ = nullptr;
  std::vector<std::byte> copy_;
};

inline std::string_view as_text(Bytes bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

/// A number of `size` bytes, which are there.
std::uint64_t read_number(Bytes bytes, std::size_t at, std::size_t size, bool big_endian = false);

/// A file's text within a message: quoted, cut short, and without control characters.
std::string quote(std::string_view text);

inline constexpr const char* pickle_advice =
    "it is a Python pickle, which etch does not run; convert it in Python, as with "
    "safetensors.torch.save_file(torch.load(path), new_path) or numpy.savez(new_path, **arrays)";

/// Says what these bytes are, since they are not what is `wanted`.
[[noreturn]] void refuse_as_other(Bytes bytes, const char* wanted);

/// Deflate cannot shrink anything by more than this.
inline constexpr std::uint64_t max_inflation = 1032;

}  // namespace etch::detail
