#include "command_line.hpp"

#include <unistd.h>

#include <cerrno>
#include <charconv>
#include <cstdio>
#include <filesystem>
#include <stdexcept>

#include "usage.hpp"

namespace {

int parse_epochs(const std::string& text) {
  int epochs = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), epochs);
  if (error != std::errc{} || end != text.data() + text.size() || epochs < 1) {
    throw std::runtime_error("--epochs needs a whole number from 1 up, not \"" + text + "\"");
  }
  return epochs;
}

}  // namespace

std::optional<CommandLine> parse_command_line(std::span<char* const> arguments) {
  CommandLine options;
  for (std::size_t k = 0; k < arguments.size(); ++k) {
    const std::string argument = arguments[k];
    const std::size_t equals = argument.find('=');
    const std::string name = argument.substr(0, equals);
    if (name == "--help" || name == "-h") {
      std::fputs(usage, stdout);
      return std::nullopt;
    }
    if (name != "--epochs" && name != "--data" && name != "--out") {
      throw std::runtime_error("unknown argument \"" + argument + "\"; see --help");
    }
    std::string value;
    if (equals != std::string::npos) {
      value = argument.substr(equals + 1);
    } else if (k + 1 < arguments.size()) {
      value = arguments[++k];
    }
    if (value.empty()) throw std::runtime_error(name + " needs a value; see --help");
    if (name == "--epochs") options.epochs = parse_epochs(value);
    if (name == "--data") options.data = value;
    if (name == "--out") options.out = value;
  }
  return options;
}

void make_output_folder(const std::string& path) {
  std::error_code error;
  std::filesystem::create_directories(path, error);
  if (!error && access(path.c_str(), W_OK) != 0) error = {errno, std::generic_category()};
  if (error) throw std::runtime_error("cannot write to \"" + path + "\": " + error.message());
}
