// Attention, the cache, and slices that start where a value says. nvcc compiles this too, for the
// device.
#include "support/executor.hpp"
#include "support/tensors.hpp"

namespace test {
namespace {

using namespace etch;

inline constexpr Runtime<struct Capacity> capacity;
inline constexpr Runtime<struct Heads> heads;
inline constexpr Runtime<struct KeyHeads> key_heads;

using Queries = Tensor<float, 2, 6, length, 8>;
using Keys = Tensor<float, 2, 3, length, 8>;

/// Causal attention by its definition, where two heads share each key head.
constexpr Queries by_definition(const Queries& q, const Keys& k, const Keys& v) {
  const auto twice = [](const Keys& x) { return flatten<1, 2>(stack<2>(x, x)); };
  const Tensor visible = tril(ones<Tensor<bool, length, length>>(sizes_of(q)));
  return matmul(softmax(where(visible, matmul(q, transpose(twice(k))) * 0.25, -1e30)), twice(v));
}

TEST_CASE("attention with grouped heads has the values and the gradients of its definition") {
  using Operands = std::tuple<Queries, Keys, Keys>;
  Rng rng{1};
  const Sizes sizes{length = 70};
  const Operands x{normal<Queries>(rng, sizes), normal<Keys>(rng, sizes), normal<Keys>(rng, sizes)};
  const auto c = normal<Queries>(rng, sizes);
  constexpr auto fused = [](const Operands& at, const Queries& cotangent) {
    return vjp(
        [&](const Operands& o) {
          return scaled_dot_product_attention<IsCausal, Scale<0.25>>(get<0>(o), get<1>(o),
                                                                     get<2>(o));
        },
        at, cotangent);
  };
  const auto want = vjp([](const Operands& o) { return std::apply(by_definition, o); }, x, c);
  for_each_parameter([](const auto& a, const auto& b) { CHECK(distance(a, b) < 1e-5); },
                     jit(fused, TestExecutor{})(x, c), want);

  auto host = jit(fused);
  const auto memory = [&](int tokens) {
    const Plan plan =
        host.plan(zeros<Operands>({length = tokens}), zeros<Queries>({length = tokens}));
    CHECK(plan.kernels.size() <= 3);
    return plan.arena_bytes + plan.scratch_bytes;
  };
  const auto shorter = memory(10'000);
  CHECK(memory(40'000) <= 4 * shorter);
}

TEST_CASE(
    "run-time heads are checked in the call, and an empty batch gives keys a gradient of zeros") {
  using Q = Tensor<float, 1, heads, 2, 4>;
  using K = Tensor<float, 1, key_heads, 3, 4>;
  auto attend = jit([](const Q& q, const K& k) { return scaled_dot_product_attention(q, k, k); },
                    TestExecutor{});
  const K keys = floor(arange<K>({key_heads = 2}) / 12);
  CHECK(elements(amax<2, 3>(attend(zeros<Q>({heads = 4}), keys))) == Floats{0, 0, 1, 1});
  CHECK_ERROR(attend(zeros<Q>({heads = 5}), keys), "heads do not divide");
  using Shared = Tensor<float, 3, 4>;
  constexpr auto slopes = [](const Shared& k, const Tensor<float, batch, 2, 4>& q) {
    return grad([&](const Shared& at) { return sum(scaled_dot_product_attention(q, at, at)); })(k);
  };
  CHECK(elements(jit(slopes, TestExecutor{})(ones<Shared>(), Tensor<float, batch, 2, 4>{})) ==
        Floats(12));
}

TEST_CASE("attention's dropout zeroes its share of the weights, anew in each call") {
  using Square = Tensor<float, 3, 100, 100>;
  // With equal scores and the identity for values, the result is the weights.
  constexpr auto weights = [](const Square& zero, Rng& rng) {
    const Tensor identity =
        cast<float>(arange<Tensor<int, 100, 1>>() == arange<Tensor<int, 100>>());
    return scaled_dot_product_attention(zero, zero, identity, 0.25, nn::training(rng));
  };
  Rng rng{7};
  Rng same = rng;
  auto dropping = jit(weights, TestExecutor{});
  const Square first = dropping(Square{}, rng);
  const Square second = dropping(Square{}, rng);
  CHECK(rng.draws.item() == 2);
  CHECK(distance(first, weights(Square{}, same)) < 1e-8);
  CHECK(amax(first).item() == Approx(0.01 / 0.75));
  const auto share = [](const auto& dropped) { return mean(cast<float>(dropped)).item(); };
  CHECK(share(first == 0) == Approx(0.25).margin(0.01));
  for (const Square& other :
       {second, eval(roll<0, 1>(first)), eval(roll<1, 1>(first)), eval(roll<2, 1>(first))})
    CHECK(share((first == 0) & (other == 0)) == Approx(0.0625).margin(0.006));
  CHECK(distance(scaled_dot_product_attention(first, first, second, 0.25, nn::inference),
                 scaled_dot_product_attention(first, first, second)) == 0);
  CHECK(amax(scaled_dot_product_attention(first, first, second, 1, nn::training(rng))).item() == 0);
  CHECK_ERROR(scaled_dot_product_attention(first, first, first, 2, nn::training(rng)),
              "from 0 to 1");
}

TEMPLATE_TEST_CASE("a cache gives what attention over all the tokens does, however they are cut",
                   "", float, float16) {
  using Cache = nn::KeyValueCache<TestType, 2, 3, capacity, 8>;
  Rng rng{2};
  const Sizes sizes{length = 40};
  const auto q = normal<Queries>(rng, sizes);
  const Keys k = cast<float>(cast<TestType>(normal<Keys>(rng, sizes)));
  const Keys v = cast<float>(cast<TestType>(normal<Keys>(rng, sizes)));
  const Queries want = by_definition(q, k, v);
  auto cache = zeros<Cache>({capacity = 40});
  auto attend = jit([](Cache& kept, const Queries& a, const Keys& b,
                       const Keys& c) { return kept.template attend<Scale<0.25>>(a, b, c); },
                    TestExecutor{});
  const auto check_part = [&](int first, int count) {
    const auto part = [&](const auto& x) {
      return eval(index_select<2>(x, arange<Tensor<std::int64_t, batch>>({batch = count}) + first));
    };
    const Queries got = attend(cache, same_extents<Queries>(part(q)), same_extents<Keys>(part(k)),
                               same_extents<Keys>(part(v)));
    CHECK(distance(got, part(want)) < 1e-5);
    CHECK(cache.filled.item() == first + count);
  };
  for (const auto& [first, count] :
       {std::pair{0, 17}, {17, 1}, {18, 0}, {18, 1}, {19, 3}, {22, 18}})
    check_part(first, count);

  const auto before = to_bytes(cache);
  // A device reports the error when the result is read.
  for (const Sizes& more : {Sizes{length = 1}, Sizes{length = 41}}) {
    CHECK_ERROR(elements(attend(cache, ones<Queries>(more), ones<Keys>(more), ones<Keys>(more))),
                "the cache is full");
  }
  CHECK(to_bytes(cache) == before);
  cache.filled = 5;
  check_part(5, 2);
  cache.filled = 0;
  CHECK(distance(cache.template attend<Scale<0.25>>(q, k, v), want) < 1e-5);

  // No kernel but the two updates writes an array as large as the cache.
  const Sizes one{length = 1};
  const Plan plan = attend.plan(cache = zeros<Cache>({capacity = 7777}), zeros<Queries>(one),
                                zeros<Keys>(one), zeros<Keys>(one));
  const auto writes_all = [](const std::string& kernel) {
    return kernel.find("7777", kernel.find("->")) != std::string::npos;
  };
  CHECK(std::ranges::count_if(plan.kernels, writes_all) <=
        (std::is_same_v<TestExecutor, Host> || std::is_same_v<TestType, float> ? 2 : 4));
}

TEST_CASE("narrow and update_slice start where a value says, and throw outside the axis") {
  using Table = Tensor<std::int32_t, 2, length>;
  using Start = Scalar<std::int64_t>;
  const Table start{{0, 1, 2, 3}, {4, 5, 6, 7}};
  Table x = start;
  auto shift = jit([](Table& t, const Start& from,
                      const Start& to) { t = update_slice<1>(t, narrow<-1, 2>(t, from) * 10, to); },
                   TestExecutor{});
  shift(x, 1, 2);
  CHECK(elements(x) == std::vector{0, 1, 10, 20, 4, 5, 50, 60});
  CHECK(elements(start) == std::vector{0, 1, 2, 3, 4, 5, 6, 7});
  const auto shift_and_read = [&](Table& t, int from, int to) {
    return shift(t, from, to), elements(t);
  };
  CHECK_ERROR(shift_and_read(x, 3, 0), "the start is 3, but must be from 0 to 2");
  CHECK_ERROR(shift_and_read(x, 0, -1), "the start is -1");
  CHECK(elements(x) == std::vector{0, 1, 10, 20, 4, 5, 50, 60});
  x = Table{{1}, {2}};
  CHECK_ERROR(shift(x, 0, 0), "longer than the axis");
  CHECK(elements(update_slice<0>(start, narrow<0, 1>(start, 1), 0)) ==
        std::vector{4, 5, 6, 7, 4, 5, 6, 7});
}

}  // namespace
}  // namespace test
