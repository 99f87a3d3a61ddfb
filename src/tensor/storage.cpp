#include "storage.hpp"

#include <sys/mman.h>

#include <atomic>
#include <bit>
#include <cstdlib>
#include <cstring>
#include <etch/error.hpp>
#include <new>
#include <string>

namespace etch::detail {

namespace {

constexpr Index huge_page = Index{2} << 20;

[[noreturn]] void throw_out_of_memory(Index bytes) {
  throw Error("out of memory: could not allocate " + std::to_string(bytes) + " bytes");
}

}  // namespace

Storage* allocate_storage(Index bytes) {
  const Index alignment = bytes >= 2 * huge_page ? huge_page : Index{alignof(Storage)};
  const auto size = static_cast<std::size_t>(round_up(Index{sizeof(Storage)} + bytes, alignment));
  void* memory = std::aligned_alloc(static_cast<std::size_t>(alignment), size);
  if (memory == nullptr) throw_out_of_memory(bytes);
#ifdef MADV_HUGEPAGE
  if (alignment == huge_page) madvise(memory, size, MADV_HUGEPAGE);  // only a hint
#endif
  return new (memory) Storage{1, bytes};
}

void retain(Storage* storage) noexcept {
  if (storage != nullptr) storage->owners.fetch_add(1, std::memory_order_relaxed);
}

Storage* storage_for_copy(Storage* storage) {
  if (storage == nullptr || storage->lent_bytes == 0) {
    retain(storage);
    return storage;
  }
  const std::byte* elements = storage->for_reading();
  Storage* copy = allocate_storage(storage->lent_bytes);
  std::memcpy(copy->memory(), elements, static_cast<std::size_t>(storage->lent_bytes));
  return copy;
}

void release(Storage* storage) noexcept {
  if (storage != nullptr && storage->owners.fetch_sub(1, std::memory_order_acq_rel) == 1) {
    storage->~Storage();
    std::free(storage);
  }
}

/// One read-only mapping for each power of two. Its pages are all the system's one page of zeros.
const std::byte* shared_zeros(Index bytes) {
  constexpr std::size_t smallest = 4096;
  alignas(64) static constexpr std::byte few[smallest] = {};
  const auto size = std::bit_ceil(static_cast<std::size_t>(bytes));
  if (size <= smallest) return few;

  static std::atomic<void*> mappings[64];
  std::atomic<void*>& mapping = mappings[std::countr_zero(size)];
  void* zeros = mapping.load(std::memory_order_acquire);
  if (zeros == nullptr) {
    void* made = mmap(nullptr, size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (made == MAP_FAILED) throw_out_of_memory(bytes);
    if (mapping.compare_exchange_strong(zeros, made)) return static_cast<std::byte*>(made);
    munmap(made, size);
  }
  return static_cast<std::byte*>(zeros);
}

}  // namespace etch::detail
