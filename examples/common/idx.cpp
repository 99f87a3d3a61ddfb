// The header is two zero bytes, the element type (8 for bytes), the rank, and then each extent as
// four big-endian bytes.
#include "idx.hpp"

#include <zlib.h>

#include <algorithm>
#include <cerrno>
#include <memory>
#include <string_view>
#include <system_error>

namespace {

constexpr std::size_t max_bytes = std::size_t{4} << 30;

class Reader {
 public:
  explicit Reader(const std::string& path)
      : path_(path), file_(gzopen(path.c_str(), "rb"), gzclose) {
    if (!file_) throw file_error(path, std::generic_category().message(errno));
  }

  /// Up to `count` more bytes. Memory grows with what is there, not with what a header claims.
  std::vector<std::uint8_t> read(std::size_t count) {
    std::vector<std::uint8_t> bytes;
    while (bytes.size() < count) {
      const std::size_t have = bytes.size();
      const std::size_t wanted = std::min<std::size_t>(count - have, 1 << 24);
      bytes.resize(have + wanted);
      const int got = gzread(file_.get(), &bytes[have], static_cast<unsigned>(wanted));
      check();
      bytes.resize(have + static_cast<std::size_t>(got));
      if (bytes.size() < have + wanted) break;
    }
    return bytes;
  }

 private:
  void check() const {
    int code = Z_OK;
    gzerror(file_.get(), &code);
    if (code == Z_ERRNO) throw file_error(path_, std::generic_category().message(errno));
    if (code == Z_BUF_ERROR)
      throw file_error(path_, "the file is truncated: its gzip data ends early");
    if (code != Z_OK) throw file_error(path_, "the file is damaged: its gzip data is corrupt");
  }

  std::string path_;
  std::unique_ptr<gzFile_s, int (*)(gzFile)> file_;
};

/// What a file that does not begin like an IDX file is instead.
std::string diagnose(const std::vector<std::uint8_t>& start) {
  const std::string text(start.begin(), start.end());
  const std::size_t first = text.find_first_not_of(" \t\r\n\xef\xbb\xbf");
  if (text.empty()) return "the file is empty";
  if (text.starts_with("version https://git-lfs")) {
    return "it is a Git LFS pointer, not the data; run git lfs pull";
  }
  if (first != std::string::npos && text[first] == '<') {
    return "it is a web page (HTML), not the data; download it again";
  }
  if (text.starts_with("\x1f\x8b")) return "it is compressed twice; unpack it once with gunzip";
  if (text.starts_with("PK\x03\x04")) return "it is a zip archive; unpack it";
  if (text.size() < 4 && text[0] == 0) return "the file is truncated: it ends within its header";
  return "it is not an IDX file";
}

}  // namespace

IdxArray read_idx(const std::string& path) {
  Reader reader(path);
  std::vector<std::uint8_t> magic = reader.read(4);
  if (magic.size() < 4 || magic[0] != 0 || magic[1] != 0 || magic[2] < 8 || magic[2] > 14) {
    const std::vector<std::uint8_t> more = reader.read(64);
    magic.insert(magic.end(), more.begin(), more.end());
    throw file_error(path, diagnose(magic));
  }
  if (magic[2] != 8) throw file_error(path, "its elements are not unsigned bytes");

  IdxArray array;
  std::size_t count = 1;
  for (int axis = 0; axis < magic[3]; ++axis) {
    const std::vector<std::uint8_t> word = reader.read(4);
    if (word.size() < 4) throw file_error(path, "the file is truncated: it ends within its header");
    std::size_t extent = 0;
    for (const std::uint8_t byte : word) extent = extent << 8U | byte;
    array.shape.push_back(extent);
    count *= extent;
    if (count > max_bytes) throw file_error(path, "its header claims more than the limit of 4 GiB");
  }

  array.bytes = reader.read(count + 1);  // so that zlib reaches the end, and checks its sum
  if (array.bytes.size() < count) {
    throw file_error(path, "the file is truncated: its header promises " + std::to_string(count) +
                               " bytes, and " + std::to_string(array.bytes.size()) + " follow");
  }
  if (array.bytes.size() > count) {
    throw file_error(path, "the file is damaged: it holds more than the " + std::to_string(count) +
                               " bytes that its header promises");
  }
  return array;
}
