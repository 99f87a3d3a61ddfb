// The processes that train together. Built without MPI, there is one.
#pragma once

#if defined(WITH_MPI)

#include <etch/mpi.hpp>

using etch::mpi::all_reduce_mean;
using etch::mpi::World;

#else

struct World {
  static int rank() { return 0; }
  static int size() { return 1; }
  static int local_rank() { return 0; }
  static void broadcast(const auto& /*tree*/) {}
  static auto shard(const auto& samples) { return samples; }
};

constexpr void all_reduce_mean(const auto& /*tree*/) {}

#endif
