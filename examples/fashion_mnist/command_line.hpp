#pragma once

#include <optional>
#include <span>
#include <string>

inline constexpr const char* fashion_mnist_folder = "/usr/share/datasets/fashion-mnist";

struct CommandLine {
  int epochs = 3;
  std::string data = fashion_mnist_folder;
  std::string out = "out";
};

/// Gives nothing if it has printed the help. Throws for an argument that it cannot use.
std::optional<CommandLine> parse_command_line(std::span<char* const> arguments);

/// Throws unless files can be written there, so that no training is lost.
void make_output_folder(const std::string& path);
