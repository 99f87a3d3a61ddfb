#include <etch/kernels/host/product.hpp>

#include "support/dice.hpp"

using namespace etch::detail::host;

TEST_CASE("the product has the vectors and the panel of the instruction set in use") {
  test::for_each_isa([] {
    const int bytes = 16 << static_cast<int>(active_isa());
#if defined(__x86_64__)
    const int vectors = active_isa() == Isa::avx512 ? 4 : 2;
#else
    const int vectors = 4;
#endif
    CHECK(multiplier<float>().lanes == bytes / 4);
    CHECK(multiplier<float>().panel == vectors * bytes / 4);
    CHECK(multiplier<double>().lanes == bytes / 8);
    CHECK(multiplier<double>().panel == vectors * bytes / 8);
  });
}
