// Random graphs go through fusion, layout, scheduling and the arena, and must equal their plain
// evaluation. They are built at run time, so the host interprets their fused functions.
#include <etch/detail/plan/runner.hpp>

#include "random_graph.hpp"

using namespace test;

namespace {

class Trial {
 public:
  explicit Trial(int seed, Index band_bytes = Placement{}.band_bytes)
      : dice_(seed),
        runner_({.threads = static_cast<int>(dice_.between(1, 2)), .band_bytes = band_bytes}) {
    const RandomGraph graph(function_, dice_);
    dsl::compile(function_);
    const dsl::PlanView view{function_.graph.pool.words.data, function_.graph.pool.words.size};
    no_kernels_.resize(view.section(dsl::Section::functions).size());
    plan_ = {view, no_kernels_.data()};
    inputs_.resize(function_.inputs.size);
    values_.resize(function_.inputs.size);
  }

  /// False if the numbers grew too large to be exact.
  bool call(Index rows, bool first) {
    for (int k = first ? 0 : function_.frozen_inputs; k < function_.inputs.size; ++k) fill(k, rows);
    const std::vector<Values> want = evaluate(function_.graph, values_, rows);
    for (const Values& node : want) {
      if (!std::ranges::all_of(node, [](double value) { return std::abs(value) < 1e11; }))
        return false;
    }
    const std::vector<Handle> before = dice_.one_in(2) ? inputs_ : std::vector<Handle>{};
    std::vector<Handle> results(function_.results.size);
    runner_.run(plan_, pointers(inputs_).data(), pointers(results).data());

    for (std::size_t k = 0; k < results.size(); ++k)
      compare(results[k], function_.results.data[k], want);
    for (std::size_t k = 0; k < inputs_.size(); ++k)
      compare(inputs_[k], function_.updates.data[k], want);
    for (std::size_t k = 0; k < before.size(); ++k)
      compare(before[k], function_.inputs.data[k], want);
    return true;
  }

 private:
  static std::vector<Handle*> pointers(std::vector<Handle>& handles) {
    std::vector<Handle*> list;
    list.reserve(handles.size());
    for (Handle& handle : handles) list.push_back(&handle);
    return list;
  }

  TensorInfo info(dsl::NodeId id) {
    static constexpr Name name{rows_name, "rows"};
    const dsl::Shape shape = dsl::Value{&function_.graph, id}.shape();
    return {DType::f64, shape, shape.is_static() ? 0 : 1, {&name}};
  }

  void fill(int k, Index rows) {
    const TensorInfo type = info(function_.inputs.data[k]);
    inputs_[k].sizes[0] = rows;
    values_[k].resize(element_count(type, &rows));
    for (double& value : values_[k]) value = static_cast<double>(dice_.between(-2, 2));
    std::ranges::copy(values_[k], static_cast<double*>(fresh_data(inputs_[k], type)));
  }

  void compare(const Handle& handle, dsl::NodeId id, const std::vector<Values>& want) {
    const std::span got(static_cast<const double*>(read_data(handle, info(id))),
                        element_count(info(id), handle.sizes));
    REQUIRE(largest_error(got, want[id]) == 0);
  }

  Dice dice_;
  dsl::Function function_;
  std::vector<const void*> no_kernels_;
  CompiledPlan plan_{};
  Runner runner_;
  std::vector<Handle> inputs_;
  std::vector<Values> values_;
};

}  // namespace

TEST_CASE("a plan computes what its graph says, as sizes grow and shrink") {
  constexpr int seeds = 1500;
  int exact = 0;
  for (int seed = 0; seed < seeds; ++seed) {
    Trial trial(seed);
    bool first = true;
    for (const Index rows : {3, 1, 0, 5}) {
      CAPTURE(seed, rows);
      exact += trial.call(rows, std::exchange(first, false)) ? 1 : 0;
    }
  }
  CHECK(exact > 4 * seeds * 9 / 10);
}

TEST_CASE("a plan computes the same where its loops run in bands") {
  for (int seed = 0; seed < 1500; ++seed) {
    Trial trial(seed, Index{256} << seed % 6);
    CAPTURE(seed);
    trial.call(11, true);
  }
}
