// An npz file is a zip archive of npy files.
#include <fcntl.h>
#include <zip.h>
#include <zlib.h>

#include <cerrno>
#include <cstdio>
#include <memory>

#include "formats.hpp"

namespace etch::detail {
namespace {

constexpr std::string_view suffix = ".npy";

using ZipSource = std::unique_ptr<zip_source_t, void (*)(zip_source_t*)>;
using Archive = std::shared_ptr<zip_t>;

/// What libzip says is wrong, unless it lacked memory, which throws. It leaves some failures to
/// allocate without a code.
std::string cause_of(zip_error_t* error) {
  const int code = zip_error_code_zip(error);
  if (code == ZIP_ER_MEMORY || code == ZIP_ER_OK ||
      (code == ZIP_ER_ZLIB && zip_error_code_system(error) == Z_MEM_ERROR))
    throw std::bad_alloc();
  return zip_error_strerror(error);
}

ZipSource memory_source(Bytes bytes) {
  ZipSource source(zip_source_buffer_create(bytes.data(), bytes.size(), 0, nullptr),
                   zip_source_free);
  if (!source) throw std::bad_alloc();
  return source;
}

ZipSource source_of(const Content& content) {
  if (!content.file()) return memory_source(content.memory());
  const int copy = fcntl(content.file().get(), F_DUPFD_CLOEXEC, 0);  // libzip closes it
  if (copy < 0) refuse_with_errno();
  std::FILE* stream = fdopen(copy, "rb");
  ZipSource source(stream == nullptr ? nullptr : zip_source_filep_create(stream, 0, 0, nullptr),
                   zip_source_free);
  if (source) return source;
  stream == nullptr ? close(copy) : std::fclose(stream);
  throw std::bad_alloc();
}

zip_t* open_archive(const ZipSource& source, int flags) {
  zip_error_t error;
  zip_error_init(&error);
  const std::unique_ptr<zip_error_t, void (*)(zip_error_t*)> cleanup(&error, zip_error_fini);
  errno = 0;
  zip_t* archive = zip_open_from_source(source.get(), flags, &error);
  if (archive == nullptr && errno == ENOMEM) throw std::bad_alloc();  // whatever the code says
  if (archive == nullptr && zip_error_code_zip(&error) == ZIP_ER_NOZIP)
    refuse_truncated("the end of its zip archive is missing");
  if (archive == nullptr) refuse_damaged(cause_of(&error));
  zip_source_keep(source.get());  // the archive has taken a share
  return archive;
}

class Member {
 public:
  Member(const Archive& archive, zip_uint64_t number) {
    zip_file_t* file = zip_fopen_index(archive.get(), number, 0);
    if (file == nullptr)
      throw Refusal("its zip archive cannot be read: " + cause_of(zip_get_error(archive.get())));
    file_.reset(file, zip_fclose);
  }

  /// Gives fewer bytes only at the end. libzip cannot inflate 4 GiB in one call, and it checks the
  /// sum of a small piece while that is in cache.
  [[nodiscard]] std::size_t read(std::span<std::byte> to) const {
    constexpr std::size_t piece_bytes = 1 << 18;
    std::size_t done = 0;
    while (done < to.size()) {
      const zip_int64_t got =
          zip_fread(file_.get(), &to[done], std::min(to.size() - done, piece_bytes));
      if (got < 0) refuse_damaged(cause_of(zip_file_get_error(file_.get())));
      if (got == 0) break;
      done += static_cast<std::size_t>(got);
    }
    return done;
  }

  [[nodiscard]] std::vector<std::byte> read(std::size_t count) const {
    std::vector<std::byte> bytes(count);
    bytes.resize(read(bytes));
    return bytes;
  }

 private:
  std::shared_ptr<zip_file_t> file_;
};

Stored describe(const Archive& archive, const zip_stat_t& entry, std::string_view key) {
  Stored stored{std::string(key)};
  const std::size_t header = parse_npy_header(
      Member(archive, entry.index).read(std::min<std::size_t>(entry.size, max_npy_header)), stored);
  if (!stored.flaw.empty()) return stored;
  check_length(stored.bytes(), entry.size - header);
  stored.open = [archive, header, number = entry.index] {
    const Member member(archive, number);
    std::ignore = member.read(header);
    return [member](std::span<std::byte> to) { return member.read(to); };
  };
  return stored;
}

}  // namespace

std::vector<Stored> parse_npz(const Content& content) {
  // torch.save writes a zip archive too, with its pickle first.
  if (as_text(content.read(0, 512)).find("/data.pkl") != std::string_view::npos)
    throw Refusal(pickle_advice);
  const Archive archive(open_archive(source_of(content), ZIP_RDONLY), zip_discard);
  const auto count = static_cast<zip_uint64_t>(zip_get_num_entries(archive.get(), 0));
  std::vector<Stored> arrays;
  for (zip_uint64_t number = 0; number < count; ++number) {
    zip_stat_t entry;
    if (zip_stat_index(archive.get(), number, 0, &entry) != 0)
      refuse_damaged(cause_of(zip_get_error(archive.get())));
    const std::string_view name = entry.name;
    if (name.ends_with(".pkl")) throw Refusal(pickle_advice);
    if (!name.ends_with(suffix) || name.starts_with("__MACOSX/")) continue;
    if (entry.comp_size > content.size() || entry.size / max_inflation > entry.comp_size) {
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
  const ZipSource buffer = memory_source({});
  std::unique_ptr<zip_t, void (*)(zip_t*)> archive(open_archive(buffer, ZIP_TRUNCATE), zip_discard);
  const auto check = [&](bool succeeded) {
    if (!succeeded) throw Refusal(cause_of(zip_get_error(archive.get())));
  };
  std::vector<std::string> headers;
  headers.reserve(tensors.size());
  for (const NamedTensor& tensor : tensors) {
    std::string& header = headers.emplace_back(npy_header(tensor));
    const Bytes elements = elements_of(tensor);
    const zip_buffer_fragment_t parts[] = {
        {reinterpret_cast<zip_uint8_t*>(header.data()), header.size()},
        {reinterpret_cast<zip_uint8_t*>(const_cast<std::byte*>(elements.data())), elements.size()}};
    ZipSource member(zip_source_buffer_fragment(archive.get(), parts, elements.empty() ? 1 : 2, 0),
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
  if (got < 0) throw Refusal(cause_of(zip_source_error(buffer.get())));
}

}  // namespace etch::detail
