#include <catch2/catch.hpp>
#include <etch/kernels/host/workers.hpp>
#include <latch>
#include <mutex>

#include "counter.hpp"
#include "llama/reader.hpp"
#include "streaming_audio/model.hpp"
#include "support/small_net.hpp"

using namespace etch;
using test::allocations_in;
using Small = test::SmallNet<float>;

TEST_CASE("the counters see allocations and locks") {
  CHECK(allocations_in([] { static_cast<void>(ones<Tensor<float, 100>>()); }) >= 2);
  CHECK(allocations_in([] {
          static_cast<void>(Error("this message is too long for any small buffer"));
        }) >= 2);
  const auto before = test::lock_calls();
  std::mutex mutex;
  const std::scoped_lock lock(mutex);
  CHECK((before < 0 || test::lock_calls() > before));
}

TEST_CASE("a warm training step allocates nothing") {
  const int threads = GENERATE(1, 2);
  const bool prepared = GENERATE(false, true);
  CAPTURE(threads, prepared);
  Rng rng{1};
  auto net = nn::init<Small::Net>(rng);
  Small::Adam adam;
  const std::array batches{Small::samples(rng, 128), Small::samples(rng, 37),
                           Small::samples(rng, 1)};
  auto step = jit(Small::step, Host{threads});
  if (prepared) {
    step.prepare(net, adam, batches[0].first, batches[0].second);
  } else {
    step(net, adam, batches[0].first, batches[0].second);
  }

  const auto locks = test::lock_calls();
  float loss = 0;
  const auto calls = allocations_in([&] {
    for (int i = 0; i < 7; ++i) {
      adam.lr = 1e-3 / (i + 1);
      loss = step(net, adam, batches[i % 3].first, batches[i % 3].second).item();
    }
  });
  CHECK((threads > 1 || test::lock_calls() == locks));
  CHECK(calls == 0);
  CHECK(loss > 0);
}

TEST_CASE("results are pooled, and shorter signals allocate nothing") {
  using Signal = Tensor<float, batch, 4, length>;
  using Weight = Tensor<float, 4, 4, 3>;
  constexpr auto filter = [](const Weight& w, const Signal& x) {
    return tanh(conv1d<Dilation<50>, PadBefore<100>>(x, w));
  };
  Rng rng{1};
  auto frozen = jit(filter, Host{GENERATE(1, 2)}).freeze(normal<Weight>(rng));
  std::vector<Signal> signals;
  for (const int count : {3000, 1, 0, 777})
    signals.push_back(normal<Signal>(rng, {batch = 9, length = count}));
  frozen.prepare(signals[0]);
  std::int64_t samples = 0;
  CHECK(allocations_in([&] {
          for (const Signal& signal : signals) samples += frozen(signal).extent(2);
        }) == 0);
  CHECK(samples == 3778);
}

TEST_CASE("the audio example streams in the caller's buffer without allocating or locking") {
  using Block = audio::Signal<1>;
  Rng rng{1};
  auto callback = jit(audio::process, Host{.threads = 1}).freeze(nn::init<audio::Model>(rng));
  std::vector<float> buffer(512, 0.25F);
  callback.prepare(view<Block>(buffer));
  const auto locks = test::lock_calls();
  const auto calls = allocations_in([&] {
    for (const int count : {3, 512, 0, 1, 100}) callback(view<Block>(buffer, {length = count}));
  });
  CHECK(test::lock_calls() == locks);
  CHECK(calls == 0);
  CHECK(buffer.back() != 0.25F);
}

TEST_CASE("a tensor that is assigned at changing sizes allocates nothing") {
  using Line = Tensor<float, length>;
  auto step = jit([](const Line& x, Line& out) { out = 2 * x; });
  std::vector<Line> lines;
  for (const int count : {50000, 3, 12500, 0, 50000, 700, 12501, 1})
    lines.push_back(ones<Line>({length = count}));
  Tensor<float, 9> lent;
  lent.mutable_values()[8] = 4;
  Line out;
  step.prepare(lines[0], out);
  CHECK(allocations_in([&] {
          for (const Line& line : lines) step(line, out);
          step(lent, out);
        }) == 0);
  CHECK(out(8) == 8);
}

TEST_CASE("a loop allocates nothing, at any smaller length and batch") {
  using Net = nn::LSTM<8, 32>;
  using Sequence = Tensor<float, length, batch, 8>;
  Rng rng{1};
  auto net = nn::init<Net>(rng);
  optim::SGD<Net> sgd;
  const int threads = GENERATE(1, 3);
  auto step = jit(
      [](Net& at, optim::SGD<Net>& optimizer, const Sequence& x) {
        optimizer.step(at, grad([&](const Net& own) { return sum(own(x).first); })(at));
      },
      Host{threads});
  std::vector<Sequence> sequences;
  for (const auto& [steps, samples] : {std::pair{50, 7}, {1, 7}, {49, 2}, {0, 1}, {30, 1}})
    sequences.push_back(normal<Sequence>(rng, {length = steps, batch = samples}));
  step.prepare(net, sgd, sequences[0]);
  // A sanitizer allocates on each new thread, some time after that has been started.
  std::latch running(threads);
  detail::host::run_with_workers(
      threads, [](void* all, int) { static_cast<std::latch*>(all)->arrive_and_wait(); }, &running);
  CHECK(allocations_in([&] {
          for (const Sequence& x : sequences) step(net, sgd, x);
        }) == 0);
}

TEST_CASE("smaller pictures allocate nothing") {
  using Net = nn::Sequential<nn::Conv2d<3, 16, 3, Stride<2>, Padding<1>>, nn::MaxPool2d<2>,
                             nn::Conv2d<16, 16, 3, Padding<1>>, nn::Upsample<ScaleFactor<2>>>;
  using Photo = Tensor<float, 1, 3, data::height, data::width>;
  Rng rng{1};
  auto frozen =
      jit([](const Net& net, const Photo& x) { return sum(net(x)); }, Host{GENERATE(1, 2)})
          .freeze(nn::init<Net>(rng));
  std::vector<Photo> photos;
  for (const auto& [rows, columns] : {std::pair{97, 120}, {3, 3}, {96, 17}, {40, 119}})
    photos.push_back(normal<Photo>(rng, {data::height = rows, data::width = columns}));
  frozen.prepare(photos[0]);
  CHECK(allocations_in([&] {
          for (const Photo& photo : photos) frozen(photo);
        }) == 0);
}

TEMPLATE_TEST_CASE("after a prompt, a language model's token allocates nothing", "", bfloat16,
                   Quantized<8>) {
  const llama::Checkpoint checkpoint{
      "", 2, 300, 256, 512, 4, 2, 64, true, 1e-5F, std::vector<float>(32, 0.5F)};
  const Sizes sizes = llama::sizes_in(checkpoint);
  Rng rng{1};
  const auto table = nn::init<llama::Table<TestType>>(rng, sizes);
  const auto layer = nn::init<llama::Layer<TestType>>(rng, sizes);
  llama::Reader<TestType, Host> reader({llama::constants_in(checkpoint),
                                        table,
                                        {layer, layer},
                                        nn::init<llama::Norm>(rng, sizes),
                                        table},
                                       64, Host{2});
  const std::vector<std::int64_t> prompt(9, 7);
  reader.read(prompt);
  const auto decode = [&] {
    for (std::int64_t token = 0; token < 50; ++token) reader.read({&token, 1});
  };
  CHECK(allocations_in(decode) == 0);
}
