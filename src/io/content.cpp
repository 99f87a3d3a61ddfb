#include "content.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <system_error>

namespace etch::detail {
namespace {

constexpr std::size_t max_stream_bytes = std::size_t{2} << 30;

[[noreturn]] void refuse_with_errno() { throw Refusal(std::generic_category().message(errno)); }

struct Descriptor {
  int number;
  ~Descriptor() {
    if (number >= 0) close(number);
  }
};

std::vector<std::byte> read_to_end(int descriptor) {
  constexpr std::size_t step = 1 << 16;
  std::vector<std::byte> bytes;
  for (;;) {
    const std::size_t size = bytes.size();
    if (size >= max_stream_bytes)
      throw Refusal("it is no regular file, and passes the limit of 2 GiB");
    bytes.resize(size + step);
    const ssize_t got = read(descriptor, &bytes[size], step);
    if (got < 0 && errno != EINTR) refuse_with_errno();
    bytes.resize(size + static_cast<std::size_t>(std::max<ssize_t>(got, 0)));
    if (got == 0) return bytes;
  }
}

}  // namespace

void refuse_truncated(const std::string& how) { throw Refusal("the file is truncated: " + how); }
void refuse_damaged(const std::string& how) { throw Refusal("the file is damaged: " + how); }

Content::Content(const Source& source) : bytes_(source.bytes) {
  if (source.in_memory) return;
  const Descriptor file{open(source.path.c_str(), O_RDONLY | O_CLOEXEC)};
  struct stat status = {};
  if (file.number < 0 || fstat(file.number, &status) != 0) refuse_with_errno();
  if (S_ISCHR(status.st_mode)) throw Refusal("it is a device, not a file");
  const auto size = static_cast<std::size_t>(status.st_size);
  void* mapping = S_ISREG(status.st_mode)
                      ? mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.number, 0)
                      : MAP_FAILED;
  if (mapping == MAP_FAILED) {
    bytes_ = copy_ = read_to_end(file.number);
  } else {
    mapping_ = mapping;
    bytes_ = {static_cast<const std::byte*>(mapping), size};
  }
}

Content::~Content() {
  if (mapping_ != nullptr) munmap(mapping_, bytes_.size());
}

std::uint64_t read_number(Bytes bytes, std::size_t at, std::size_t size, bool big_endian) {
  std::uint64_t number = 0;
  for (std::size_t k = 0; k < size; ++k) {
    number =
        number << 8U | std::to_integer<std::uint64_t>(bytes[at + (big_endian ? k : size - 1 - k)]);
  }
  return number;
}

std::string quote(std::string_view text) {
  constexpr std::size_t longest = 200;
  std::string shown(text.substr(0, longest));
  for (char& c : shown) c = static_cast<unsigned char>(c) < ' ' || c == '\x7f' ? '?' : c;
  return '"' + shown + (text.size() > longest ? "...\"" : "\"");
}

void refuse_as_other(Bytes bytes, const char* wanted) {
  const std::string_view text = as_text(bytes).substr(0, 4096);
  const std::size_t blanks = text.find_first_not_of(" \t\r\n\xef\xbb\xbf");
  const std::string_view words = text.substr(std::min(blanks, text.size()));
  if (text.empty()) throw Refusal("the file is empty");
  if (words.starts_with("version https://git-lfs"))
    throw Refusal("it is a Git LFS pointer, not the data; run git lfs pull");
  if (text.size() < 9 &&
      text.find_first_of(std::string_view("\0\x93\x89\xff\x1f", 5)) != std::string_view::npos) {
    refuse_truncated("it ends within its header");
  }
  if (words.starts_with('<'))
    throw Refusal("it is a web page (HTML), not the data; download it again");
  if (text.size() > 1 && text[0] == '\x80' && text[1] >= 2 && text[1] <= 5)
    throw Refusal(pickle_advice);
  throw Refusal(std::string("it is not ") + wanted + " file");
}

}  // namespace etch::detail
