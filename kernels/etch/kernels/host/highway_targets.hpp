// Include before Highway. Each target is compiled separately, so only those with an `Isa` are
// built. The bits below HWY_AVX3 are its refinements, of which each release of Highway adds more.
// SSSE3 serves `Isa::baseline`, since Highway 1.0.3 has nothing between that and scalar code.
#pragma once

#define HWY_DISABLED_TARGETS \
  ((HWY_AVX3 - 1) | HWY_SSE4 | HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128)
