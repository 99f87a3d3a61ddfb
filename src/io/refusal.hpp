// Saying why a file cannot be read or written.
#pragma once

#include <etch/detail/files.hpp>
#include <new>

namespace etch::detail {

/// What a parser throws: the cause alone. `naming` adds the op and the file.
struct Refusal : std::runtime_error {
  using std::runtime_error::runtime_error;
};

[[noreturn]] void refuse_truncated(const std::string& how);
[[noreturn]] void refuse_damaged(const std::string& how);
[[noreturn]] void refuse_with_errno();

/// Says what a file that begins with `start` is, since it is not what is `wanted`.
[[noreturn]] void refuse_as_other(std::string_view start, const char* wanted);

/// A file's text within a message: quoted, cut short, and without control characters.
std::string quote(std::string_view text);

inline constexpr const char* pickle_advice =
    "it is a Python pickle, which etch does not run; convert it in Python, as with "
    "safetensors.torch.save_file(torch.load(path), new_path) or numpy.savez(new_path, **arrays)";

/// Calls `work`, and turns its refusal or a lack of memory into an `Error` about `subject`.
template <class Work>
auto naming(const std::string& subject, const Work& work) {
  try {
    return work();
  } catch (const Refusal& refusal) {
    throw Error(subject + ": " + refusal.what());
  } catch (const std::bad_alloc&) {
    throw Error(subject + ": out of memory");
  }
}

template <class Work>
auto naming(const char* op, const Source& source, const Work& work) {
  return naming(op + (source.in_memory ? " from memory" : " \"" + source.path + '"'), work);
}

}  // namespace etch::detail
