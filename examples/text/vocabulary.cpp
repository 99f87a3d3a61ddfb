#include "text/vocabulary.hpp"

#include <algorithm>

#include "text/files.hpp"
#include "text/json.hpp"

namespace text {
namespace {

/// Follows the parser, and takes the entries of "model.vocab" and "model.merges" as they come.
struct TableReader {
  using Event = Json::parse_event_t;

  const std::filesystem::path& file;
  std::vector<Vocabulary::Entry> entries = {};
  Merges merges = {};
  std::string section = {};  // the latest key at the top of the file
  std::string table = {};    // the latest key in that section
  std::optional<std::string> token = {};
  std::vector<std::string> pair = {};

  /// Whether the parser is to keep what it has just read.
  bool keep(int depth, Event event, const Json& parsed) {
    if (event == Event::key && depth <= 2)
      (depth == 1 ? section : table) = parsed.get<std::string>();
    if (depth < 3 || section != "model") return true;
    if (table == "vocab") return keep_in_vocabulary(depth, event, parsed);
    if (table == "merges") return keep_in_merges(depth, event, parsed);
    return true;
  }

  // The parser drops a value whose key was dropped.
  bool keep_in_vocabulary(int depth, Event event, const Json& parsed) {
    if (depth > 3) return true;
    if (event == Event::key) {
      token = parsed.get<std::string>();
    } else if (token) {
      if (!parsed.is_number_unsigned() || parsed.get<std::size_t>() > max_id) {
        fail_in(file, "the token \"" + *token + "\" has no valid id");
      }
      entries.push_back({*token, parsed.get<std::int32_t>()});
    }
    return event != Event::key;
  }

  // A merge is "left right" in older files, and ["left", "right"] in newer ones.
  bool keep_in_merges(int depth, Event event, const Json& parsed) {
    if (event == Event::array_start && depth == 3) return true;
    if (event == Event::value && parsed.is_string()) {
      const auto& written = parsed.get_ref<const std::string&>();
      if (depth > 3) {
        pair.push_back(written);
        return false;
      }
      if (const std::size_t space = written.find(' '); space != std::string::npos) {
        pair = {written.substr(0, space), written.substr(space + 1)};
      }
    }
    if (depth > 3 || pair.size() != 2) {
      fail_in(file, "merge " + std::to_string(merges.size()) + " is not a pair of tokens");
    }
    merges.emplace_back(std::move(pair[0]), std::move(pair[1]));
    pair.clear();
    return false;
  }
};

}  // namespace

Vocabulary::Vocabulary(std::vector<Entry> entries) : entries_(std::move(entries)) {
  entries_.shrink_to_fit();
  std::ranges::sort(entries_, {}, &Entry::token);
}

std::optional<std::int32_t> Vocabulary::find(std::string_view token) const {
  const auto entry = std::ranges::lower_bound(entries_, token, std::less(), &Entry::token);
  if (entry == entries_.end() || entry->token != token) return std::nullopt;
  return entry->id;
}

std::int32_t Vocabulary::require(std::string_view token, const Config& model,
                                 std::string_view key) const {
  if (const std::optional id = find(token)) return *id;
  model.fail(key, "needs the token \"" + std::string(token) + "\", which the vocabulary lacks");
}

TokenizerFile read_tokenizer_file(const std::filesystem::path& file) {
  TableReader reader{file};
  const Config settings = parse_json(file, [&](int depth, Json::parse_event_t event, Json& parsed) {
    return reader.keep(depth, event, parsed);
  });
  return {settings, Vocabulary(std::move(reader.entries)), std::move(reader.merges)};
}

}  // namespace text
