#include <hwy/targets.h>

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

/// Makes Highway's dispatch agree with the limit.
Isa apply_limit(Isa limit) {
  const Isa isa = std::min(limit, supported_isa());
  hwy::DisableTargets((limit < Isa::avx512 ? HWY_AVX3 | HWY_AVX3_DL : 0) |
                      (limit < Isa::avx2 ? HWY_AVX2 : 0));
  return isa;
}

std::atomic<Isa>& active() {
  static std::atomic<Isa> isa = apply_limit(limit_from_environment());
  return isa;
}

}  // namespace

Isa supported_isa() {
  static const std::int64_t targets = hwy::SupportedTargets();
  if ((targets & HWY_AVX3) != 0) return Isa::avx512;
  return (targets & HWY_AVX2) != 0 ? Isa::avx2 : Isa::baseline;
}

Isa active_isa() { return active().load(std::memory_order_relaxed); }

void limit_isa(Isa limit) {
  std::atomic<Isa>& isa = active();
  isa = apply_limit(limit);
}

}  // namespace etch::detail::host
