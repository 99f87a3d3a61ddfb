// What the workloads share. They are those of peers/torch_peer.py, against etch's public API.
#pragma once

#include <algorithm>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#if defined(__CUDACC__)
#include <etch/cuda.cuh>
#else
#include <etch/etch.hpp>
#endif
#if defined(WITH_MPI)
#include <etch/mpi.hpp>
#endif

struct Step {
  std::function<void()> run;
  std::function<std::vector<double>()> result;  // of the last run
  std::function<etch::Plan()> plan;
};

struct Workload {
  std::int64_t samples;
  Step (*on_host)(std::int64_t samples);
  Step (*on_device)(std::int64_t samples, bool tf32);  // null unless nvcc compiled it
  double tolerance;       // against the reference kernels, as a share of the largest result
  bool is_large = false;  // if so, it is checked against the host's usual kernels
};

/// Where values are rounded to 8 or 16 bits on the way, a last bit of a float can tip them.
inline constexpr double rounding_tolerance = 1e-2;

/// A program that is built with this runs its models under `autocast`.
#if defined(WITH_BFLOAT16)
constexpr auto in_precision(auto f) { return etch::autocast<etch::bfloat16>(f); }
inline constexpr double usual_tolerance = 2 * rounding_tolerance;
#else
constexpr auto in_precision(auto f) { return f; }
inline constexpr double usual_tolerance = 1e-4;
#endif

inline std::map<std::string, Workload>& workloads() {
  static std::map<std::string, Workload> all;
  return all;
}

/// `Make{}(executor, samples)` gives the step.
template <class Make>
bool add_workload(const std::string& name, std::int64_t samples, Make /*make*/,
                  double tolerance = usual_tolerance) {
  Workload workload{samples, [](std::int64_t count) { return Make{}(etch::Host{}, count); },
                    nullptr, tolerance};
#if defined(__CUDACC__)
  workload.on_device = [](std::int64_t count, bool tf32) {
    Step step = Make{}(etch::Cuda{.tf32 = tf32}, count);
    step.run = [run = step.run] {
      run();
      if (cudaDeviceSynchronize() != cudaSuccess) throw etch::Error("the device has failed");
    };
    return step;
  };
#endif
  return workloads().emplace(name, workload).second;
}

/// A deep model magnifies rounding, and takes the reference kernels too long.
template <class Make>
bool add_large_workload(const std::string& name, std::int64_t samples, Make make) {
  const bool is_new = add_workload(name, samples, make, std::max(usual_tolerance, 1e-3));
  workloads().at(name).is_large = true;
  return is_new;
}

/// Calls a `jit` object with the same arguments each time.
template <class Jit, class... Arguments>
Step step_of(Jit jit, Arguments... arguments) {
  struct State {
    Jit jit;
    std::tuple<Arguments...> arguments;
    std::invoke_result_t<Jit&, Arguments&...> result;
  };
  const std::shared_ptr<State> state(new State{std::move(jit), {std::move(arguments)...}, {}});
  const auto result = [state] {
    std::vector<double> all;
    etch::for_each_parameter(
        [&](const auto& x) { all.insert(all.end(), x.values().begin(), x.values().end()); },
        state->result);
    return all;
  };
  const auto plan = [state] {
    return std::apply([&](auto&... all) { return state->jit.plan(all...); }, state->arguments);
  };
  const auto run = [state] {
    state->result = {};  // the peers drop theirs too
    state->result = std::apply(state->jit, state->arguments);
  };
  return {run, result, plan};
}

/// A step of an optimizer on `Loss{}(net, data...)`.
template <class Loss>
struct Train {
  template <class Net, class... Data>
  constexpr auto operator()(Net& net, auto& optimizer, Data&... data) const {
    auto [loss, gradients] =
        etch::value_and_grad(in_precision([&](Net& at) { return Loss{}(at, data...); }))(net);
#if defined(WITH_MPI)
    etch::mpi::all_reduce_mean(gradients);
#endif
    optimizer.step(net, gradients);
    return loss;
  }
};

struct Classify {
  constexpr auto operator()(auto& net, const auto& x, const auto& y) const {
    return cross_entropy(net(x, etch::nn::training), y);
  }
};

struct Infer {
  constexpr auto operator()(auto& net, const auto& x) const {
    return in_precision([&](const auto& own) { return eval(net(own, etch::nn::inference)); })(x);
  }
};

template <auto... E>
etch::Tensor<std::int64_t, E...> random_labels(etch::Rng& rng, int classes,
                                               const etch::Sizes& sizes) {
  return etch::cast<std::int64_t>(classes * etch::uniform<etch::Tensor<float, E...>>(rng, sizes));
}
