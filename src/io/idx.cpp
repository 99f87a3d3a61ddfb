// An IDX file, as of MNIST, is two zero bytes, the element type, the rank, each extent in four
// bytes, and then the elements. All is big-endian.
#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <memory>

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
  explicit Inflater(const Content& packed) : packed_(packed) {
    if (inflateInit2(&stream_, 16 + MAX_WBITS) != Z_OK) throw std::bad_alloc();
  }
  Inflater(const Inflater&) = delete;
  Inflater& operator=(const Inflater&) = delete;
  ~Inflater() { inflateEnd(&stream_); }

  /// Gives fewer bytes only at the end.
  std::size_t read(std::span<std::byte> to) {
    std::size_t done = 0;
    while (done < to.size() && !ended_) {
      const Bytes input = unread();
      stream_.next_in = reinterpret_cast<const Bytef*>(input.data());
      stream_.avail_in = static_cast<uInt>(input.size());
      stream_.next_out = reinterpret_cast<Bytef*>(&to[done]);
      stream_.avail_out = static_cast<uInt>(std::min(to.size() - done, piece_bytes));
      const int status = inflate(&stream_, Z_NO_FLUSH);
      used_ += input.size() - stream_.avail_in;
      done = static_cast<std::size_t>(reinterpret_cast<std::byte*>(stream_.next_out) - to.data());
      if (status == Z_MEM_ERROR) throw std::bad_alloc();
      if (status == Z_BUF_ERROR) refuse_truncated("its gzip data ends early");
      if (status != Z_OK && status != Z_STREAM_END) refuse_damaged("its gzip data is corrupt");
      if (status == Z_STREAM_END) ended_ = !is_gzip(unread()) || inflateReset(&stream_) != Z_OK;
    }
    return done;
  }

  std::vector<std::byte> read(std::size_t count) {
    std::vector<std::byte> bytes(count);
    bytes.resize(read(bytes));
    return bytes;
  }

 private:
  static constexpr std::size_t piece_bytes = 1 << 18;

  /// The next packed bytes: two or more unless the file ends, which tells if another part begins.
  Bytes unread() {
    if (piece_.size() - used_ < 2) {
      piece_start_ += std::exchange(used_, 0);
      piece_ = packed_.read(piece_start_, piece_bytes);
    }
    return Bytes(piece_).subspan(used_);
  }

  z_stream stream_ = {};
  const Content& packed_;
  std::vector<std::byte> piece_;
  std::size_t piece_start_ = 0;  // within `packed_`
  std::size_t used_ = 0;         // of `piece_`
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

bool may_be_idx(Bytes start) { return is_gzip(start) || type_in(start).kind != 0; }

Stored parse_idx(const Content& content) {
  Stored stored;
  if (const std::vector<std::byte> start = content.read(0, max_header); !is_gzip(start)) {
    const std::size_t header = parse_header(start, stored);
    stored.set_elements(content, header, content.size() - header);
    return stored;
  }
  const std::size_t header = parse_header(Inflater(content).read(max_header), stored);
  if (stored.bytes() / max_inflation > content.size())
    refuse_truncated("its gzip data cannot hold what its header promises");
  stored.open = [&content, header] {
    const auto inflater = std::make_shared<Inflater>(content);
    inflater->read(header);
    return [inflater](std::span<std::byte> to) { return inflater->read(to); };
  };
  return stored;
}

}  // namespace etch::detail
