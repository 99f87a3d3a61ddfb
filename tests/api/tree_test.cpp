#include <boost/hana/adapt_struct.hpp>
#include <boost/hana/at_key.hpp>

#include "support/tensors.hpp"

using namespace etch;
using namespace test;

namespace {

using Vector = Tensor<float, 2>;

struct Block {
  ETCH_MODULE(Block, (nn::Conv2d<1, 1, 1, NoBias>, conv), (State<Scalar<std::int64_t>>, calls));
};

struct Model {
  ETCH_MODULE(Model, (std::array<Block, 2>, blocks), (std::pair<Vector, nn::ReLU>, extra),
              (nn::Sequential<nn::ReLU, nn::Linear<2, 3>>, head));

  void init(Rng& /*rng*/) { head.get<1>().bias = head.get<1>().bias * 0 + 7; }
};

struct Adapted {
  Vector first;
  Scalar<float> second;
};

template <class Tree>
std::string saved(const Tree& tree) {
  const std::vector<std::byte> bytes = to_bytes(tree);
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

}  // namespace

BOOST_HANA_ADAPT_STRUCT(Adapted, first, second);

TEST_CASE("a module is a Hana struct") {
  Block block;
  block.calls = 3;
  CHECK(boost::hana::at_key(block, BOOST_HANA_STRING("calls")).item() == 3);
}

TEST_CASE("member paths are the names in a saved file") {
  const std::string content = saved(Model{});
  for (const char* entry :
       {R"("blocks.0.conv.weight":{"dtype":"F32","shape":[1,1,1,1])",
        R"("blocks.1.calls":{"dtype":"I64","shape":[])", R"("extra.0":)",
        R"("head.1.weight":{"dtype":"F32","shape":[3,2])", R"("head.1.bias":)"}) {
    CHECK_THAT(content, Catch::Contains(entry));
  }
  CHECK_THAT(content, !Catch::Contains("conv.bias"));
  CHECK_THAT(saved(Adapted{}), Catch::Contains(R"("second":)"));
}

TEST_CASE("init reaches every layer, and then the module's own init") {
  Rng rng{3};
  const auto model = nn::init<Model>(rng);
  CHECK(model.blocks[0].conv.weight.item() != model.blocks[1].conv.weight.item());
  CHECK(elements(model.head.get<1>().bias) == Floats(3, 7));
}

TEST_CASE("for_each_parameter pairs up the parameters, and skips State and integers") {
  std::tuple<Vector, State<Vector>, Scalar<std::int64_t>, Adapted> tree;
  auto steps = tree;
  std::get<0>(steps) = Vector{1, 2};
  std::get<3>(steps).second = 5;
  int visits = 0;
  for_each_parameter([&](auto& p, const auto& step) { p -= step, ++visits; }, tree, steps);
  CHECK(visits == 3);
  CHECK(elements(std::get<0>(tree)) == Floats{-1, -2});
  CHECK(std::get<3>(tree).second.item() == -5);
}

TEST_CASE("every kind of tree passes through jit, both ways") {
  using Tree = std::tuple<std::array<Vector, 2>, std::pair<Adapted, nn::Training>>;
  auto change = jit([](Tree& tree, std::tuple<Vector&, const Vector&> pair) {
    auto& [vectors, rest] = tree;
    vectors[1] = vectors[0] + rest.first.first;
    std::get<0>(pair) += std::get<1>(pair);
    return std::pair{rest.first, std::tuple{vectors[1] * 2, std::array{eval(sum(vectors[0]))}}};
  });
  Tree tree{{Vector{1, 2}, Vector{}}, {{{10, 20}, 4}, {}}};
  Vector total{1, 1};
  const Vector step{2, 3};
  const auto [adapted, more] = change(tree, std::tie(total, step));
  CHECK(elements(std::get<0>(tree)[1]) == Floats{11, 22});
  CHECK(elements(total) == Floats{3, 4});
  CHECK(adapted.second.item() == 4);
  CHECK(elements(std::get<0>(more)) == Floats{22, 44});
  CHECK(std::get<1>(more)[0].item() == 3);
}
