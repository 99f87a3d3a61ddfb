// Which instruction set the host kernels use.
#pragma once

#include <cstdint>

namespace etch::detail::host {

/// `baseline` is what the compiler assumes anyway: SSE2 on x86-64, NEON on Arm.
enum class Isa : std::uint8_t { baseline, avx2, avx512 };

inline constexpr int isa_count = 3;

/// The best that this processor has.
Isa supported_isa();

/// The one in use: the supported one, unless the variable ETCH_ISA or `limit_isa` lowers it.
Isa active_isa();

/// Lowers or restores the limit. Packed weights made before the call are no longer valid.
void limit_isa(Isa limit);

}  // namespace etch::detail::host
