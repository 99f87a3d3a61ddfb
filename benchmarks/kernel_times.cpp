// A library that CUDA loads into a program, to list how long its kernels take, in replayed graphs
// too:
//   CUDA_INJECTION64_PATH=libkernel_times.so KERNEL_TIMES=FILE PROGRAM
// FILE gets a line for each kernel: its nanoseconds in all, its launches, and its name.
#include <cupti.h>
#include <cxxabi.h>

#include <cstdlib>
#include <fstream>
#include <map>
#include <mutex>
#include <string>

namespace {

struct Total {
  std::uint64_t nanoseconds = 0;
  std::uint64_t launches = 0;
};

struct Totals {
  std::mutex mutex;
  std::map<std::string, Total> by_name;
};

/// It is never destroyed, since CUPTI's thread may outlast the program's globals.
Totals& totals() {
  static auto* const all = new Totals;
  return *all;
}

void CUPTIAPI lend_buffer(std::uint8_t** buffer, std::size_t* size, std::size_t* most_records) {
  *size = std::size_t{8} << 20;
  *buffer = new std::uint8_t[*size];
  *most_records = 0;
}

void CUPTIAPI read_buffer(CUcontext /*context*/, std::uint32_t /*stream*/, std::uint8_t* buffer,
                          std::size_t /*size*/, std::size_t used) {
  const std::scoped_lock lock(totals().mutex);
  CUpti_Activity* record = nullptr;
  while (cuptiActivityGetNextRecord(buffer, used, &record) == CUPTI_SUCCESS) {
    if (record->kind != CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) continue;
    const auto& kernel = *reinterpret_cast<CUpti_ActivityKernel10*>(record);
    Total& total = totals().by_name[kernel.name];
    total.nanoseconds += kernel.end - kernel.start;
    ++total.launches;
  }
  delete[] buffer;
}

void write_totals() {
  cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
  const std::scoped_lock lock(totals().mutex);
  const char* path = std::getenv("KERNEL_TIMES");
  std::ofstream file(path != nullptr ? path : "/dev/stderr");
  for (const auto& [name, total] : totals().by_name) {
    char* readable = abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr);
    file << total.nanoseconds << '\t' << total.launches << '\t'
         << (readable != nullptr ? readable : name) << '\n';
    std::free(readable);
  }
}

}  // namespace

extern "C" int InitializeInjection() {  // NOLINT(readability-identifier-naming): CUDA's name
  return static_cast<int>(
      cuptiActivityRegisterCallbacks(lend_buffer, read_buffer) == CUPTI_SUCCESS &&
      cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) == CUPTI_SUCCESS &&
      std::atexit(write_totals) == 0);
}
