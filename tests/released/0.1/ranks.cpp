// Data-parallel training, in two processes on one machine.
#include <etch/mpi.hpp>

#include "expect.hpp"

using namespace etch;

int main() {
  return run([] {
    using Line = Tensor<float, batch>;
    const mpi::World world;
    expect(world.size() == 2 && world.local_rank() == world.rank());
    Line samples = world.rank() == 1 ? Line{1, 2, 6} : Line{};
    world.broadcast(samples, 1);
    auto average = jit([](const Line& x) { return mpi::all_reduce_mean(eval(mean(x))); });
    expect(average(world.shard(samples)), {3});
    Scalar<double> own = world.rank();
    mpi::all_reduce_mean(own, 1 + 2 * world.rank());
    expect(own, {0.75});
  });
}
