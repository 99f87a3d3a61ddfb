// Times workloads by the method of peers/timing.py, and prints one JSON line for each.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <stdexcept>
#include <string>
#include <vector>

#include "workloads.hpp"

namespace {

using Clock = std::chrono::steady_clock;

/// The median time of one call, after two that warm up.
double median_ms(const Step& step, double seconds) {
  step();
  step();
  std::vector<double> samples;
  const auto deadline = Clock::now() + std::chrono::duration<double>(seconds);
  while (samples.size() < 5 || Clock::now() < deadline) {
    const auto start = Clock::now();
    step();
    samples.push_back(std::chrono::duration<double, std::milli>(Clock::now() - start).count());
  }
  std::ranges::sort(samples);
  return (samples[(samples.size() - 1) / 2] + samples[samples.size() / 2]) / 2;
}

double parse_seconds(const std::string& text) {
  char* end = nullptr;
  const double seconds = std::strtod(text.c_str(), &end);
  if (text.empty() || *end != 0 || !(seconds >= 0 && seconds <= 3600)) {
    throw std::runtime_error("--seconds needs a number from 0 to 3600, not \"" + text + "\"");
  }
  return seconds;
}

void run(const std::vector<std::string>& arguments) {
  const std::map<std::string, Step (*)()> workloads = {{"cnn_train", cnn_train},
                                                       {"fused_reduce", fused_reduce}};
  std::vector<std::string> all;
  std::string listed;
  for (const auto& [name, make] : workloads) {
    all.push_back(name);
    listed += " " + name;
  }

  std::vector<std::string> chosen;
  double seconds = 2;
  for (std::size_t k = 0; k < arguments.size(); ++k) {
    const std::string& argument = arguments[k];
    if (argument == "--help") {
      std::printf("usage: scripts/bench [WORKLOAD...] [--seconds S]\nworkloads:%s\n",
                  listed.c_str());
      return;
    }
    if (argument == "--seconds") {
      seconds = parse_seconds(++k < arguments.size() ? arguments[k] : "");
    } else if (workloads.contains(argument)) {
      chosen.push_back(argument);
    } else {
      throw std::runtime_error("no workload \"" + argument + "\"; there are:" += listed);
    }
  }
  for (const std::string& name : chosen.empty() ? all : chosen) {
    std::printf("{\"workload\": \"%s\", \"peer\": \"etch\", \"ms\": %.4f}\n", name.c_str(),
                median_ms(workloads.at(name)(), seconds));
    std::fflush(stdout);
  }
}

}  // namespace

int main(int argc, char** argv) {
  try {
    run({argv + 1, argv + argc});
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "bench: %s\n", error.what());
    return 1;
  }
}
