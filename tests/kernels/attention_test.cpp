#include <etch/kernels/attention_rows.hpp>
#include <etch/kernels/host/attention.hpp>

#include "attention_case.hpp"

using namespace etch;
using namespace etch::detail;
using namespace test;

namespace {

template <class T, class Stored>
void check_attention(Dice& dice) {
  AttentionCase<T, Stored> call(dice);
  const auto threads = static_cast<int>(dice.between(1, 5));
  const double epsilon = std::numeric_limits<T>::epsilon();
  host::Attention<T>::run(call.fast,
                          Scratch(host::Attention<T>::scratch_bytes(call.fast, threads), threads));
  attend_row_by_row<T>(call.plain);
  CHECK(call.error(0) <= 100 * epsilon);
  CHECK(call.error(1) <= 100 * epsilon);
  call.add_gradients();
  host::AttentionGradient<T>::run(
      call.fast, Scratch(host::AttentionGradient<T>::scratch_bytes(call.fast, threads), threads));
  attend_row_by_row<T>(call.plain);
  for (int result = 2; result < 5; ++result) CHECK(call.error(result) <= 3000 * epsilon);
}

}  // namespace

TEST_CASE("attention and its gradient match their plain versions") {
  for_each_seed(40, [](Dice& dice) {
    check_attention<float, float>(dice);
    if (dice.one_in(2)) check_attention<double, double>(dice);
    if (dice.one_in(2)) check_attention<float, bfloat16>(dice);
    if (dice.one_in(2)) check_attention<float, float16>(dice);
  });
}
