// Seeing inside an execution: its plan, the trace, and the check for NaNs and infinities.
#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <iomanip>
#include <sstream>

#include "../environment.hpp"
#include "../run/execution.hpp"
#include "text.hpp"

namespace etch {
namespace detail {

Watch Watch::from_environment() {
  return {is_set("ETCH_TRACE"), variable_text("ETCH_TRACE") == "pieces",
          is_set("ETCH_CHECK_FINITE")};
}

Plan Execution::describe() const {
  Plan plan{{}, arena_.bytes(), scratch_bytes_, dot_text(geometry())};
  for (std::size_t s = frozen_steps_; s < program_.steps.size(); ++s) {
    std::string text = step_text(geometry(), s);
    for (const std::string& inner : launchers_[s]->inner_kernels()) {
      for (const char letter : '\n' + inner)
        text += letter == '\n' ? "\n    " : std::string{letter};
    }
    plan.kernels.push_back(text);
  }
  return plan;
}

/// It reads the whole of each array's buffer.
Execution::NonFinite Execution::scan(const std::vector<ArrayId>& arrays) const {
  NonFinite found;
  for (const ArrayId array : arrays) {
    const BufferId buffer = program_.arrays[array].buffer;
    if (is_quantized(program_.node_of(array).type)) continue;
    with_type(program_.node_of(array).type, [&]<class T>(T) {
      std::vector<Number> copy(static_cast<std::size_t>(ceil_div(bytes_[buffer], sizeof(Number))));
      program_.backend.read(reinterpret_cast<std::byte*>(copy.data()), base_of(buffer),
                            bytes_[buffer]);
      const std::span values(reinterpret_cast<const T*>(copy.data()),
                             static_cast<std::size_t>(bytes_[buffer]) / sizeof(T));
      for (const T value : values) {
        found.nan = found.nan || std::isnan(static_cast<double>(value));
        found.infinity = found.infinity || std::isinf(static_cast<double>(value));
      }
    });
  }
  return found;
}

std::string Execution::label_of(std::size_t s) const {
  return s < frozen_steps_ ? "frozen kernel " + std::to_string(s)
                           : "kernel " + std::to_string(s - frozen_steps_);
}

double Execution::multiply_adds() const {
  double count = 0;
  for (const LauncherPointer& launcher : launchers_) count += launcher->multiply_adds();
  return count;
}

/// The bytes of arguments, results and frozen values that no earlier kernel of the call touches.
/// A lookup's table is left out, since it may touch only a little of that.
Index Execution::outside_bytes(std::size_t s) const {
  std::vector<bool> seen(bytes_.size());
  Index bytes = 0;
  for (std::size_t k = frozen_steps_; k <= s; ++k) {
    for (const Work& work : program_.steps[k].works) {
      if (work.kind == Work::Kind::primitive && work.inputs.size() > 1 &&
          program_.node_of(work.inputs[1]).type == DType::i64)
        continue;
      for (std::size_t operand = 0; operand < work.operand_count(); ++operand) {
        const BufferId id = program_.arrays[work.operand(operand)].buffer;
        const Buffer& buffer = program_.buffers[id];
        if (k == s && !seen[id] && (buffer.frozen || buffer.place != Buffer::Place::arena))
          bytes += bytes_[id];
        seen[id] = true;
      }
    }
  }
  return bytes;
}

void Execution::run_traced(std::size_t s) {
  program_.backend.wait();
  host::PieceCount count(watch_.rehearsal);
  const auto start = std::chrono::steady_clock::now();
  launch(*launchers_[s], s);
  program_.backend.wait();
  const std::chrono::duration<double, std::milli> time = std::chrono::steady_clock::now() - start;
  std::ostringstream line;
  line << std::fixed << std::setprecision(4) << "etch: " << std::setw(9) << time.count() << " ms  "
       << label_of(s) << ": " << step_text(geometry(), s);
  if (program_.backend.traits.runs_on_threads) {
    line << " | " << std::llround(launchers_[s]->multiply_adds()) << " multiply-adds, "
         << outside_bytes(s) << " bytes, " << count.pieces << " pieces in " << count.loops
         << " loops";
    if (count.rehearses)
      line << ", about " << time.count() - count.saved_ms << " ms on " << threads_ << " threads";
  }
  std::fprintf(stderr, "%s\n", line.str().c_str());
}

void Execution::run_watched(std::size_t s) {
  const Step& step = program_.steps[s];
  const std::vector<BufferId> earlier = program_.prerequisites(step);
  std::vector<ArrayId> inputs;
  for (const Work& work : step.works) {
    std::ranges::copy_if(work.inputs, std::back_inserter(inputs), [&](ArrayId input) {
      return std::ranges::count(earlier, program_.arrays[input].buffer) > 0;
    });
  }
  const NonFinite read = watch_.finite ? scan(inputs) : NonFinite{};

  if (watch_.trace) {
    run_traced(s);
  } else {
    launch(*launchers_[s], s);
    program_.backend.wait();
  }

  if (!watch_.finite) return;
  // An infinity that was given, as in a mask, is not a fault until it turns into a NaN.
  const NonFinite made = scan(lasting_outputs(program_, s));
  if (!made.nan && (!made.infinity || read.infinity)) return;
  const char* what = !made.nan  ? " made an infinity: "
                     : read.nan ? " passed on a NaN from an argument: "
                                : " made a NaN: ";
  throw Error("ETCH_CHECK_FINITE: " + label_of(s) + what + step_text(geometry(), s));
}

}  // namespace detail

std::ostream& operator<<(std::ostream& stream, const Plan& plan) {
  for (std::size_t k = 0; k < plan.kernels.size(); ++k) {
    stream << "kernel " << k << ": " << plan.kernels[k] << '\n';
  }
  return stream << plan.kernels.size() << " kernels, " << plan.arena_bytes << " bytes of arena, "
                << plan.scratch_bytes << " of scratch\n";
}

}  // namespace etch
