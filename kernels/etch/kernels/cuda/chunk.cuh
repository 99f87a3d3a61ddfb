// A chunk is the few elements that a thread works on at once: 16 bytes of floats. Where they are
// neighbours in memory and aligned, one instruction moves them all.
#pragma once

#include <cstddef>
#include <cstring>
#include <etch/kernels/config.hpp>
#include <type_traits>

/// For the small functions of device code, whose arrays must end up in registers.
#define ETCH_DEVICE __device__ __forceinline__

namespace etch::detail::cuda {

/// The block's shared memory, of the size that its launch gave.
ETCH_DEVICE std::byte* shared_memory() {
  extern __shared__ uint4 shared_words[];
  return reinterpret_cast<std::byte*>(shared_words);
}

template <class T, int Width>
struct Chunk {
  T at[Width];
};

/// The widest word that one instruction moves, and that divides these bytes.
template <std::size_t Bytes>
using WordOf = std::conditional_t<
    Bytes % 16 == 0, uint4,
    std::conditional_t<
        Bytes % 8 == 0, uint2,
        std::conditional_t<Bytes % 4 == 0, unsigned,
                           std::conditional_t<Bytes % 2 == 0, std::uint16_t, std::uint8_t>>>>;

/// `from` is aligned to the chunk's `WordOf`.
template <class T, int Width>
ETCH_DEVICE Chunk<T, Width> load_whole(const void* from) {
  using Word = WordOf<sizeof(T) * Width>;
  constexpr int count = sizeof(T) * Width / sizeof(Word);
  Word words[count];
#pragma unroll
  for (int k = 0; k < count; ++k) words[k] = static_cast<const Word*>(from)[k];
  Chunk<T, Width> chunk;
  std::memcpy(&chunk, words, sizeof chunk);
  return chunk;
}

template <class T, int Width>
ETCH_DEVICE void store_whole(void* to, const Chunk<T, Width>& chunk) {
  using Word = WordOf<sizeof(T) * Width>;
  constexpr int count = sizeof(T) * Width / sizeof(Word);
  Word words[count];
  std::memcpy(words, &chunk, sizeof chunk);
#pragma unroll
  for (int k = 0; k < count; ++k) static_cast<Word*>(to)[k] = words[k];
}

/// How a chunk's elements lie.
struct Spacing {
  Index step;     // in bytes
  int count;      // of those that exist, which is at least 1
  bool is_whole;  // all exist, and `load_whole` can read them
};

/// The elements that do not exist repeat the first.
template <class T, int Width>
ETCH_DEVICE Chunk<T, Width> load_chunk(const void* from, const Spacing& spacing) {
  if (Width > 1 && spacing.is_whole) return load_whole<T, Width>(from);
  Chunk<T, Width> chunk;
  chunk.at[0] = *static_cast<const T*>(from);
#pragma unroll
  for (int j = 1; j < Width; ++j) chunk.at[j] = chunk.at[0];
  if (spacing.step == 0) return chunk;
#pragma unroll
  for (int j = 1; j < Width; ++j) {
    if (j >= spacing.count) break;
    chunk.at[j] =
        *reinterpret_cast<const T*>(static_cast<const std::byte*>(from) + j * spacing.step);
  }
  return chunk;
}

/// To global memory. Without the intrinsic, the compiler may merge both ways into the slow one.
template <class T, int Width>
ETCH_DEVICE void store_chunk(void* to, const Spacing& spacing, const Chunk<T, Width>& chunk) {
  if (Width > 1 && spacing.is_whole) {
    if constexpr (sizeof chunk == sizeof(uint4)) {
      uint4 word;
      std::memcpy(&word, &chunk, sizeof chunk);
      return __stwb(static_cast<uint4*>(to), word);
    } else {
      return store_whole(to, chunk);
    }
  }
#pragma unroll
  for (int j = 0; j < Width; ++j) {
    if (j > 0 && j >= spacing.count) break;
    *reinterpret_cast<T*>(static_cast<std::byte*>(to) + j * spacing.step) = chunk.at[j];
  }
}

template <class To, class From, int Width>
ETCH_DEVICE Chunk<To, Width> converted(const Chunk<From, Width>& from) {
  Chunk<To, Width> to;
#pragma unroll
  for (int j = 0; j < Width; ++j) to.at[j] = static_cast<To>(from.at[j]);
  return to;
}

}  // namespace etch::detail::cuda
