// Compiles one function body for each instruction set.
#pragma once

#include <etch/kernels/host/isa.hpp>
#include <etch/kernels/pack.hpp>

namespace etch::detail::host {

/// The versions of a function, indexed by `Isa`.
template <class Argument>
struct Clones {
  using Function = void (*)(const Argument&);
  Function versions[isa_count];

  [[nodiscard]] Function active() const { return versions[static_cast<int>(active_isa())]; }
};

// `Body::run<Bytes>(argument)` works on registers of that many bytes.
template <class Body, class Argument>
void baseline_clone(const Argument& argument) {
  Body::template run<16>(argument);
}

template <class Body, class Argument>
[[ETCH_AVX2, gnu::flatten]] void avx2_clone(const Argument& argument) {
  Body::template run<32>(argument);
}

template <class Body, class Argument>
[[ETCH_AVX512, gnu::flatten]] void avx512_clone(const Argument& argument) {
  Body::template run<64>(argument);
}

#if defined(__x86_64__)
template <class Body, class Argument>
ETCH_LOCAL inline constexpr Clones<Argument> clones = {
    {baseline_clone<Body, Argument>, avx2_clone<Body, Argument>, avx512_clone<Body, Argument>}};

/// Only the versions for the processors that are in common use.
template <class Body, class Argument>
ETCH_LOCAL inline constexpr Clones<Argument> common_clones = {
    {nullptr, avx2_clone<Body, Argument>, avx512_clone<Body, Argument>}};
#else
template <class Body, class Argument>
ETCH_LOCAL inline constexpr Clones<Argument> clones = {{baseline_clone<Body, Argument>,
                                                        baseline_clone<Body, Argument>,
                                                        baseline_clone<Body, Argument>}};

template <class Body, class Argument>
ETCH_LOCAL inline constexpr Clones<Argument> common_clones = clones<Body, Argument>;
#endif

}  // namespace etch::detail::host
