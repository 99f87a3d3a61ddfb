// The JSON behind Config, for the few sources that need the parser itself.
#pragma once

#include <nlohmann/json.hpp>

#include "text/config.hpp"

namespace text {

using Json = nlohmann::json;

struct Config::Node {
  /// Shares the ownership of the whole document.
  std::shared_ptr<const Json> value;
  std::filesystem::path file;
  /// The dotted key that leads here from the top of the file.
  std::string key;
};

/// Parses a file, and keeps only the keys and values for which `keep` returns true.
Config parse_json(const std::filesystem::path& file, const Json::parser_callback_t& keep);

}  // namespace text
