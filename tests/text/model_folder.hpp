// Tiny models' folders, written by the tests.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "support/folder.hpp"
#include "text/tokenizer.hpp"
#include "text/unicode.hpp"

namespace test {

using Ids = std::vector<std::int64_t>;

struct ModelFolder : Folder {
  std::filesystem::path write(const std::string& name, const std::string& content) {
    std::ofstream(path / name, std::ios::binary) << content;
    return path / name;
  }
};

inline text::Tokenizer tokenizer_of(const std::string& json) {
  return text::Tokenizer(ModelFolder().write("tokenizer.json", json));
}

/// The text with `to` in place of the first `from`.
inline std::string replaced(std::string text, const std::string& from, const std::string& to) {
  return text.replace(text.find(from), from.size(), to);
}

/// A byte's id is its value. Then come "aa", "ab", "aab" and " a", and the special <s> and <end>.
inline std::string byte_level_json() {
  std::string vocabulary;
  for (int byte = 0; byte < 256; ++byte) {
    const std::string token = text::bytes_to_printable(std::string(1, static_cast<char>(byte)));
    vocabulary += (byte == '"' || byte == '\\' ? "\"\\" : "\"") + token + "\":";
    vocabulary += std::to_string(byte) + ',';
  }
  return R"({
    "added_tokens": [{"id": 260, "content": "<s>", "special": true, "normalized": true},
                     {"id": 261, "content": "<end>", "special": true, "normalized": false}],
    "normalizer": null,
    "pre_tokenizer": {"type": "ByteLevel", "add_prefix_space": false},
    "decoder": {"type": "ByteLevel"},
    "model": {"type": "BPE", "merges": ["a b", ["a", "a"], "a ab", "Ġ a"], "vocab": {)" +
         vocabulary + R"("aa": 256, "ab": 257, "aab": 258, "Ġa": 259}}})";
}

/// The text of the ids, special tokens included.
inline std::string spelt(const text::Tokenizer& tokenizer, const Ids& ids) {
  std::string text;
  for (const std::int64_t id : ids) text += tokenizer.bytes_of(id);
  return text;
}

}  // namespace test
