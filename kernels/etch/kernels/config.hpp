// Words that every layer shares: the index type, the rank limit and the inlining macros.
#pragma once

#include <cstdint>
#include <etch/kernels/strict_math.hpp>

/// Always inlined, so that the code takes the instruction set of the kernel that calls it.
#define ETCH_INLINE [[gnu::always_inline]] inline

/// Never inlined. A model would otherwise have a copy for each tensor, which is slow to compile.
#define ETCH_OUTLINED [[gnu::noinline]]

/// Marks a function of elements: one definition for scalars and for packs of them. nvcc lets device
/// code call what is constexpr, and unlike with `__device__`, does not then object to the packs.
#if defined(__CUDACC__)
#define ETCH_KERNEL ETCH_INLINE constexpr
#else
#define ETCH_KERNEL ETCH_INLINE
#endif

/// Gives each shared library its own copy. Otherwise the dynamic linker takes one definition for
/// the whole process, even under RTLD_LOCAL, though two libraries may mean different things by a
/// name. nvcc warns of the attribute where a template's arguments make it local already.
#if defined(__NVCC__)
#define ETCH_LOCAL \
  _Pragma("nv_diag_suppress 1407") [[gnu::visibility("hidden")]] _Pragma("nv_diag_default 1407")
#else
#define ETCH_LOCAL [[gnu::visibility("hidden")]]
#endif

/// Unrolls the next loop, of up to 32 turns. At -O2, g++ does not unless told. nvcc's front end
/// passes the pragma on to the host compiler, but warns that it does not know it.
#if defined(__NVCC__)
#define ETCH_UNROLL \
  _Pragma("nv_diag_suppress 1675") _Pragma("GCC unroll 32") _Pragma("nv_diag_default 1675")
#else
#define ETCH_UNROLL _Pragma("GCC unroll 32")
#endif

namespace etch::detail {

using Index = std::int64_t;

inline constexpr int max_rank = 8;

/// A bool that fills a word, for the structs that a graph keeps as words.
struct WideBool {
  Index value;

  constexpr WideBool(bool truth = false) : value(truth ? 1 : 0) {}
  constexpr operator bool() const { return value != 0; }
};

constexpr Index ceil_div(Index a, Index b) { return (a + b - 1) / b; }
/// For a positive `b`, and an `a` of either sign.
constexpr Index floor_div(Index a, Index b) { return a / b - (a % b < 0 ? 1 : 0); }
constexpr Index round_up(Index a, Index multiple) { return ceil_div(a, multiple) * multiple; }

}  // namespace etch::detail
