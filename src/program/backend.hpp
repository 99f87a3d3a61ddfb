// What a back end tells the passes about itself and its kernels. They ask, and name no back end.
#pragma once

#include <etch/dsl/graph/graph.hpp>
#include <memory>
#include <optional>
#include <span>

namespace etch::detail {

class Backend;
class Launcher;
struct Program;
struct Step;
struct Work;

using LauncherPointer = std::unique_ptr<Launcher>;

/// How an array lies in memory.
enum class Order : std::uint8_t {
  any,    // an operand has any strides; a result is dense, in the order that suits its readers
  dense,  // in any order of its axes, which the result then has too
  row_major,
  channels_last,
  whole_rows,  // for a result: dense, in any order that ends with the last axis
};

/// What a kernel asks of one operand. One that lies otherwise is copied first.
struct Need {
  Order order = Order::row_major;
  std::optional<Order> also = {};  // a second order that it can read
  /// If so, it reads that second order only where no other kernel has the operand copied anyway.
  bool also_is_slower = false;
  /// Whether it reads the operand in a form of its own, which it makes in a step before.
  bool packed = false;
  /// Whether it reads floats that are stored in 16 bits. If not, a copy widens them.
  bool takes_16_bits = false;
};

/// When a kernel whose operands are 16-bit reals may leave its floats in that type too.
enum class Narrowing : std::uint8_t {
  never,
  if_readers_round,  // so that no value changes
  always,            // it rounds them in any case
};

struct Contract {
  Need first = {};
  Need others = {};
  Order results = Order::row_major;
  /// If it has one, result `k` may lie in the memory of operand `overwrites + k`.
  std::optional<std::size_t> overwrites = {};
  /// Whether it can run a loop on each block of its result as that is finished. The result then
  /// counts as a matrix whose columns are its innermost axis.
  bool takes_epilogue = false;
  /// If there is one, it takes only a loop that this accepts, and that alone reads the result.
  bool (*accepts_epilogue)(const Program& program, const Work& kernel, const Step& loops) = nullptr;
  /// The most columns for which that loop may also reduce over the rows.
  Index most_reduced_columns = 0;
  /// Whether it checks its operands, and may end the call with an error.
  bool may_fail = false;
  /// Whether it writes nothing once a check has failed, and so may assign an argument as loops do.
  bool heeds_failure = false;
  /// Whether it keeps apart the positions of a first axis that it neither changes nor contracts.
  /// Any run of them may then be computed alone, on any thread.
  bool row_by_row = false;
  Narrowing narrowing = Narrowing::never;
};

/// A back end's entry for one primitive.
struct Kernel {
  dsl::Opcode op;
  bool (*gives)(DType type);  // for the first result
  Contract (*contract)(const Program& program, const dsl::Node& node);
  /// For a step whose first work is this primitive, or packs an operand of it.
  LauncherPointer (*launcher)(const Program& program, const Step& step);
};

// The commonest contracts.

inline Contract all_row_major(const Program& /*program*/, const dsl::Node& /*node*/) { return {}; }

inline Contract row_major_in_place(const Program& /*program*/, const dsl::Node& /*node*/) {
  return {.overwrites = 0};
}

inline Contract row_major_check(const Program& /*program*/, const dsl::Node& /*node*/) {
  return {.may_fail = true};
}

/// The first of the entries that suits, or null.
inline const Kernel* find_kernel(std::initializer_list<std::span<const Kernel>> families,
                                 dsl::Opcode op, DType type) {
  for (const std::span<const Kernel> family : families) {
    for (const Kernel& kernel : family) {
      if (kernel.op == op && kernel.gives(type)) return &kernel;
    }
  }
  return nullptr;
}

class Backend {
 public:
  struct Traits {
    /// Whether a loop may write in another order than it reads. If that is slow, a copy follows it.
    bool loops_transpose;
    /// Of each buffer, in bytes.
    Index alignment;
    /// Whether a scalar argument keeps its old value until all steps have run.
    bool assigns_scalars_last;
    /// True if a failed check cannot stop the later steps. Loops then look for a failure first, and
    /// no kernel that does not may write to an argument.
    bool only_loops_assign;
    /// Whether its kernels run on the caller's threads, so that `band_launcher` gives some, and
    /// each thread can take its own rows through a loop.
    bool runs_on_threads;
    /// Whether steps that do not depend on each other may run at the same time. They then share
    /// little memory, and no scratch.
    bool overlaps_steps;
  };

  const Traits traits;

  explicit Backend(const Traits& own) : traits(own) {}
  Backend(const Backend&) = delete;
  Backend& operator=(const Backend&) = delete;
  virtual ~Backend() = default;

  /// Null if it has none.
  [[nodiscard]] virtual const Kernel* find(dsl::Opcode op, DType type) const = 0;

  /// For a step of loops alone. A launcher refers to its step.
  [[nodiscard]] virtual LauncherPointer loop_launcher(const Program& program,
                                                      const Step& step) const = 0;

  /// For steps that may take turns on bands of their rows. It takes their operands in order.
  /// Null if it has none.
  [[nodiscard]] virtual LauncherPointer band_launcher(const Program& program,
                                                      std::span<const Step> steps) const = 0;

  /// Within its own memory, and in order with its kernels.
  virtual void copy(std::byte* to, const std::byte* from, Index bytes) const = 0;

  // These two serve the trace and the check for NaNs.
  virtual void wait() const = 0;
  virtual void read(std::byte* to, const std::byte* from, Index bytes) const = 0;
};

}  // namespace etch::detail
