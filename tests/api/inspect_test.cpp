// The plan, the trace and the check for NaNs.
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#include "support/tensors.hpp"

using namespace etch;
using namespace test;
using Catch::Contains;

namespace {

using Images = Tensor<float, batch, 2, 6, 5>;
using Weight = Tensor<float, 4, 1, 3, 2>;
using Vector = Tensor<float, 3>;

constexpr auto features = [](const Images& x, const Weight& w) {
  return sum<2>(relu(conv2d<Stride<2, 1>, Groups<2>>(x, w)));
};

struct Switch {
  const char* name;

  explicit Switch(const char* variable, const char* value = "1") : name(variable) {
    setenv(name, value, 1);
  }
  Switch(const Switch&) = delete;
  Switch& operator=(const Switch&) = delete;
  ~Switch() { unsetenv(name); }
};

template <class F>
std::string standard_error_of(const F& f) {
  std::FILE* file = std::tmpfile();
  const int saved = dup(2);
  dup2(fileno(file), 2);
  f();
  dup2(saved, 2);
  close(saved);
  std::string text(4096, 0);
  text.resize(static_cast<std::size_t>(pread(fileno(file), text.data(), text.size(), 0)));
  std::fclose(file);
  return text;
}

}  // namespace

TEST_CASE("a plan gives each op's options and shapes, as text and as DOT") {
  const Plan plan = jit(features).plan(zeros<Images>({batch = 7}), Weight{});
  std::ostringstream text;
  text << plan;
  CHECK_THAT(text.str(),
             Contains("conv(kernel=[3, 2] stride=[2, 1] groups=2): float[7, 2, 6, 5]") &&
                 Contains("bytes of arena"));
  CHECK_THAT(plan.dot,
             Catch::StartsWith("digraph") && Contains("subgraph cluster") &&
                 Contains(R"(conv\nkernel=[3, 2] stride=[2, 1] groups=2\nfloat[7, 4, 2, 4])") &&
                 Contains("-> result0"));
  CHECK(std::ranges::count(plan.dot, '{') == std::ranges::count(plan.dot, '}'));
}

TEST_CASE("ETCH_TRACE prints a line for each kernel") {
  const auto x = zeros<Images>({batch = 7});
  const auto call = [&] { jit(features)(x, Weight{}); };
  CHECK(standard_error_of(call).empty());
  const Switch trace("ETCH_TRACE");
  const std::string lines = standard_error_of(call);
  const Plan plan = jit(features).plan(x, Weight{});
  CHECK(std::ranges::count(lines, '\n') == std::ssize(plan.kernels));
  CHECK_THAT(lines, Contains(" ms  kernel 0: " + plan.kernels[0]));
}

TEST_CASE("ETCH_TRACE counts a kernel's products, bytes and pieces for any number of threads") {
  using Left = Tensor<float, 1200, 100>;
  using Right = Tensor<float, 100, 256>;
  Rng rng{0};
  const auto a = normal<Left>(rng);
  const auto b = normal<Right>(rng);
  Tensor<float, 1200, 256> y;
  const auto line_on = [&](int threads) {
    const auto product = [](const Left& x, const Right& w) { return matmul(x, w); };
    return standard_error_of([&] { y = jit(product, Host{.threads = threads})(a, b); });
  };
  line_on(24);
  const auto shared = y;

  const Switch trace("ETCH_TRACE", "pieces");
  CHECK_THAT(line_on(1), Contains("| 30720000 multiply-adds, 1811200 bytes, 0 pieces in 0 loops"));
  const std::string line = line_on(24);
  const std::size_t bytes = line.find("bytes, ");
  REQUIRE(bytes != std::string::npos);
  CHECK(std::stoi(line.substr(bytes + 7)) >= 20);
  CHECK_THAT(line, Contains("pieces in 1 loops, about ") && Contains(" ms on 24 threads"));
  CHECK(elements(y) == elements(shared));
}

TEST_CASE("ETCH_CHECK_FINITE names the first kernel that makes a NaN or an infinity") {
  const Switch check("ETCH_CHECK_FINITE");
  auto step = jit([](Vector& x, Vector& count) {
    count += 1;
    x = cumsum<0>(log(cumsum<0>(x)));
  });
  Vector count;
  Vector negative{1, -2, 0};
  Vector zero;
  CHECK_ERROR(step(negative, count), "made a NaN: log: float[3]");
  CHECK_ERROR(step(zero, count), "made an infinity: log");
  CHECK(elements(negative) == Floats{1, -2, 0});
  CHECK(elements(count) == Floats{0, 0, 0});
  Vector fine{1, 0, 0};
  step(fine, count);
  CHECK(elements(count) == Floats{1, 1, 1});
}

TEST_CASE("an epilogue takes an operand for each sample, and writes a row-major result itself") {
  using Input = Tensor<float, batch, 16, 21, 13>;
  using Taps = Tensor<float, 40, 16, 3, 3>;
  using Shifts = Tensor<float, batch, 40, 1, 1>;
  const auto shifted = [](const Taps& w, const Input& x, const Shifts& s) {
    return conv2d<Padding<1>>(x, w) + s;
  };
  Rng rng{3};
  const Taps w = normal<Taps>(rng);
  for (const bool direct : {false, true}) {
    auto step = jit(shifted, Host{.threads = 2, .direct_convolution = direct}).freeze(w);
    for (const int samples : {5, 1, 0}) {
      const Input x = normal<Input>(rng, {batch = samples});
      const Shifts s = normal<Shifts>(rng, {batch = samples});
      const Tensor plain = conv2d<Padding<1>>(x, w);
      CHECK(distance(step(x, s), plain + s) < 1e-3);
      CHECK(step.plan(x, s).kernels.size() == 2);  // the input's copy, and the convolution
    }
  }
}
