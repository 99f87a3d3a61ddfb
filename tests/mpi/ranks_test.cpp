// Every rank runs this, beside one process's run on the whole batches.
#define CATCH_CONFIG_RUNNER
#include <sys/resource.h>

#include <etch/mpi.hpp>

#include "support/executor.hpp"
#include "support/tensors.hpp"

using namespace etch;
using namespace test;

namespace {

const mpi::World* world = nullptr;

/// Ranks share a GPU only where there are too few. Their exchanges then go through the host.
TestExecutor executor() {
#if defined(__CUDACC__)
  int count = 1;
  cudaGetDeviceCount(&count);
  return {.device = world->local_rank() % count};
#else
  return {};
#endif
}

using Images = Tensor<double, batch, 2, 6, 5>;
using Labels = Tensor<std::int64_t, batch>;
using Net =
    nn::Sequential<nn::Conv2d<2, 3, 3, double>, nn::Tanh, nn::Flatten<>, nn::Linear<36, 4, double>>;

template <bool Shared>
struct Step {
  constexpr auto operator()(Net& net, optim::Adam<Net>& adam, const Images& x,
                            const Labels& y) const {
    auto [loss, gradients] =
        value_and_grad([&](const Net& at) { return cross_entropy(at(x), y); })(net);
    if constexpr (Shared) mpi::all_reduce_mean(std::tie(loss, gradients));
    adam.step(net, gradients);
    return loss;
  }
};

template <class Tree>
bool is_as_on_rank_0(const Tree& tree) {
  Tree first = tree;
  world->broadcast(first);
  return to_bytes(first) == to_bytes(tree);
}

}  // namespace

TEST_CASE("the ranks train as one process does, on uneven and on empty shards") {
  Rng own{world->rank()};
  auto net = nn::init<Net>(own);
  world->broadcast(net);
  Net alone = net;
  optim::Adam<Net> adam{{.lr = 0.01}};
  auto alone_adam = adam;
  auto step = jit(Step<true>{}, executor());
  auto alone_step = jit(Step<false>{});
  Rng rng{9};
  for (const int count : {6, 7, 5, 1, 2, 6}) {
    const auto x = normal<Images>(rng, {batch = count});
    const Labels y = cast<std::int64_t>(4 * uniform<Tensor<float, batch>>(rng, sizes_of(x)));
    CHECK(step(net, adam, world->shard(x), world->shard(y)).item() ==
          Approx(alone_step(alone, alone_adam, x, y).item()).epsilon(1e-12));
    CHECK(is_as_on_rank_0(net));
  }
  for_each_parameter([](const auto& a, const auto& b) { CHECK(distance(a, b) < 1e-11); }, net,
                     alone);
}

TEST_CASE("16-bit reals are averaged as floats, and quantised weights are broadcast") {
  using Pair = Tensor<float16, 2>;
  const int size = world->size();
  const Pair own{60000, static_cast<float>(world->rank())};  // their sum would overflow
  const std::vector<float16> want{60000, static_cast<float>(size - 1) / 2};
  CHECK(elements(mpi::all_reduce_mean(Pair(own))) == want);
  CHECK(elements(jit([](const Pair& x) { return mpi::all_reduce_mean(Pair(x)); },
                     executor())(own)) == want);

  using Layer = nn::Linear<40, 19, Quantized<4>>;
  Rng rng{world->rank()};
  Rng first{0};
  auto layer = nn::init<Layer>(rng);
  world->broadcast(layer);
  CHECK(to_bytes(mpi::all_reduce_mean(layer).weight) == to_bytes(nn::init<Layer>(first).weight));
}

TEST_CASE("a step that throws on some ranks throws on all, and all can go on") {
  Rng rng{4};
  auto net = nn::init<Net>(rng);
  optim::Adam<Net> adam;
  auto step = jit(Step<true>{}, executor());
  const auto x = normal<Images>(rng, {batch = 2});
  // Each bit of `faulty` stands for a rank, so one, several and all fail, and some twice running.
  for (int faulty = 1; faulty < 1 << world->size(); ++faulty) {
    const bool fails = (faulty >> world->rank() & 1) != 0;
    const auto before = to_bytes(std::tie(net, adam));
    CHECK_ERROR(step(net, adam, x, Labels{0, fails ? 77 : 1}), "77");
    CHECK_ERROR(step(net, adam, x, fails ? Labels{0} : Labels{0, 1}), "batch");
    CHECK(to_bytes(std::tie(net, adam)) == before);
    step(net, adam, x, Labels{0, world->rank() % 4});
    CHECK(to_bytes(std::tie(net, adam)) != before);
    CHECK(is_as_on_rank_0(net));
  }
}

TEST_CASE("an index that the mean does not need is still checked before it") {
  const auto step = [](Scalar<double>& x, const Labels& y) {
    mpi::all_reduce_mean(x);
    return one_hot<4>(y);
  };
  Scalar<double> x = world->rank();
  CHECK_ERROR(jit(step, executor())(x, Labels{world->rank() == 0 ? 77 : 1}), "77");
  CHECK(x.item() == world->rank());
}

TEST_CASE("a gradient that no rank reached stays so through the mean") {
  using Pair = std::array<Scalar<double>, 2>;
  constexpr auto step = [](Pair& pair, optim::SGD<Pair>& sgd) {
    sgd.step(pair, mpi::all_reduce_mean(grad([](const Pair& at) { return at[0]; })(pair)));
  };
  Pair pair{7, 7};
  optim::SGD<Pair> sgd{{.lr = 0.5, .weight_decay = 1}};
  step(pair, sgd);
  jit(step, executor())(pair, sgd);
  CHECK(elements(stack(pair[0], pair[1])) == std::vector<double>{1, 7});
}

TEST_CASE("a weight of one's own counts, under jit and outside") {
  const double rank = world->rank();
  const double ranks = world->size();
  using Tree = std::tuple<Tensor<float, 3>, Scalar<double>, Scalar<std::int64_t>>;
  const Tree start{ones<Tensor<float, 3>>() * (rank == 0 ? NAN : 2), rank, world->rank()};
  const double weighted = ranks == 1 ? 0 : (2 * ranks - 1) / 3;

  Tree outside = start;
  mpi::all_reduce_mean(outside, rank);
  Tree inside = start;
  jit([](Tree& tree, const Scalar<double>& weight) { mpi::all_reduce_mean(tree, weight); },
      executor())(inside, rank);
  for (const Tree& tree : {outside, inside}) {
    CHECK(std::get<0>(tree)(2) == Approx(ranks == 1 ? 0 : 2));
    CHECK(std::get<1>(tree).item() == Approx(weighted));
    CHECK(std::get<2>(tree).item() == world->rank());
  }
  const auto twice = [](const Scalar<double>& x) {
    return mpi::all_reduce_mean(eval(x * mpi::all_reduce_mean(eval(x + 0))));
  };
  CHECK(jit(twice, executor())(rank).item() == Approx((ranks - 1) * (ranks - 1) / 4));
}

TEST_CASE("ranks may differ in their executors, and in when they make their steps") {
  constexpr auto average = [](Tensor<float, 5>& x) { mpi::all_reduce_mean(x); };
  const float mean = static_cast<float>(world->size() - 1) / 2;
  auto kept = jit(average, executor());
  for (int k = 0; k < 6; ++k) {
    auto x = full<Tensor<float, 5>>(world->rank());
    if (world->rank() == 1 && k == 2) {
      average(x);
    } else if (world->rank() == 0 && k == 4) {
      jit(average, executor())(x);
    } else {
      kept(x);
    }
    CHECK(x(4) == Approx(mean));
  }
}

#if !defined(__CUDACC__)
TEST_CASE("a rank that has no memory for a broadcast fails it on all") {
  using Wide = Tensor<float, batch, 1024>;
  Wide x = world->rank() == 0 ? zeros<Wide>({batch = 1 << 18}) : ones<Wide>({batch = 1});
  rlimit before{};
  getrlimit(RLIMIT_DATA, &before);
  const rlimit tight{1 << 30, before.rlim_max};
  if (world->rank() == 1) setrlimit(RLIMIT_DATA, &tight);
  CHECK_ERROR(world->broadcast(x), "out of memory");
  setrlimit(RLIMIT_DATA, &before);
  CHECK(x.extent(0) == (world->rank() == 0 ? 1 << 18 : 1));
}
#endif

TEST_CASE("many gradients travel in a few buckets") {
  using Tree = std::pair<std::array<Tensor<float, 100'003>, 100>, Tensor<float, 0>>;
  Tree tree;
  for (int k = 0; k < 100; ++k)
    tree.first[k] = arange<Tensor<float, 100'003>>() + k + 2 * world->rank();
  auto average = jit([](Tree& tree) { mpi::all_reduce_mean(tree); }, executor());
  const auto exchanges = [](const std::string& kernel) {
    return kernel.starts_with("all_reduce_mean");
  };
  CHECK(std::ranges::count_if(average.plan(tree).kernels, exchanges) == 3);
  average(tree);
  for (int k = 0; k < 100; ++k) {
    CHECK(distance(tree.first[k], arange<Tensor<float, 100'003>>() + k + (world->size() - 1)) <
          0.02);
  }
  CHECK(is_as_on_rank_0(tree));
}

TEST_CASE("a broadcast brings run-time extents, from any rank") {
  auto numbers = arange<Labels>({batch = world->rank() + 1});
  world->broadcast(numbers, world->size() - 1);
  CHECK(elements(numbers) == elements(arange<Labels>({batch = world->size()})));
  CHECK_ERROR(world->broadcast(numbers, world->size()), "there is no rank");
  CHECK_ERROR(mpi::World(), "only one");
}

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape)
  const mpi::World ranks;
  world = &ranks;
  return Catch::Session().run(argc, argv);
}
