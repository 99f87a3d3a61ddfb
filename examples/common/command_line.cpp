#include "command_line.hpp"

#include <unistd.h>

#include <cerrno>
#include <charconv>
#include <cmath>
#include <cstdio>
#include <filesystem>
#include <optional>
#include <span>
#include <stdexcept>

namespace {

/// Gives nothing if the help is wanted.
std::optional<CommandLine> parse(std::span<char* const> arguments, CommandLine options) {
  for (std::size_t k = 0; k < arguments.size(); ++k) {
    const std::string argument = arguments[k];
    const std::size_t equals = argument.find('=');
    const std::string name = argument.substr(0, equals);
    if (name == "--help" || name == "-h") return std::nullopt;
    if (const auto lone = options.values.find("");
        !argument.starts_with('-') && lone != options.values.end() && lone->second.empty()) {
      lone->second = argument;
      continue;
    }
    if (name.empty() || !options.values.contains(name)) {
      throw std::runtime_error("unknown argument \"" + argument + "\"; see --help");
    }
    std::string value;
    if (options.values[name] == CommandLine::absent ||
        options.values[name] == CommandLine::present) {
      if (equals != std::string::npos)
        throw std::runtime_error(name + " takes no value; see --help");
      value = CommandLine::present;
    } else if (equals != std::string::npos) {
      value = argument.substr(equals + 1);
    } else if (k + 1 < arguments.size()) {
      value = arguments[++k];
    }
    if (value.empty()) throw std::runtime_error(name + " needs a value; see --help");
    options.values[name] = value;
  }
  return options;
}

}  // namespace

int CommandLine::count(const std::string& name) const {
  const std::string& digits = text(name);
  int number = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), number);
  if (error != std::errc{} || end != digits.data() + digits.size() || number < 1) {
    throw std::runtime_error(name + " needs a whole number from 1 up, not \"" + digits + "\"");
  }
  return number;
}

double CommandLine::amount(const std::string& name) const {
  const std::string& digits = text(name);
  double number = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), number);
  if (error != std::errc{} || end != digits.data() + digits.size() || !std::isfinite(number) ||
      number < 0)
    throw std::runtime_error(name + " needs a number from 0 up, not \"" + digits + "\"");
  return number;
}

const std::string& CommandLine::required(const std::string& name, const char* meaning) const {
  if (text(name).empty())
    throw std::runtime_error(std::string("it needs ") + meaning + "; see --help");
  return text(name);
}

const std::string& CommandLine::output_folder(const std::string& name) const {
  const std::string& path = text(name);
  std::error_code error;
  std::filesystem::create_directories(path, error);
  if (!error && access(path.c_str(), W_OK) != 0) error = {errno, std::generic_category()};
  if (error) throw std::runtime_error("cannot write to \"" + path + "\": " + error.message());
  return path;
}

int Example::main(int argc, char** argv) const {
  try {
    CommandLine known = defaults;
    known.values.emplace("--device", "cpu");
    if (const auto options = parse({argv + 1, argv + argc}, known)) {
      run(*options);
    } else {
      std::fputs(usage, stdout);
    }
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s: %s\n", name, error.what());
    return 1;
  }
}
