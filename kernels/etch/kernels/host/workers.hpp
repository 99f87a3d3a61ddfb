// The process's worker threads, which all its own threads share.
#pragma once

namespace etch::detail::host {

/// Starts the workers that the caller needs to run on this many threads, itself included, so that
/// `run_with_workers` will not allocate. Where the system refuses, there are fewer.
void start_threads(int threads);

/// Calls `work(context, 0)`, while up to `threads - 1` workers call it with the numbers from 1, in
/// the caller's floating-point mode. A worker that is busy, missing or late is left out, so the
/// caller's own call must go on until no work is left to take. `work` must not throw.
void run_with_workers(int threads, void (*work)(void* context, int worker), void* context);

}  // namespace etch::detail::host
