// Each op and its gradients against PyTorch over the whole range of float, with the tails and the
// special values. fixtures/make_ranges.py has the same ops.
#include "support/executor.hpp"
#include "support/tensors.hpp"

using namespace etch;
using namespace test;

namespace {

using Rows = Tensor<float, batch, 4>;

constexpr const char* fixture = ETCH_FIXTURES "/ranges.npz";

/// What an op may be off by, beside a relative 1e-5.
struct Allowance {
  double value = 0;
  double slope = 0;
  /// Where terms cancel, a slope is as exact as the largest in its row.
  bool by_row = false;
  /// Whether NaN and the infinities may stand for each other.
  bool any_non_finite = false;
};

bool is_near(double got, double want, double scale, double allowance) {
  if (!std::isfinite(want)) return got == want || (std::isnan(got) && std::isnan(want));
  return std::abs(got - want) <= 1e-5 * scale + allowance + 4 * std::numeric_limits<float>::min();
}

/// `got` is the result and then the gradients. Each element must be near PyTorch's in float, or
/// else near the more exact one that it computes in double.
void compare(const char* op, const std::vector<Floats>& operands, const std::vector<Floats>& got,
             Allowance allowance) {
  const auto want = load<Tensor<float, 2, length>>(fixture, op);
  std::ostringstream faults;
  std::int64_t next = 0;
  for (std::size_t part = 0; part < got.size(); ++part) {
    for (std::size_t i = 0; i < got[part].size(); ++i, ++next) {
      const float own = got[part][i];
      const auto agrees = [&](int precision) {
        const float wanted = want(precision, next);
        if (allowance.any_non_finite && !std::isfinite(wanted)) return !std::isfinite(own);
        float scale = std::abs(wanted);
        for (int k = 0; allowance.by_row && part > 0 && k < 4; ++k)
          scale = std::max(scale, std::abs(want(precision, next / 4 * 4 + k)));
        return is_near(own, wanted, scale, part == 0 ? allowance.value : allowance.slope);
      };
      if (agrees(0) || agrees(1)) continue;
      faults << (part == 0 ? "value " : "gradient " + std::to_string(part) + ", ") << i << " at";
      for (const Floats& x : operands) faults << ' ' << x[i * x.size() / got[part].size()];
      faults << " is " << own << ", not " << want(0, next) << " or " << want(1, next) << '\n';
    }
  }
  INFO(op << ":\n" << faults.str());
  CHECK(faults.str().empty());
  CHECK(next == want.extent(1));
}

template <class F>
struct WithGradients {
  template <class Operands>
  constexpr auto operator()(const Operands& operands) const {
    const auto f = [](const Operands& all) { return eval(std::apply(F{}, all)); };
    using Y = decltype(f(operands));
    const Y cotangent = ones<Y>() + arange<Tensor<float, extent_of<Y, 1>>>();
    return vjp(f, operands, cotangent);
  }
};

template <std::size_t Count = 1, class F>
void check(const std::string& group, const char* op, F /*function*/, Allowance allowance = {}) {
  std::array<Rows, Count> operands;
  std::vector<Floats> given;
  for (Rows& x : operands) {
    x = load<Rows>(fixture, group + "." + std::to_string(given.size()));
    given.push_back(elements(x));
  }
  const auto [y, gradients] = jit(WithGradients<F>{}, TestExecutor{})(operands);
  std::vector<Floats> got{elements(y)};
  for (const Rows& gradient : gradients) got.push_back(elements(gradient));
  compare(op, given, got, allowance);
}

#define OF_X(formula) [](const Rows& x) { return formula; }
#define OF_X_AND_Y(formula) [](const Rows& x, const Rows& y) { return formula; }

constexpr auto train_batch_norm(const Rows& x) {
  using Channels = Tensor<float, batch>;
  Channels mean;
  Channels variance;
  return transpose(
      batch_norm(transpose(x), mean, variance, ones<Channels>(), Channels{}, nn::training));
}

constexpr auto attend_to_axes(const Rows& x) {
  const Tensor keys = cast<float>(one_hot<4>(arange<Tensor<std::int64_t, 4>>()));
  return scaled_dot_product_attention(x, keys, keys);
}

}  // namespace

TEST_CASE("functions of one number are PyTorch's over the whole range") {
  const auto each = [](const char* op, auto f, Allowance allowance = {}) {
    check("numbers", op, f, allowance);
  };
  each("abs", OF_X(abs(x)));
  each("square", OF_X(square(x)));
  each("sqrt", OF_X(sqrt(x)));
  each("rsqrt", OF_X(rsqrt(x)));
  each("exp", OF_X(exp(x)));
  each("log", OF_X(log(x)));
  each("log1p", OF_X(log1p(x)));
  each("sin", OF_X(sin(x)));
  each("cos", OF_X(cos(x)));
  each("erf", OF_X(erf(x)));
  each("tanh", OF_X(tanh(x)), {.slope = 1e-6});
  each("relu", OF_X(relu(x)));
  each("relu6", OF_X(relu6(x)));
  each("leaky_relu", OF_X(leaky_relu(x)));
  each("elu", OF_X(elu(x, 0.5)));
  each("gelu", OF_X(gelu(x)), {.value = 5e-7, .slope = 5e-7});
  each("gelu_tanh", OF_X(gelu<TanhApproximation>(x)), {.value = 5e-7, .slope = 5e-7});
  each("sigmoid", OF_X(sigmoid(x)));
  each("silu", OF_X(silu(x)));
  each("softplus", OF_X(softplus(x)));
  each("cube", OF_X(pow(x, 3)));
  each("root", OF_X(pow(x, 0.5)));
  each("reciprocal", OF_X(pow(x, -1)));
  each("power_zero", OF_X(pow(x, 0)));
}

TEST_CASE("functions of several numbers are PyTorch's over the whole range") {
  check<2>("pairs", "multiply", OF_X_AND_Y(x * y));
  check<2>("pairs", "divide", OF_X_AND_Y(x / y));
  check<2>("pairs", "pow", OF_X_AND_Y(pow(x, y)));
  check<2>("pairs", "maximum", OF_X_AND_Y(maximum(x, y)));
  check<2>("pairs", "minimum", OF_X_AND_Y(minimum(x, y)));
  check<2>("pairs", "mse", OF_X_AND_Y(mse_loss<ReduceNone>(x, y)));
  // PyTorch's tails cancel in double too, and at minus infinity it gives NaN for an infinite loss.
  check<2>("logits", "bce", OF_X_AND_Y(bce_with_logits<ReduceNone>(x, y)),
           {.value = 1e-14, .slope = 1e-14, .any_non_finite = true});
  check<3>("bounds", "clamp",
           [](const Rows& x, const Rows& low, const Rows& high) { return clamp(x, low, high); });
}

TEST_CASE("functions of rows are PyTorch's over the whole range") {
  const auto rows = [](const char* op, auto f, Allowance allowance = {}) {
    check("rows", op, f, allowance);
  };
  using Labels = Tensor<std::int64_t, batch>;
  rows("mean", OF_X((mean<1, keep_dims>(x))));
  rows("amax", OF_X((amax<1, keep_dims>(x))));
  rows("amin", OF_X((amin<1, keep_dims>(x))));
  rows("var", OF_X((var<1, keep_dims>(x))), {.any_non_finite = true});
  rows("logsumexp", OF_X((logsumexp<1, keep_dims>(x))));
  rows("cumsum", OF_X(cumsum<1>(x)));
  rows("softmax", OF_X(softmax<1>(x)));
  rows("log_softmax", OF_X(log_softmax<1>(x)));
  rows("cross_entropy", OF_X(unsqueeze<1>(cross_entropy<ReduceNone>(x, ones<Labels>()))));
  rows("layer_norm", OF_X(layer_norm(x)), {.by_row = true});
  rows("group_norm", OF_X(group_norm<1>(x)), {.by_row = true});
  rows("batch_norm", OF_X(train_batch_norm(x)), {.by_row = true});
  rows("max_pool", OF_X(squeeze<1>(max_pool1d<2>(unsqueeze<1>(x)))));
  rows("avg_pool", OF_X(squeeze<1>(avg_pool1d<2>(unsqueeze<1>(x)))));
  rows("attention", OF_X(attend_to_axes(x)));
}
