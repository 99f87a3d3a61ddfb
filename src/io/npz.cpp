// An npz file is a zip archive of npy files.
#include <zip.h>

#include <memory>

#include "formats.hpp"

namespace etch::detail {
namespace {

constexpr std::string_view suffix = ".npy";

using Buffer = std::unique_ptr<zip_source_t, void (*)(zip_source_t*)>;
using Archive = std::shared_ptr<zip_t>;

Buffer make_buffer(Bytes bytes) {
  Buffer buffer(zip_source_buffer_create(bytes.data(), bytes.size(), 0, nullptr), zip_source_free);
  if (!buffer) throw std::bad_alloc();
  return buffer;
}

zip_t* open_archive(const Buffer& buffer, int flags) {
  zip_error_t error;
  zip_error_init(&error);
  zip_t* archive = zip_open_from_source(buffer.get(), flags, &error);
  const int code = zip_error_code_zip(&error);
  const std::string cause = zip_error_strerror(&error);
  zip_error_fini(&error);
  if (archive == nullptr && code == ZIP_ER_NOZIP)
    refuse_truncated("the end of its zip archive is missing");
  if (archive == nullptr) refuse_damaged(cause);
  zip_source_keep(buffer.get());  // the archive has taken a share
  return archive;
}

class Member {
 public:
  Member(const Archive& archive, zip_uint64_t number)
      : file_(zip_fopen_index(archive.get(), number, 0), zip_fclose) {
    if (!file_)
      throw Refusal(std::string("its zip archive cannot be read: ") + zip_strerror(archive.get()));
  }

  /// Gives the bytes that there were.
  std::size_t read_some(std::byte* to, std::size_t count) {
    const zip_int64_t got = zip_fread(file_.get(), to, count);
    if (got < 0) refuse_damaged(zip_file_strerror(file_.get()));
    return static_cast<std::size_t>(got);
  }

  std::vector<std::byte> read_some(std::size_t count) {
    std::vector<std::byte> bytes(count);
    bytes.resize(read_some(bytes.data(), count));
    return bytes;
  }

 private:
  std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> file_;
};

Stored describe(const Archive& archive, const zip_stat_t& entry, std::string_view key) {
  Stored stored{std::string(key)};
  const std::size_t header = parse_npy_header(
      Member(archive, entry.index).read_some(std::min<std::size_t>(entry.size, max_npy_header)),
      stored);
  if (!stored.flaw.empty()) return stored;
  check_length(stored.bytes(), entry.size - header);
  stored.read = [archive, header, number = entry.index, bytes = stored.bytes()](std::byte* to) {
    Member member(archive, number);
    member.read_some(header);
    const std::size_t got = member.read_some(to, bytes);
    check_length(bytes, got + member.read_some(1).size());  // at the end, libzip checks the sum
  };
  return stored;
}

}  // namespace

std::vector<Stored> parse_npz(Bytes bytes) {
  // torch.save writes a zip archive too, with its pickle first.
  if (as_text(bytes).substr(0, 512).find("/data.pkl") != std::string_view::npos)
    throw Refusal(pickle_advice);
  const Archive archive(open_archive(make_buffer(bytes), ZIP_RDONLY), zip_discard);
  const auto count = static_cast<zip_uint64_t>(zip_get_num_entries(archive.get(), 0));
  std::vector<Stored> arrays;
  for (zip_uint64_t number = 0; number < count; ++number) {
    zip_stat_t entry;
    if (zip_stat_index(archive.get(), number, 0, &entry) != 0)
      refuse_damaged(zip_strerror(archive.get()));
    const std::string_view name = entry.name;
    if (name.ends_with(".pkl")) throw Refusal(pickle_advice);
    if (!name.ends_with(suffix) || name.starts_with("__MACOSX/")) continue;
    if (entry.comp_size > bytes.size() || entry.size / max_inflation > entry.comp_size) {
      refuse_damaged(quote(name) + " claims more bytes than the archive can hold");
    }
    arrays.push_back(describe(archive, entry, name.substr(0, name.size() - suffix.size())));
  }
  if (count > 0 && arrays.empty())
    throw Refusal("it is a zip archive without npy files; unpack it");
  return arrays;
}

void write_npz(const NamedTensors& tensors, const Sink& sink) {
  if (tensors.empty()) {  // libzip would write nothing
    sink(std::as_bytes(std::span(std::array<char, 22>{'P', 'K', 5, 6}.data(), 22)));
    return;
  }
  const Buffer buffer = make_buffer({});
  std::unique_ptr<zip_t, void (*)(zip_t*)> archive(open_archive(buffer, ZIP_TRUNCATE), zip_discard);
  const auto check = [&](bool succeeded) {
    if (!succeeded) throw Refusal(zip_strerror(archive.get()));
  };
  std::vector<std::string> headers;
  headers.reserve(tensors.size());
  for (const NamedTensor& tensor : tensors) {
    std::string& header = headers.emplace_back(npy_header(tensor));
    const Bytes elements = elements_of(tensor);
    const zip_buffer_fragment_t parts[] = {
        {reinterpret_cast<zip_uint8_t*>(header.data()), header.size()},
        {reinterpret_cast<zip_uint8_t*>(const_cast<std::byte*>(elements.data())), elements.size()}};
    Buffer member(zip_source_buffer_fragment(archive.get(), parts, elements.empty() ? 1 : 2, 0),
                  zip_source_free);
    check(member != nullptr);
    const zip_int64_t number =
        zip_file_add(archive.get(), (tensor.name + ".npy").c_str(), member.get(), 0);
    check(number >= 0);
    zip_source_keep(member.get());
    check(zip_set_file_compression(archive.get(), static_cast<zip_uint64_t>(number), ZIP_CM_STORE,
                                   0) == 0);
  }
  check(zip_close(archive.get()) == 0);
  std::ignore = archive.release();

  std::vector<std::byte> part(1 << 20);
  zip_int64_t got = zip_source_open(buffer.get());
  while (got >= 0 && (got = zip_source_read(buffer.get(), part.data(), part.size())) > 0) {
    sink(Bytes(part).first(static_cast<std::size_t>(got)));
  }
  if (got < 0) throw Refusal(zip_error_strerror(zip_source_error(buffer.get())));
}

}  // namespace etch::detail
