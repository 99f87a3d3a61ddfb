// The arguments of an example, and its errors.
#pragma once

#include <map>
#include <string>

/// Each option's value, by its name, such as "--epochs". The name "" is for an argument without
/// one.
struct CommandLine {
  /// The values of an option that takes none. No argument can hold a zero byte.
  static inline const std::string absent{"\0n", 2};
  static inline const std::string present{"\0y", 2};

  std::map<std::string, std::string> values;

  [[nodiscard]] const std::string& text(const std::string& name) const { return values.at(name); }

  [[nodiscard]] bool has(const std::string& name) const { return text(name) == present; }

  /// Throws unless it is a whole number from 1 up.
  [[nodiscard]] int count(const std::string& name) const;

  /// Throws unless it is a finite number from 0 up.
  [[nodiscard]] double amount(const std::string& name) const;

  /// Throws if it was not given.
  [[nodiscard]] const std::string& required(const std::string& name, const char* meaning) const;

  /// Makes the folder, and throws unless files can be written there, so that no training is lost.
  [[nodiscard]] const std::string& output_folder(const std::string& name) const;
};

struct Example {
  const char* name;
  const char* usage;
  CommandLine defaults;
  void (*run)(const CommandLine&);

  /// Prints the usage for --help, and any error. Gives the program's exit status.
  int main(int argc, char** argv) const;
};
