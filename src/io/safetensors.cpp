// A safetensors file is the length of a JSON header as 8 little-endian bytes, that header, and then
// the tensors' elements without gaps.
#include <algorithm>
#include <nlohmann/json.hpp>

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

void check_version(const json& metadata) {
  if (!metadata.is_object() || !metadata.contains(version_key) ||
      metadata[version_key] == format_version)
    return;
  const json& version = metadata[version_key];
  throw Refusal("it has etch's format " +
                quote(version.is_string() ? version.get<std::string>() : "?") +
                ", and this etch reads format " + format_version + "; use a later etch");
}

std::vector<Index> counts_in(const json& entry, const char* field, const std::string& key) {
  const auto is_count = [](const json& item) {
    return item.is_number_unsigned() && item.get<std::uint64_t>() >> 63U == 0;
  };
  const auto list = entry.find(field);
  if (list == entry.end() || !list->is_array() ||
      !std::all_of(list->begin(), list->end(), is_count)) {
    refuse_damaged(quote(key) + " has no valid " + field);
  }
  return list->get<std::vector<Index>>();
}

Stored describe(const std::string& key, const json& entry) {
  Stored stored{key, {}, counts_in(entry, "shape", key)};
  const auto dtype = entry.find("dtype");
  if (dtype == entry.end() || !dtype->is_string())
    refuse_damaged(quote(key) + " has no valid dtype");
  const auto& name = dtype->get_ref<const std::string&>();
  const auto* known = std::ranges::find(spellings, name, &Spelling::name);
  if (known == std::end(spellings)) {
    stored.flaw = "its element type is " + quote(name) + ", which etch does not have";
  } else {
    stored.type = known->type;
  }
  return stored;
}

}  // namespace

bool is_safetensors(Bytes bytes) {
  return bytes.size() > 8 && read_number(bytes, 4, 4) == 0 && as_text(bytes)[8] == '{';
}

std::vector<Stored> parse_safetensors(Bytes bytes) {
  const std::uint64_t length = read_number(bytes, 0, 8);
  if (length > max_header_bytes) throw Refusal("its header passes the limit of 16 MiB");
  if (length > bytes.size() - 8) refuse_truncated("it ends within its header");
  const json header = json::parse(as_text(bytes.subspan(8, length)), nullptr, false);
  if (!header.is_object()) refuse_damaged("its header is not valid JSON");
  const Bytes data = bytes.subspan(8 + length);

  struct Placed {
    std::vector<Index> offsets;
    Stored stored;
  };
  std::vector<Placed> entries;
  for (const auto& [key, entry] : header.items()) {
    if (key == metadata_key) {
      check_version(entry);
    } else {
      entries.push_back({counts_in(entry, "data_offsets", key), describe(key, entry)});
    }
  }
  std::ranges::sort(entries, {}, &Placed::offsets);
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
  check_length(end, data.size());
  std::vector<Stored> arrays;
  for (auto& [offsets, stored] : entries) {
    if (stored.flaw.empty())
      stored.set_elements(data.subspan(static_cast<std::size_t>(offsets[0]), stored.bytes()));
    arrays.push_back(std::move(stored));
  }
  return arrays;
}

void write_safetensors(const NamedTensors& tensors, const Sink& sink) {
  // With the widest types first, every tensor is aligned to its elements.
  NamedTensors ordered = tensors;
  std::ranges::stable_sort(ordered, std::greater{},
                           [](const NamedTensor& tensor) { return size_of(tensor.info->type); });
  nlohmann::ordered_json header = {
      {metadata_key, {{"format", "pt"}, {version_key, format_version}}}};
  std::size_t offset = 0;
  for (const NamedTensor& tensor : ordered) {
    const std::size_t begin = std::exchange(offset, offset + elements_of(tensor).size());
    header[tensor.name] = {
        {"dtype",
         std::ranges::find(spellings, stored_type(tensor.info->type), &Spelling::type)->name},
        {"shape", extents_of(tensor)},
        {"data_offsets", {begin, offset}}};
  }
  std::string text = header.dump();
  text.resize((text.size() + 7) / 8 * 8, ' ');
  if (text.size() > max_header_bytes) throw Refusal("its header would pass the limit of 16 MiB");
  const std::uint64_t length = text.size();
  sink(std::as_bytes(std::span(&length, 1)));
  sink(std::as_bytes(std::span(text)));
  for (const NamedTensor& tensor : ordered) sink(elements_of(tensor));
}

}  // namespace etch::detail
