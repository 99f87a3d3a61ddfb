#include <hwy/targets.h>
#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <etch/kernels/host/isa.hpp>
#include <string_view>

namespace etch::detail::host {
namespace {

Isa limit_from_environment() {
  const char* text = std::getenv("ETCH_ISA");
  const std::string_view name = text == nullptr ? "" : text;
  if (name == "baseline") return Isa::baseline;
  if (name == "avx2") return Isa::avx2;
  if (!name.empty() && name != "avx512") {
    std::fprintf(stderr, "etch: ignoring ETCH_ISA=%s; it takes baseline, avx2 or avx512\n", text);
  }
  return Isa::avx512;
}

constinit Isa supported = Isa::baseline;
constinit std::atomic<Isa> active = Isa::baseline;

/// Makes Highway's dispatch agree with the limit. Its better targets have the lower bits.
void apply_limit(Isa limit) {
  constexpr std::int64_t above_avx2 = HWY_AVX2 - 1;
  hwy::DisableTargets((limit < Isa::avx512 ? above_avx2 : 0) | (limit < Isa::avx2 ? HWY_AVX2 : 0));
  active = std::min(limit, supported);
}

/// Unlike the initialisation of a local static, this is safe from a fork by another thread.
void detect_once() {
  constinit static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, [] {
    const std::int64_t targets = hwy::SupportedTargets();
    if ((targets & HWY_AVX2) != 0) supported = Isa::avx2;
    if ((targets & HWY_AVX3) != 0) supported = Isa::avx512;
    apply_limit(limit_from_environment());
  });
}

}  // namespace

Isa supported_isa() {
  detect_once();
  return supported;
}

Isa active_isa() {
  detect_once();
  return active.load(std::memory_order_relaxed);
}

void limit_isa(Isa limit) {
  detect_once();
  apply_limit(limit);
}

}  // namespace etch::detail::host
