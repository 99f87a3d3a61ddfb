// Rank 1 goes wrong in the way that the argument names, while the others wait for it.
#include <csignal>
#include <cstdio>
#include <etch/mpi.hpp>

int main(int argc, char** argv) {
  using namespace etch;
  const std::string way = argc > 1 ? argv[1] : "";
  try {
    Tensor<float, 3> x;
    if (way == "alone") mpi::all_reduce_mean(x);
    const mpi::World world;
    mpi::all_reduce_mean(x);
    if (world.rank() == 1) {
      if (way == "throws") throw Error("its own message");
      if (way == "returns") return 0;
      if (way == "killed") std::raise(SIGKILL);
      if (way == "differs") mpi::all_reduce_mean(Tensor<float, 4>{});
    }
    mpi::all_reduce_mean(x);
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
