// Times workloads by the method of peers/timing.py, and prints one JSON line for each.
#include <sys/resource.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <iostream>

#include "workload.hpp"

namespace {

constexpr const char* usage = R"(usage: scripts/bench [WORKLOAD...] [OPTION...]

  --seconds S  how long to time each (default 2)
  --scale N    multiply the batch by N
  --samples N  take a batch of N in place of the workload's own
  --memory     also give the arena's bytes and the process's peak, and leave out the check
  --unchecked  only leave out the check
  --plan       print each step's kernels, and time nothing
  --steps N    run N steps and print the first number of each result, but check and time nothing
  --list       print the workloads' names
  --device D   cpu (the default) or cuda
  --tf32       let a GPU's products round their floats
  --ranks N    train in N processes, each on a whole batch
)";

struct Options {
  std::vector<std::string> names;
  double seconds = 2;
  std::int64_t scale = 1;
  std::int64_t samples = 0;  // the workload's own
  std::int64_t steps = 0;
  bool tf32 = false;
  bool checks = true;
  bool memory = false;
  bool plan = false;
  bool list = false;
  bool on_device = false;
};

#if defined(WITH_MPI)
/// All ranks must stop after the same step.
bool for_any_rank(bool own) {
  return etch::mpi::all_reduce_mean(etch::Scalar<double>(own ? 1 : 0)).item() > 0;
}
#else
bool for_any_rank(bool own) { return own; }
#endif

/// The median time of one call, after two that warm up.
double median_ms(const Step& step, double seconds) {
  using Clock = std::chrono::steady_clock;
  step.run();
  step.run();
  std::vector<double> samples;
  const auto deadline = Clock::now() + std::chrono::duration<double>(seconds);
  while (for_any_rank(samples.size() < 5 || Clock::now() < deadline)) {
    const auto start = Clock::now();
    step.run();
    samples.push_back(std::chrono::duration<double, std::milli>(Clock::now() - start).count());
  }
  std::ranges::sort(samples);
  return (samples[(samples.size() - 1) / 2] + samples[samples.size() / 2]) / 2;
}

using Maker = std::function<Step(std::int64_t samples)>;

/// Compares two steps with those of the reference kernels, which are too slow for a whole batch,
/// and for a large model. The second loss of a training step depends on every gradient of the
/// first.
void check(const std::string& name, const Workload& workload, const Maker& make, double tolerance) {
  const auto two_steps = [&](const Maker& maker) {
    const Step step = maker(std::min<std::int64_t>(workload.samples, 2));
    step.run();
    std::vector<double> first = step.result();
    step.run();
    return std::array{first, step.result()};
  };
  if (!workload.is_large) setenv("ETCH_REFERENCE", "1", 1);
  const auto want = two_steps(workload.on_host);
  unsetenv("ETCH_REFERENCE");
  const auto got = two_steps(make);
  double peak = 0;
  for (const double value : want[0]) peak = std::max(peak, std::abs(value));
  for (std::size_t k = 0; k < want[0].size(); ++k) {
    // A near-tie in a ReLU or a pool can move a gradient by a hundredth, whatever the kernels.
    const double allowed[] = {tolerance * peak,
                              tolerance * peak + 0.05 * std::abs(want[1][k] - want[0][k])};
    for (const std::size_t step : {0, 1}) {
      if (std::abs(got[step][k] - want[step][k]) <= allowed[step]) continue;
      throw std::runtime_error(name + " gives " + std::to_string(got[step][k]) +
                               " where the reference kernels give " +
                               std::to_string(want[step][k]));
    }
  }
}

double parse_number(const std::string& option, const std::string& text, double least) {
  char* end = nullptr;
  const double number = std::strtod(text.c_str(), &end);
  if (text.empty() || *end != 0 || !(number >= least && number <= 3600)) {
    throw std::runtime_error(option + " needs a number from " +
                             std::to_string(static_cast<int>(least)) + " to 3600, not \"" + text +
                             "\"");
  }
  return number;
}

std::string listed_workloads() {
  std::string text;
  for (const auto& [name, workload] : workloads()) text += " " + name;
  return text;
}

Options parse(const std::vector<std::string>& arguments) {
  Options options;
  for (std::size_t k = 0; k < arguments.size(); ++k) {
    const std::size_t equals = arguments[k].find('=');
    const std::string name = arguments[k].substr(0, equals);
    const auto value = [&] {
      return equals != std::string::npos ? arguments[k].substr(equals + 1)
             : ++k < arguments.size()    ? arguments[k]
                                         : "";
    };
    if (name == "--seconds") {
      options.seconds = parse_number(name, value(), 0);
    } else if (name == "--scale") {
      options.scale = std::lround(parse_number(name, value(), 1));
    } else if (name == "--samples") {
      options.samples = std::lround(parse_number(name, value(), 1));
    } else if (name == "--steps") {
      options.steps = std::lround(parse_number(name, value(), 1));
    } else if (name == "--tf32") {
      options.tf32 = true;
    } else if (name == "--ranks") {
      parse_number(name, value(), 1);  // the script has started them
    } else if (name == "--memory") {
      options.memory = true;
      options.checks = false;
    } else if (name == "--unchecked") {
      options.checks = false;
    } else if (name == "--plan") {
      options.plan = true;
    } else if (name == "--list") {
      options.list = true;
    } else if (name == "--device") {
      const std::string device = value();
      if (device != "cpu" && device != "cuda") throw std::runtime_error("--device is cpu or cuda");
      options.on_device = device == "cuda";
    } else if (workloads().contains(name)) {
      options.names.push_back(name);
    } else {
      throw std::runtime_error("no workload \"" + name + "\"; there are:" + listed_workloads());
    }
  }
  if (options.tf32 && !options.on_device) throw std::runtime_error("--tf32 needs --device cuda");
  const bool all = options.names.empty();
  for (const auto& [name, workload] : workloads()) {
    if (all) options.names.push_back(name);
  }
  return options;
}

void run(const Options& options, bool prints) {
  for (const std::string& name : options.names) {
    if (options.list) {
      std::puts(name.c_str());
      continue;
    }
    const Workload& workload = workloads().at(name);
    if (options.on_device && workload.on_device == nullptr)
      throw std::runtime_error("--device cuda needs the program that nvcc builds");
    const auto make = [&](std::int64_t samples) {
      return options.on_device ? workload.on_device(samples, options.tf32)
                               : workload.on_host(samples);
    };
    if (options.checks && !options.plan && options.steps == 0)
      check(name, workload, make, options.tf32 ? rounding_tolerance : workload.tolerance);
    const Step step =
        make((options.samples > 0 ? options.samples : workload.samples) * options.scale);
    if (options.plan) std::cout << name << '\n' << step.plan();
    for (std::int64_t k = 0; k < options.steps; ++k) {
      step.run();
      std::printf(R"({"workload": "%s", "result": %.9g})"
                  "\n",
                  name.c_str(), step.result().at(0));
    }
    if (options.plan || options.steps > 0) continue;
    const double ms = median_ms(step, options.seconds);
    if (!prints) continue;
    std::printf(R"({"workload": "%s", "peer": "etch", "ms": %.4f)", name.c_str(), ms);
    rusage used{};
    if (options.memory && getrusage(RUSAGE_SELF, &used) == 0) {
      std::printf(R"(, "arena_mb": %.1f, "peak_mb": %.1f)",
                  static_cast<double>(step.plan().arena_bytes) / 1e6,
                  static_cast<double>(used.ru_maxrss) * 1024 / 1e6);
    }
    std::puts("}");
    std::fflush(stdout);
  }
}

}  // namespace

int main(int argc, char** argv) {
  try {
    const std::vector<std::string> arguments(argv + 1, argv + argc);
    if (std::ranges::count(arguments, "--help") > 0) {
      std::printf("%s\nworkloads:%s\n", usage, listed_workloads().c_str());
      return 0;
    }
#if defined(WITH_MPI)
    const etch::mpi::World world;
    run(parse(arguments), world.rank() == 0);
#else
    run(parse(arguments), true);
#endif
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "bench: %s\n", error.what());
    return 1;
  }
}
