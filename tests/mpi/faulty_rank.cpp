// Rank 1 goes wrong in the way that the first argument names, while the others wait for it. With a
// second argument it outlives its error until rank 0 has made that file.
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <etch/mpi.hpp>

#include "support/executor.hpp"

namespace {

using namespace etch;
using Row = Tensor<float, 3>;

/// Its index is checked only after the mean, which leaves the others nothing to throw from.
constexpr auto late_check = [](const Row& x, const Scalar<std::int64_t>& offset) {
  return one_hot<2>(cast<std::int64_t>(mpi::all_reduce_mean(eval(sum(x)))) + offset);
};

/// Under nvcc, each rank has a GPU.
TestExecutor executor_of([[maybe_unused]] int rank) {
#if defined(__CUDACC__)
  return {.device = rank};
#else
  return {};
#endif
}

void go_wrong(const std::string& way) {
  if (way.starts_with("throws")) throw Error("its own message");
  if (way == "exits") std::exit(0);
  if (way == "killed") std::raise(SIGKILL);
  if (way == "differs") mpi::all_reduce_mean(Tensor<float, 4>{});
  if (way == "forks") {
    if (fork() == 0) std::exit(0);
    wait(nullptr);
  }
}

}  // namespace

int main(int argc, char** argv) {
  const std::string way = argc > 1 ? argv[1] : "";
  int rank = 0;
  try {
    Row x;
    if (way == "alone") mpi::all_reduce_mean(x);
    const mpi::World world;
    rank = world.rank();
    auto average = jit([](Row& own) { mpi::all_reduce_mean(own); }, executor_of(rank));
    average(x);
    // Reading waits for the device. An emulator would run its pending work in the child too.
    if (way == "forks" && x(0) != 0) return 2;
    if (rank == 1 && way == "returns") return 0;
    if (rank == 1) go_wrong(way);
    try {
      if (way == "late") jit(late_check)(x, rank == 1 ? 7 : 0);
    } catch (const Error& error) {
      std::fprintf(stderr, "rank %d goes on: %s\n", rank, error.what());
    }
    if (way == "throws_before_broadcast") world.broadcast(x, 1);
    average(x);
    return x(0) == 0 ? 0 : 2;
  } catch (const Error& error) {
    if (argc > 2 && rank == 0) std::fclose(std::fopen(argv[2], "w"));
    while (argc > 2 && access(argv[2], F_OK) != 0) usleep(1000);
    std::fprintf(stderr, "rank %d caught: %s\n", rank, error.what());
    return 1;
  }
}
