#include "text/config.hpp"

#include "text/files.hpp"
#include "text/json.hpp"

namespace text {
namespace {

// Readers of nested settings recurse, so a damaged file must not nest without bound.
constexpr int max_depth = 100;

bool is_lfs_pointer(const std::filesystem::path& file) {
  std::string line;
  std::getline(open_file(file), line);
  return line.starts_with("version ") && line.find("git-lfs") != std::string::npos;
}

/// The value at a dotted key, or nullptr.
const Json* find(const Json& value, std::string_view key) {
  if (key.empty()) return value.is_null() ? nullptr : &value;
  if (const auto whole = value.find(std::string(key)); whole != value.end())
    return find(*whole, "");
  const std::size_t dot = key.find('.');
  if (dot == std::string_view::npos) return nullptr;
  const auto first = value.find(std::string(key.substr(0, dot)));
  return first == value.end() ? nullptr : find(*first, key.substr(dot + 1));
}

std::string joined(const std::string& outer, std::string_view inner) {
  return outer + (outer.empty() || inner.empty() ? "" : ".") + std::string(inner);
}

/// The value at `key`, which must be there and pass the test `is_expected`.
const Json& checked(const Config& config, const Json& parent, std::string_view key,
                    bool (Json::*is_expected)() const noexcept, const std::string& expected) {
  const Json* value = find(parent, key);
  if (value == nullptr) config.fail(key, "is missing");
  if (!(value->*is_expected)()) {
    const std::string found =
        value->is_primitive() ? value->dump() : std::string("an ") + value->type_name();
    config.fail(key, "should be " + expected + ", but is " + found);
  }
  return *value;
}

}  // namespace

Config parse_json(const std::filesystem::path& file, const Json::parser_callback_t& keep) {
  const auto filter = [&](int depth, Json::parse_event_t event, Json& parsed) {
    if (depth > max_depth) fail_in(file, "damaged JSON: it is nested too deeply");
    return !keep || keep(depth, event, parsed);
  };
  std::ifstream stream = open_file(file);
  const auto document = std::make_shared<Json>();
  try {
    *document = Json::parse(stream, filter);
  } catch (const Json::exception& error) {
    if (is_lfs_pointer(file)) fail_in(file, "this is a Git LFS pointer; run `git lfs pull` there");
    const std::string message = error.what();  // begins with the exception's name in brackets
    fail_in(file, "damaged JSON:" + message.substr(message.find(']') + 1, 200));
  }
  if (!document->is_object()) fail_in(file, "expected a JSON object");
  return Config(Config::Node{document, file, ""});
}

Config::Config(const std::filesystem::path& file) : Config(parse_json(file, nullptr)) {}

Config::Config(Node node) : node_(std::make_shared<const Node>(std::move(node))) {}

bool Config::has(std::string_view key) const { return find(*node_->value, key) != nullptr; }

bool Config::has_string(std::string_view key) const {
  const Json* value = find(*node_->value, key);
  return value != nullptr && value->is_string();
}

double Config::number(std::string_view key) const {
  return checked(*this, *node_->value, key, &Json::is_number, "a number").get<double>();
}

double Config::number(std::string_view key, double fallback) const {
  return has(key) ? number(key) : fallback;
}

std::size_t Config::size(std::string_view key) const {
  return checked(*this, *node_->value, key, &Json::is_number_unsigned, "a whole number from 0 up")
      .get<std::size_t>();
}

std::size_t Config::size(std::string_view key, std::size_t fallback) const {
  return has(key) ? size(key) : fallback;
}

bool Config::flag(std::string_view key, bool fallback) const {
  if (!has(key)) return fallback;
  return checked(*this, *node_->value, key, &Json::is_boolean, "true or false").get<bool>();
}

std::string Config::string(std::string_view key) const {
  return checked(*this, *node_->value, key, &Json::is_string, "a string").get<std::string>();
}

std::string Config::string(std::string_view key, std::string_view fallback) const {
  return has(key) ? string(key) : std::string(fallback);
}

Config Config::at(std::string_view key) const {
  const Json* value = find(*node_->value, key);
  if (value == nullptr) fail(key, "is missing");
  return Config(Node{{node_->value, value}, node_->file, joined(node_->key, key)});
}

std::vector<Config> Config::list(std::string_view key) const {
  const Json* value = find(*node_->value, key);
  if (value == nullptr) return {};
  if (!value->is_array()) return {at(key)};
  std::vector<Config> elements;
  for (const Json& element : *value) {
    const std::string name = joined(node_->key, key) + '[' + std::to_string(elements.size()) + ']';
    elements.emplace_back(Node{{node_->value, &element}, node_->file, name});
  }
  return elements;
}

void Config::fail(std::string_view key, std::string_view problem) const {
  fail_in(node_->file, '"' + joined(node_->key, key) + "\" " + std::string(problem));
}

}  // namespace text
