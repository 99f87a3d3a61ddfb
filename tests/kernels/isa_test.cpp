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

TEST_CASE("Highway dispatches to the processor's vectors, and not to its scalar or emulated ones") {
  test::for_each_isa([] {
#if defined(__x86_64__)
    const char* const targets[] = {"SSSE3", "AVX2", "AVX3"};
    const auto wanted = Catch::Equals(targets[static_cast<int>(active_isa())]);
#else
    const auto wanted = Catch::StartsWith("NEON");  // later releases have several kinds
#endif
    CHECK_THAT(multiplier<float>().target, wanted);
    CHECK_THAT(multiplier<double>().target, wanted);
  });
}
