// A safetensors file is the length of a JSON header as 8 little-endian bytes, that header, and then
// the tensors' elements without gaps.
//
// The header never becomes a tree of `json` values. Such a tree allocates in its destructor, which
// ends the process if memory has run out.
#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <optional>

#include "../tensor/sizes.hpp"
#include "formats.hpp"

namespace etch::detail {
namespace {

using nlohmann::json;

constexpr std::uint64_t max_header_bytes = 16 << 20;

/// It rises when the names or the meaning of what etch's own trees hold change.
constexpr const char* format_version = "1";
constexpr const char* version_key = "etch_format";
constexpr const char* metadata_key = "__metadata__";

struct Spelling {
  std::string_view name;
  StoredType type;
};

constexpr Spelling spellings[] = {{"F64", {'f', 8}},  {"F32", {'f', 4}}, {"F16", {'f', 2}},
                                  {"BF16", {'B', 2}}, {"I64", {'i', 8}}, {"I32", {'i', 4}},
                                  {"I16", {'i', 2}},  {"I8", {'i', 1}},  {"U32", {'u', 4}},
                                  {"U16", {'u', 2}},  {"U8", {'u', 1}},  {"BOOL", {'b', 1}}};

using Counts = std::optional<std::vector<Index>>;

/// What the header says of a tensor. A field that is absent or of the wrong kind is empty.
struct Entry {
  std::optional<std::string> dtype;
  Counts shape;
  Counts offsets;
};

/// Takes the header's tokens, as {tensor: {field: value or [count, ...]}}, and skips unknown
/// fields.
class HeaderReader : public json::json_sax_t {
 public:
  std::map<std::string, Entry> entries;
  std::string version = format_version;

  bool key(std::string& name) override {
    if (depth_ == 1) {
      entry_ = name == metadata_key ? nullptr : &(entries[name] = {});
      field_.clear();
    }
    if (depth_ == 2) field_ = name;
    if (at_version()) version = "?";
    return true;
  }
  bool string(std::string& text) override {
    if (at_version()) version = text;
    if (depth_ == 2 && entry_ != nullptr && field_ == "dtype") entry_->dtype = text;
    return no_count();
  }
  bool number_unsigned(std::uint64_t number) override {
    if (depth_ != 3 || number >> 63U != 0) return no_count();
    if (Counts* list = counts(); list != nullptr && list->has_value())
      list->value().push_back(static_cast<Index>(number));
    return true;
  }
  bool start_array(std::size_t /*size*/) override {
    no_count();
    if (Counts* list = counts(); list != nullptr && depth_ == 2) list->emplace();
    return depth_++ > 0;  // the header itself is an object
  }
  bool start_object(std::size_t /*size*/) override {
    ++depth_;
    return no_count();
  }
  bool end_array() override { return depth_-- > 0; }
  bool end_object() override { return depth_-- > 0; }
  bool null() override { return no_count(); }
  bool boolean(bool /*value*/) override { return no_count(); }
  bool number_integer(std::int64_t /*negative*/) override { return no_count(); }
  bool number_float(double /*value*/, const std::string& /*text*/) override { return no_count(); }
  bool binary(json::binary_t& /*bytes*/) override { return false; }
  bool parse_error(std::size_t /*at*/, const std::string& /*token*/,
                   const json::exception& /*error*/) override {
    return false;
  }

 private:
  [[nodiscard]] bool at_version() const {
    return depth_ == 2 && entry_ == nullptr && field_ == version_key;
  }

  /// The list that the current field is, if it is one.
  Counts* counts() {
    if (entry_ == nullptr) return nullptr;
    return field_ == "shape"          ? &entry_->shape
           : field_ == "data_offsets" ? &entry_->offsets
                                      : nullptr;
  }

  /// Anything but a count spoils the list that it stands in.
  bool no_count() {
    if (Counts* list = counts()) list->reset();
    return depth_ > 0;
  }

  int depth_ = 0;
  Entry* entry_ = nullptr;  // none within the metadata
  std::string field_;
};

/// An array, and where its elements begin and end.
struct Placed {
  std::vector<Index> offsets;
  Stored stored;
};

Placed describe(const std::string& key, const Entry& entry) {
  if (!entry.offsets) refuse_damaged(quote(key) + " has no valid data_offsets");
  if (!entry.shape) refuse_damaged(quote(key) + " has no valid shape");
  if (!entry.dtype) refuse_damaged(quote(key) + " has no valid dtype");
  Stored stored{key, {}, *entry.shape};
  const auto* known = std::ranges::find(spellings, *entry.dtype, &Spelling::name);
  if (known == std::end(spellings)) {
    stored.flaw = "its element type is " + quote(*entry.dtype) + ", which etch does not have";
  } else {
    stored.type = known->type;
  }
  return {*entry.offsets, stored};
}

/// The header's arrays, in the order of their elements.
std::vector<Placed> parse_header(std::string_view text) {
  HeaderReader header;
  if (!json::sax_parse(text, &header)) refuse_damaged("its header is not valid JSON");
  if (header.version != format_version) {
    throw Refusal("it has etch's format " + quote(header.version) +
                  ", and this etch reads format " + format_version + "; use a later etch");
  }
  std::vector<Placed> arrays;
  arrays.reserve(header.entries.size());
  for (const auto& [key, entry] : header.entries) arrays.push_back(describe(key, entry));
  std::ranges::sort(arrays, {}, &Placed::offsets);
  return arrays;
}

std::string json_string(std::string_view text) { return json(text).dump(); }

std::string json_list(const std::vector<Index>& numbers) {
  std::string text = list_text(numbers);
  std::erase(text, ' ');
  return text;
}

}  // namespace

bool is_safetensors(Bytes start) {
  constexpr std::string_view brace_or_space = "{ \t\r\n";
  return start.size() > 8 && read_number(start, 4, 4) == 0 &&
         brace_or_space.find(as_text(start)[8]) != std::string_view::npos;
}

std::vector<Stored> parse_safetensors(const Content& content) {
  const std::uint64_t length = read_number(content.read(0, 8), 0, 8);
  if (length > max_header_bytes) throw Refusal("its header passes the limit of 16 MiB");
  const std::size_t data_start = 8 + length;
  if (data_start > content.size()) refuse_truncated("it ends within its header");
  std::vector<Placed> entries = parse_header(as_text(content.read(8, length)));
  std::uint64_t end = 0;
  for (const auto& [offsets, stored] : entries) {
    const bool follows =
        offsets.size() == 2 && std::cmp_equal(offsets[0], end) && offsets[1] >= offsets[0];
    if (!follows ||
        (stored.flaw.empty() && std::cmp_not_equal(offsets[1] - offsets[0], stored.bytes()))) {
      refuse_damaged("the offsets of " + quote(stored.key) +
                     " do not fit its shape and its neighbours");
    }
    end = static_cast<std::uint64_t>(offsets[1]);
  }
  check_length(end, content.size() - data_start);
  std::vector<Stored> arrays;
  for (auto& [offsets, stored] : entries) {
    if (stored.flaw.empty())
      stored.set_elements(content, data_start + static_cast<std::size_t>(offsets[0]),
                          stored.bytes());
    arrays.push_back(std::move(stored));
  }
  return arrays;
}

void write_safetensors(const NamedTensors& tensors, const Sink& sink) {
  // With the widest types first, every tensor is aligned to its elements.
  NamedTensors ordered = tensors;
  std::ranges::stable_sort(ordered, std::greater{},
                           [](const NamedTensor& tensor) { return size_of(tensor.info->type); });
  std::string text = "{" + json_string(metadata_key) + R"(:{"format":"pt",)" +
                     json_string(version_key) + ":" + json_string(format_version) + "}";
  Index offset = 0;
  for (const NamedTensor& tensor : ordered) {
    const Index begin = std::exchange(offset, offset + std::ssize(elements_of(tensor)));
    const std::string_view dtype =
        std::ranges::find(spellings, stored_type(tensor.info->type), &Spelling::type)->name;
    text += "," + json_string(tensor.name) + R"(:{"dtype":)" + json_string(dtype) + R"(,"shape":)" +
            json_list(extents_of(tensor)) + R"(,"data_offsets":)" + json_list({begin, offset}) +
            "}";
  }
  text += "}";
  text.resize((text.size() + 7) / 8 * 8, ' ');
  if (text.size() > max_header_bytes) throw Refusal("its header would pass the limit of 16 MiB");
  const std::uint64_t length = text.size();
  sink(std::as_bytes(std::span(&length, 1)));
  sink(std::as_bytes(std::span(text)));
  for (const NamedTensor& tensor : ordered) sink(elements_of(tensor));
}

}  // namespace etch::detail
