#include <atomic>
#include <catch2/catch.hpp>
#include <etch/etch.hpp>
#include <thread>

#include "process.hpp"

using namespace etch;
using namespace test;

namespace {

using Line = Tensor<float, batch>;

constexpr auto total = [](const Line& x) { return sum(x); };

Line long_line() {
  Rng rng{1};
  return normal<Line>(rng, {batch = 300'001});
}

}  // namespace

TEST_CASE("tiny work starts no threads") {
  CHECK(holds_in_child([] {
    const Line x{1, 2, 3};
    return jit(total, Host{8})(x).item() == 6 && sum(x).item() == 6 && thread_count() == 1;
  }));
}

TEST_CASE("a step gives the same bits however many of its threads can be started") {
  const Line x = long_line();
  const float want = jit(total, Host{8})(x).item();
  const int allowed = GENERATE(0, 4);
  CHECK(holds_in_child([&] {
    allow_threads(allowed);
    return jit(total, Host{8})(x).item() == want;
  }));
}

TEST_CASE("a forked child runs steps and statements, whatever its parent was doing") {
  const Line x = long_line();
  auto old = jit(total, Host{3});
  const float want = old(x).item();
  const float want_of_statement = sum(x).item();
  std::atomic<bool> running = false;
  const std::jthread busy([&](const std::stop_token& stop) {
    for (auto own = old; !stop.stop_requested(); running = true) own(x);
  });
  while (!running) std::this_thread::yield();
  for (int round = 0; round < 10; ++round) {
    CHECK(holds_in_child([&] {
      return old(x).item() == want && thread_count() == 3 &&
             jit(total, Host{3})(x).item() == want && sum(x).item() == want_of_statement;
    }));
  }
}
