// A shared library with its own copy of the workers, which it uses even while it is unloaded.
#include "loops.hpp"

namespace {

test::LastLoop at_unloading{4};

}  // namespace

extern "C" void run_loops(int threads, int* successes) {
  if (test::loop_is_right(threads)) ++*successes;
  at_unloading.successes = successes;
}
