// Programs that could go wrong without a sign. Each is right, or is refused.
#include <pthread.h>

#include <atomic>
#include <cmath>
#include <thread>

#include "support/small_net.hpp"
#include "support/tensors.hpp"

using namespace etch;
using namespace test;

namespace {

using Line = Tensor<float, length>;
using Bytes = Tensor<std::uint8_t, 2>;

template <class To, class From>
concept Assignable =
    requires(To&& to, From&& from) { std::forward<To>(to) = std::forward<From>(from); };

}  // namespace

TEST_CASE("what an op returns cannot be assigned") {
  using Slice = decltype(slice<0, 0, 1>(Line{}));
  STATIC_REQUIRE_FALSE(Assignable<Slice, Slice>);
  STATIC_REQUIRE_FALSE(Assignable<Slice, const Slice&>);
  STATIC_REQUIRE_FALSE(Assignable<Line, Line>);
  STATIC_REQUIRE_FALSE(Assignable<View<Line>, View<Line>>);
  STATIC_REQUIRE(Assignable<Slice&, Slice>);
  STATIC_REQUIRE(Assignable<View<Line>&, View<Line>>);
}

TEST_CASE("a number that the element type cannot hold is refused") {
  const Bytes x{100, 255};
  CHECK(elements(clamp(x, 0, 255)) == elements(x));
  CHECK_ERROR(clamp(x, 0, 256), "256 does not fit the element type uint8");
  CHECK_ERROR(x < -1, "-1 does not fit");
  CHECK_ERROR(where(x > 0, x, 300), "300");
  CHECK_ERROR(pad<Padding<1>>(x, 999), "999");
  CHECK_ERROR(cast<int>(x) * 3'000'000'000, "3000000000 does not fit the element type int32");
  CHECK_ERROR(cast<std::int64_t>(x) + ~std::uint64_t{0}, "18446744073709551615");
  CHECK_ERROR((x > 0) == 2, "bool");
  CHECK_ERROR(Scalar<std::uint8_t>(256), "256");
  CHECK_ERROR(full<Bytes>(-3), "-3");
  CHECK_ERROR(full<Bytes>(2.5), "2.5");
  CHECK_ERROR(full<Bytes>(NAN), "nan");
  CHECK(full<Bytes>(2.0)(1) == 2);
  CHECK(Rng{~std::uint64_t{0}}.seed.item() == -1);

  using Counts = Tensor<std::uint8_t, length>;
  auto count = jit([](const Counts& like) { return like + arange<Counts>(); });
  CHECK(count(zeros<Counts>({length = 256}))(255) == 255);
  CHECK_ERROR(count(zeros<Counts>({length = 257})), "256 does not fit");
  CHECK_ERROR(arange<Counts>({length = 257}), "256 does not fit");
}

TEMPLATE_TEST_CASE("an integer type takes just the whole numbers in its range", "", bool,
                   std::uint8_t, std::int32_t, std::int64_t) {
  using Limits = std::numeric_limits<TestType>;
  const auto check = [](auto number) {
    CAPTURE(number);
    const long double exact = number;
    if (exact >= Limits::lowest() && exact <= Limits::max() && exact == std::trunc(exact)) {
      CHECK(full<Scalar<TestType>>(number).item() == exact);
    } else {
      CHECK_ERROR(full<Scalar<TestType>>(number), "does not fit");
    }
  };
  for (int bit = 0; bit < 64; ++bit) {
    const std::uint64_t power = std::uint64_t{1} << bit;
    for (const std::uint64_t bits : {power - 1, power, power + 1, -power - 1, -power}) {
      check(bits);
      check(static_cast<std::int64_t>(bits));
      check(static_cast<std::int32_t>(bits));
      check(static_cast<float>(static_cast<std::int64_t>(bits)));
      check(static_cast<double>(bits));
      check(static_cast<double>(static_cast<std::int64_t>(bits)) / 2);
    }
  }
}

TEST_CASE("a span writes to its own tensor, and to no copy") {
  Line x{1, 2};
  const std::span cells = x.mutable_values();
  const Line copy = x;
  Line assigned;
  assigned = x;
  const auto lazy = x + 0;
  auto frozen = jit([](const Line& own, const Line& y) { return own + y; }).freeze(x);
  jit([](Line& own) { own *= 2; })(x);
  const Line doubled = x;
  cells[0] = 9;
  CHECK(elements(x) == Floats{9, 4});
  CHECK(elements(stack(copy, assigned, lazy, frozen(Line{0, 0}), doubled)) ==
        Floats{1, 2, 1, 2, 1, 2, 1, 2, 2, 4});
}

TEST_CASE("threads that share a jit object take turns") {
  using Matrix = Tensor<float, batch, 16>;
  auto step = jit([](const Matrix& x) { return sum(matmul(transpose(x), x + 0)); }, Host{1});
  std::atomic<int> wrong = 0;
  const auto serve = [&](int k) {
    const Matrix x = full<Matrix>(k, {batch = std::int64_t{8} * k});
    const auto want = static_cast<float>(256 * 8 * k * k * k);
    for (int call = 0; call < 3000; ++call) wrong += step(x).item() != want ? 1 : 0;
  };
  {
    const std::jthread threads[] = {std::jthread(serve, 1), std::jthread(serve, 2),
                                    std::jthread(serve, 3)};
  }
  CHECK(wrong == 0);
}

TEST_CASE("a statement works in the destructor of a thread-local object") {
  static float total = 0;
  struct Last {
    Last() = default;
    Last(const Last&) = delete;
    Last& operator=(const Last&) = delete;
    ~Last() { total += sum(Line{1, 2} * 2).item(); }
  };
  std::jthread([] {
    thread_local const Last last;  // made before etch's own state, and so destroyed after it
    total = sum(Line{1, 2} * 2).item();
  }).join();
  CHECK(total == 12);
}

TEST_CASE("a training step runs on a stack of 128 KB, with room to spare") {
  const auto train = [](void* loss) -> void* {
    char spare[32 * 1024];  // taken here, since Arm allows no smaller stack
    asm volatile("" : : "r"(spare) : "memory");
    using Small = SmallNet<float>;
    Rng rng{1};
    auto net = nn::init<Small::Net>(rng);
    Small::Adam adam;
    const auto [x, y] = Small::samples(rng, 64);
    for (const int threads : {1, 2})
      *static_cast<float*>(loss) = jit(Small::step, Host{threads})(net, adam, x, y).item();
    return nullptr;
  };
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  REQUIRE(pthread_attr_setstacksize(&attributes, std::size_t{128} * 1024) == 0);
  pthread_t thread{};
  float loss = 0;
  REQUIRE(pthread_create(&thread, &attributes, train, &loss) == 0);
  pthread_join(thread, nullptr);
  pthread_attr_destroy(&attributes);
  CHECK(loss > 0);
}
