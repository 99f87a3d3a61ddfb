// Has each library that it is given report, and runs a statement as it ends.
#include <dlfcn.h>

#include <cstdio>
#include <etch/etch.hpp>

namespace {

using Line = etch::Tensor<float, etch::length>;

float total() { return sum(etch::ones<Line>({etch::length = 100}) * 2).item(); }

struct Last {
  ~Last() { std::printf("at exit %g\n", total()); }
} last;

}  // namespace

int main(int argc, char** argv) {
  for (int k = 1; k < argc; ++k) {
    void* library = dlopen(argv[k], RTLD_NOW | RTLD_LOCAL);
    if (library == nullptr) return 1;
    reinterpret_cast<void (*)()>(dlsym(library, "report"))();
  }
  return total() == 200 ? 0 : 1;
}
