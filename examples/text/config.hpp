// Reads the settings in a JSON file, such as a model's config.json.
#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace text {

/// A value in a JSON file. A key may be dotted, as in "rope_scaling.factor", and the empty key is
/// the value itself. Null counts as absent. Errors are std::runtime_error, and name file and key.
class Config {
 public:
  /// Throws if the file is missing or is no JSON object.
  explicit Config(const std::filesystem::path& file);

  /// Whether the key has a value.
  [[nodiscard]] bool has(std::string_view key) const;
  /// Whether the key's value is a string.
  [[nodiscard]] bool has_string(std::string_view key) const;

  /// Any number.
  [[nodiscard]] double number(std::string_view key) const;
  [[nodiscard]] double number(std::string_view key, double fallback) const;

  /// A whole number from 0 up.
  [[nodiscard]] std::size_t size(std::string_view key) const;
  [[nodiscard]] std::size_t size(std::string_view key, std::size_t fallback) const;

  /// True or false.
  [[nodiscard]] bool flag(std::string_view key, bool fallback) const;

  /// A string.
  [[nodiscard]] std::string string(std::string_view key) const;
  [[nodiscard]] std::string string(std::string_view key, std::string_view fallback) const;

  /// The value at `key`, whose own keys can then be read.
  [[nodiscard]] Config at(std::string_view key) const;

  /// The elements of an array. An absent value has none, and any other value is its only element.
  [[nodiscard]] std::vector<Config> list(std::string_view key) const;

  /// Throws `"FILE": "KEY" PROBLEM`.
  [[noreturn]] void fail(std::string_view key, std::string_view problem) const;

  /// The parsed file, which only text/json.hpp defines, to keep this header light.
  struct Node;
  explicit Config(Node node);

 private:
  std::shared_ptr<const Node> node_;
};

}  // namespace text
