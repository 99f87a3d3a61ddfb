// The only file that knows OpenMP.
#include <omp.h>

#include <etch/kernels/host/parallel.hpp>

namespace etch::detail::host {

int default_threads() { return omp_get_max_threads(); }

void run_workers(int threads, void (*body)(const void*, int), const void* context) {
  // Inside the caller's own parallel region the team is smaller than asked, and shares the workers.
#pragma omp parallel num_threads(threads) default(none) firstprivate(threads, body, context)
  for (int worker = omp_get_thread_num(); worker < threads; worker += omp_get_num_threads()) {
    body(context, worker);
  }
}

}  // namespace etch::detail::host
