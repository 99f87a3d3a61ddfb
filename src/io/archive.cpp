#include "archive.hpp"

#include <algorithm>
#include <filesystem>
#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "quantized.hpp"

namespace etch::detail {
namespace {

constexpr std::size_t max_index_bytes = 16 << 20;

/// JSON may follow a byte order mark and white space.
bool is_index(Bytes start) {
  std::string_view text = as_text(start);
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  const std::size_t first = text.find_first_not_of(" \t\r\n");
  return !is_safetensors(start) && first != std::string_view::npos && text[first] == '{' &&
         text.find("\"weight_map\"") != std::string_view::npos;
}

/// For each file's name, the keys that the index gives it. It builds no tree, as in
/// safetensors.cpp.
std::map<std::string, std::set<std::string>> read_index(const Content& content) {
  using nlohmann::json;
  if (content.size() > max_index_bytes) throw Refusal("the index passes the limit of 16 MiB");
  std::map<std::string, std::set<std::string>> shards;
  std::string section;
  std::string key;
  const auto note = [&](int depth, json::parse_event_t event, json& token) {
    if (depth > 16) refuse_damaged("the index is nested too deeply");
    if (event == json::parse_event_t::key) (depth == 1 ? section : key) = token.get<std::string>();
    if (event != json::parse_event_t::value) return true;
    if (section == "weight_map" && (depth != 2 || !token.is_string()))
      refuse_damaged("its weight_map must give a file's name for each key");
    if (section == "weight_map") shards[token.get<std::string>()].insert(key);
    return false;
  };
  const std::vector<std::byte> bytes = content.read(0, content.size());
  if (json::parse(as_text(bytes), note, false).is_discarded())
    refuse_damaged("the index is not valid JSON");
  return shards;
}

}  // namespace

Archive::Archive(const Content& content) : content_(content) {
  if (is_index(content.read(0, signature_bytes))) {
    add_shards();
  } else {
    arrays_ = parse_arrays(content);
  }
  join_quantized_parts(arrays_);
}

void Archive::add_shards() {
  if (content_.path().empty())
    throw Refusal("it is the index of several files, so load it by its name");
  const std::filesystem::path folder = std::filesystem::path(content_.path()).parent_path();
  for (auto& [name, keys] : read_index(content_)) {
    const std::filesystem::path relative = std::filesystem::path(name).lexically_normal();
    if (relative.empty() || relative.is_absolute() || *relative.begin() == ".." ||
        name.find('\0') != std::string::npos)
      throw Refusal("the shard " + quote(name) + " does not lie in the index's folder");
    try {
      for (Stored& array :
           parse_arrays(shards_.emplace_back(Source((folder / relative).string())))) {
        if (keys.erase(array.key) > 0) arrays_.push_back(std::move(array));
      }
      if (!keys.empty())
        throw Refusal("it lacks " + quote(*keys.begin()) + ", which the index names");
    } catch (const Refusal& refusal) {
      throw Refusal("the shard " + quote(name) + ": " + refusal.what());
    }
  }
}

void Archive::check_unchanged() const {
  content_.check_unchanged();
  for (const Content& shard : shards_) shard.check_unchanged();
}

}  // namespace etch::detail
