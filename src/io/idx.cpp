// An IDX file, as of MNIST, is two zero bytes, the element type, the rank, each extent in four
// bytes, and then the elements. All is big-endian.
#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>

#include "formats.hpp"

namespace etch::detail {
namespace {

constexpr std::size_t max_header = 4 + 4 * 255;

bool is_gzip(Bytes bytes) { return as_text(bytes).starts_with("\x1f\x8b"); }

StoredType type_in(Bytes bytes) {
  constexpr StoredType types[] = {{'u', 1}, {'i', 1}, {}, {'i', 2}, {'i', 4}, {'f', 4}, {'f', 8}};
  const std::uint64_t code = bytes.size() < 4 ? 0 : read_number(bytes, 0, 3, true);
  return code >= 8 && code < 8 + std::size(types) ? types[code - 8] : StoredType{};
}

/// Unpacks gzip, of one part or of several.
class Inflater {
 public:
  explicit Inflater(Bytes packed) : rest_(packed) {
    if (inflateInit2(&stream_, 16 + MAX_WBITS) != Z_OK) throw std::bad_alloc();
  }
  Inflater(const Inflater&) = delete;
  Inflater& operator=(const Inflater&) = delete;
  ~Inflater() { inflateEnd(&stream_); }

  /// Gives fewer bytes only at the end.
  std::size_t read(std::byte* to, std::size_t count) {
    constexpr std::size_t most = 1 << 30;
    std::size_t done = 0;
    while (done < count && !ended_) {
      stream_.next_in = reinterpret_cast<const Bytef*>(rest_.data());
      stream_.avail_in = static_cast<uInt>(std::min(rest_.size(), most));
      stream_.next_out = reinterpret_cast<Bytef*>(to + done);
      stream_.avail_out = static_cast<uInt>(std::min(count - done, most));
      const int status = inflate(&stream_, Z_NO_FLUSH);
      rest_ = rest_.subspan(static_cast<std::size_t>(
          reinterpret_cast<const std::byte*>(stream_.next_in) - rest_.data()));
      done = static_cast<std::size_t>(reinterpret_cast<std::byte*>(stream_.next_out) - to);
      if (status == Z_BUF_ERROR) refuse_truncated("its gzip data ends early");
      if (status != Z_OK && status != Z_STREAM_END) refuse_damaged("its gzip data is corrupt");
      if (status == Z_STREAM_END) ended_ = !is_gzip(rest_) || inflateReset(&stream_) != Z_OK;
    }
    return done;
  }

  std::vector<std::byte> read(std::size_t count) {
    std::vector<std::byte> bytes(count);
    bytes.resize(read(bytes.data(), count));
    return bytes;
  }

 private:
  z_stream stream_ = {};
  Bytes rest_;
  bool ended_ = false;
};

/// Gives the header's length.
std::size_t parse_header(Bytes start, Stored& stored) {
  stored.type = type_in(start);
  stored.big_endian = true;
  if (is_gzip(start)) throw Refusal("it is compressed twice; unpack it once with gunzip");
  if (stored.type.kind == 0)
    throw Refusal("it is gzip, but holds no IDX file; unpack it with gunzip");
  const std::size_t end = 4 + 4 * read_number(start, 3, 1);
  if (end > start.size()) refuse_truncated("it ends within its header");
  for (std::size_t at = 4; at < end; at += 4)
    stored.shape.push_back(static_cast<Index>(read_number(start, at, 4, true)));
  return end;
}

}  // namespace

bool may_be_idx(Bytes bytes) { return is_gzip(bytes) || type_in(bytes).kind != 0; }

Stored parse_idx(Bytes bytes) {
  Stored stored;
  if (!is_gzip(bytes)) {
    stored.set_elements(bytes.subspan(parse_header(bytes, stored)));
    return stored;
  }
  const std::size_t header = parse_header(Inflater(bytes).read(max_header), stored);
  const std::size_t size = stored.bytes();
  if (size / max_inflation > bytes.size())
    refuse_truncated("its gzip data cannot hold what its header promises");
  stored.read = [=](std::byte* to) {
    Inflater inflater(bytes);
    inflater.read(header);
    const std::size_t got = inflater.read(to, size);
    check_length(size, got + inflater.read(1).size());  // at the end, zlib checks the sum
  };
  return stored;
}

}  // namespace etch::detail
