// Where tensors live, the user's own streams and memory, and faults.
#include <algorithm>
#include <etch/cuda.cuh>
#include <numeric>
#include <thread>

#include "counter.hpp"
#include "support/tensors.hpp"

namespace test {
namespace {

using namespace etch;
using Line = Tensor<float, batch>;

constexpr auto add_to = [](Line& total, const Line& x) { total = total + x; };
constexpr auto twice = [](const Line& x) { return 2 * x; };

class DeviceFloats {
 public:
  explicit DeviceFloats(const Floats& values) : count_(values.size()) {
    REQUIRE(cudaMalloc(&data_, count_ * sizeof(float)) == cudaSuccess);
    REQUIRE(cudaMemcpy(data_, values.data(), count_ * sizeof(float), cudaMemcpyDefault) ==
            cudaSuccess);
    REQUIRE(cudaDeviceSynchronize() == cudaSuccess);
  }
  DeviceFloats(const DeviceFloats&) = delete;
  DeviceFloats& operator=(const DeviceFloats&) = delete;
  ~DeviceFloats() { cudaFree(data_); }

  [[nodiscard]] std::span<float> span() const { return {data_, count_}; }

 private:
  float* data_ = nullptr;
  std::size_t count_;
};

Floats fetch(const float* data, std::size_t count) {
  Floats values(count);
  REQUIRE(cudaMemcpy(values.data(), data, count * sizeof(float), cudaMemcpyDeviceToHost) ==
          cudaSuccess);
  return values;
}

TEST_CASE("a result stays on the device until the host reads it") {
  REQUIRE(Cuda::available());
  const Line x{1, 2, 3};
  Line y = eval(2 * x, Cuda{});
  const Calls calls = count_calls([&] { y = eval(y + x, Cuda{}); });
  CHECK(calls.waits == 0);
  CHECK(calls.copied_bytes <= 8);  // the constants; neither x nor y
  CHECK(text(y) == "[3. 6. 9.]");
  CHECK(elements(y - x) == Floats{2, 4, 6});
  CHECK(elements(eval(Line{} + 1, Cuda{})).empty());
}

TEST_CASE("results that are kept are not overwritten, and may be passed back") {
  auto step = jit(twice, Cuda{});
  std::vector<Line> kept{Line{1, 3}};
  for (int k = 0; k < 6; ++k) kept.push_back(step(kept.back()));
  for (int k = 0; k < 7; ++k) CHECK(elements(kept[k]) == Floats{1.0F * (1 << k), 3.0F * (1 << k)});
}

TEST_CASE("a tensor that is passed to be read too shows its old value") {
  auto step = jit([](Line& a, const Line& b) { a = a + flip<0>(b); }, Cuda{});
  Line x{1, 2, 4};
  for (int k = 0; k < 3; ++k) step(x, x);
  CHECK(elements(x) == Floats{20, 16, 20});
}

TEST_CASE("an assigned tensor takes new sizes, and a scalar goes back and forth") {
  auto step = jit(
      [](Line& out, Scalar<std::int64_t>& calls, const Line& x) {
        out = x;
        calls = calls + 1;
      },
      Cuda{});
  Line out;
  Scalar<std::int64_t> calls = 5;
  step.prepare(out, calls, Line{1, 2, 3});
  CHECK(out.extent(0) == 0);
  step(out, calls, Line{1, 2, 3});
  calls.mutable_values()[0] += 10;
  step(out, calls, Line{4});
  jit([](Scalar<std::int64_t>& n) { n = n * 2; })(calls);
  step(out, calls, Line{5, 6});
  CHECK(elements(out) == Floats{5, 6});
  CHECK(calls.item() == 35);
}

TEST_CASE("frozen arguments are uploaded once") {
  using Weights = Tensor<float, 4096>;
  auto scale = jit([](const Weights& w, const Line& x) { return x * sum(w); }, Cuda{})
                   .freeze(ones<Weights>());
  CHECK(elements(scale(Line{1, 2})) == Floats{4096, 8192});
  CHECK(count_calls([&] { scale(Line{3, 1}); }).copied_bytes == 4 * sizeof(float));
  CHECK(elements(scale(Line{2, 1, 0})) == Floats{8192, 4096, 0});
}

struct Scale {
  ETCH_MODULE(Scale, (Line, weights));
};

constexpr auto scale_by = [](const Scale& scale, Line& x) { x = x * scale.weights; };

TEST_CASE("a model's weights are on the device once, for all steps and streams") {
  cudaStream_t stream = nullptr;
  REQUIRE(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking) == cudaSuccess);
  Scale scale{{2, 3}};
  Line x{1, 1};
  Line y{1, 1};
  auto first = jit(scale_by, Cuda{});
  auto second = jit(scale_by, Cuda{.stream = stream});
  second(Scale{{1, 1}}, y);
  first(scale, x);
  CHECK(count_calls([&] { second(scale, y); }).copied_bytes == 0);
  scale.weights.mutable_values()[0] = 5;  // which the second step must not see yet
  first(scale, x);
  CHECK(elements(x) == Floats{10, 9});
  CHECK(elements(y) == Floats{2, 3});
  second(scale, y);
  jit(add_to, Cuda{})(scale.weights, x);
  CHECK(elements(scale.weights) == Floats{15, 12});
  CHECK(elements(y) == Floats{10, 9});
  REQUIRE(cudaStreamDestroy(stream) == cudaSuccess);
}

TEST_CASE("layers that share a step stay on the device, but a long list of batches does not") {
  const auto fourth_pass = [](int count) {
    std::vector<Scale> list;
    for (int k = 0; k < count; ++k) list.push_back({{k == 1 ? 2.0F : 1.0F, k == 2 ? 3.0F : 1.0F}});
    auto step = jit(scale_by, Cuda{});
    Line x{1, 1};
    Calls calls;
    for (int pass = 0; pass < 4; ++pass)
      calls = count_calls([&] { std::ranges::for_each(list, [&](auto& own) { step(own, x); }); });
    CHECK(elements(x) == Floats{16, 81});
    CHECK(calls.graph_launches == count);
    return calls.copied_bytes;
  };
  CHECK(fourth_pass(80) == 0);
  CHECK(fourth_pass(200) == 199 * 2 * sizeof(float));
}

TEST_CASE("views borrow the memory of the device or of the host") {
  auto step = jit(add_to, Cuda{});
  const DeviceFloats memory({1, 2, 3, 4});
  Floats own{10, 20, 30};
  step(device_view<Line>(memory.span().first(3)), view<Line>(own));
  step(view<Line>(own), device_view<Line>(memory.span().data(), {batch = 3}));
  CHECK(own == Floats{21, 42, 63});
  for (int k = 0; k < 3; ++k)
    step(device_view<Line>(memory.span().last(3)), device_view<Line>(memory.span().first(3)));
  CHECK(fetch(memory.span().data(), 4) == Floats{11, 55, 132, 180});

  CHECK_ERROR(step(device_view<Line>(std::span(own)), Line{1, 2, 3}), "the memory is the host's");
  CHECK_ERROR(jit(twice)(device_view<Line>(memory.span())),
              "the host cannot use a device's memory");
}

TEST_CASE("device_data gives a tensor's elements on the device") {
  const Line x{1, 2};
  CHECK(fetch(device_data(x), 2) == Floats{1, 2});
  const Tensor<float, 3> none;
  CHECK(fetch(device_data(none), 3) == Floats{0, 0, 0});
  Line y = x;
  REQUIRE(cudaMemset(device_data(y), 0, sizeof(float)) == cudaSuccess);
  CHECK(elements(y) == Floats{0, 2});
  CHECK(elements(x) == Floats{1, 2});
}

TEST_CASE("work is ordered on the user's streams, and across them") {
  cudaStream_t streams[2];
  for (cudaStream_t& stream : streams)
    REQUIRE(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking) == cudaSuccess);
  const DeviceFloats memory({5, 7});
  Line total{0, 0};
  {
    auto first = jit(add_to, Cuda{.stream = streams[0]});
    auto second = jit(add_to, Cuda{.stream = streams[1]});
    REQUIRE(cudaMemsetAsync(memory.span().data(), 0, sizeof(float), streams[0]) == cudaSuccess);
    for (int k = 0; k < 3; ++k) {
      first(total, device_view<Line>(memory.span()));
      second(total, total);
    }
  }
  for (cudaStream_t stream : streams) REQUIRE(cudaStreamDestroy(stream) == cudaSuccess);
  CHECK(elements(total) == Floats{0, 98});
}

TEST_CASE("one object on each thread's own stream keeps its calls in order") {
  auto step = jit(add_to, Cuda{.stream = cudaStreamPerThread});
  Line total{0};
  for (int k = 0; k < 3; ++k) {
    step(total, Line{1});
    std::thread([&] { step(total, total); }).join();
  }
  CHECK(elements(total) == Floats{14});
}

TEST_CASE("memory from device_data outlasts the work that was queued on it") {
  cudaStream_t stream = nullptr;
  REQUIRE(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking) == cudaSuccess);
  const DeviceFloats seen({0, 0});
  {
    const Line x{3, 4};
    const float* data = device_data(x, Cuda{.stream = stream});
    REQUIRE(cudaMemcpyAsync(seen.span().data(), data, 2 * sizeof(float), cudaMemcpyDefault,
                            stream) == cudaSuccess);
  }
  CHECK(elements(eval(Line{7, 7} + 1, Cuda{})) == Floats{8, 8});
  REQUIRE(cudaStreamSynchronize(stream) == cudaSuccess);
  REQUIRE(cudaStreamDestroy(stream) == cudaSuccess);
  CHECK(fetch(seen.span().data(), 2) == Floats{3, 4});
}

TEST_CASE("an error that the caller has handled is not etch's") {
  const auto fail_once = [] {
    void* memory = nullptr;
    REQUIRE(cudaMalloc(&memory, std::size_t{1} << 50) != cudaSuccess);
  };
  fail_once();
  CHECK(elements(jit(twice, Cuda{})(Line{1, 2})) == Floats{2, 4});
  fail_once();
  CHECK(elements(eval(cumsum<0>(Line{1, 2}), Cuda{})) == Floats{1, 3});
}

TEST_CASE("another thread that waits for the device breaks no call") {
  std::jthread other([](const std::stop_token& stop) {
    while (!stop.stop_requested()) cudaDeviceSynchronize();
  });
  for (int k = 0; k < 30; ++k) {
    auto step = jit(add_to, Cuda{});
    Line total{1};
    for (int call = 0; call < 3; ++call) step(total, Line{2});
    CHECK(elements(total) == Floats{7});
  }
}

TEST_CASE("an upload does not wait, and the caller may reuse its memory at once") {
  constexpr int count = 300'000;
  auto step = jit(add_to, Cuda{});
  float* pinned = nullptr;
  REQUIRE(cudaMallocHost(&pinned, count * sizeof(float)) == cudaSuccess);
  Line total = zeros<Line>({batch = count});
  const auto add = [&](float value) {
    std::fill_n(pinned, count, value);
    step(total, view<Line>(std::span<const float>(pinned, count)));
  };
  add(1);
  REQUIRE(cudaDeviceSynchronize() == cudaSuccess);
  CHECK(count_calls([&] { add(2), add(3); }).waits == 0);
  for (int k = 4; k <= 20; ++k) add(static_cast<float>(k));  // which goes round the pinned memory
  CHECK(distance(total, full<Line>(210, {batch = count})) == 0);
  cudaFreeHost(pinned);
  Line none;
  step(none, device_view<Line>(std::span<const float>{}));
  CHECK(none.extent(0) == 0);
}

TEST_CASE("threads may read one tensor at once") {
  const Line x = eval(Line{1, 2} * 3, Cuda{});
  Floats seen(4);
  std::vector<std::thread> threads;
  for (int k = 0; k < 4; ++k) {
    threads.emplace_back([&, k] { seen[k] = k % 2 == 0 ? 2 * x(1) : jit(twice, Cuda{})(x)(1); });
  }
  for (std::thread& thread : threads) thread.join();
  CHECK(seen == Floats(4, 12));
}

TEST_CASE("matmul and convolution keep every bit of a float unless TF32 is asked for",
          "[convolves]") {
  const float fine = 1 + 0x1p-20F;
  const Tensor x = ones<Tensor<float, 1, 64, 8, 8>>() * fine;
  const Tensor unit = cast<float>(one_hot<64>(arange<Tensor<std::int64_t, 64>>()));
  CHECK(distance(eval(matmul(reshape<64, 64>(x), unit), Cuda{}), reshape<64, 64>(x)) == 0);
  CHECK(distance(eval(conv2d(x, reshape<64, 64, 1, 1>(unit)), Cuda{}), x) == 0);
  CHECK(distance(eval(matmul(reshape<64, 64>(x), unit), Cuda{.tf32 = true}), reshape<64, 64>(x)) <
        1e-3);
}

TEST_CASE("a fault names its cause, and the next call works") {
  CHECK_ERROR(eval(Line{1} + 1, Cuda{.device = 99}), "there is no device 99");
  auto outer = jit([](const Line& x) { return sum(cumsum<0>(unsqueeze<1>(x) * x)); }, Cuda{});
  CHECK_ERROR(outer(zeros<Line>({batch = 1 << 20})), "out of memory");
  CHECK_ERROR(eval(embedding(Tensor<std::int64_t, 1>{0}, Tensor<float, batch, 2>{}), Cuda{})(0, 0),
              "index 0 is out of range for 0 rows");
  CHECK(outer(Line{1, 2}).item() == 12);
}

}  // namespace
}  // namespace test
