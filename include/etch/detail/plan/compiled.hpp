// Has the C++ compiler trace a source, plan it, and instantiate the plan's kernels.
//
// A source is a type with `trace(dsl::Function&)`, and a `capacity` in words that its plan will
// probably fit. Plans travel as static members: as template arguments they make huge symbols.
#pragma once

#include <etch/detail/plan/fused.hpp>
#include <etch/detail/plan/runner.hpp>
#include <etch/dsl/passes/compile.hpp>
#include <etch/kernels/host/tile.hpp>
#include <string_view>

namespace etch::detail {

static_assert(dsl::max_group_operands <= max_operands &&
              dsl::max_group_reductions <= max_reductions);

template <int Capacity>
struct Words {
  Index size;  // if this passes the capacity, the words are not all there
  Index data[Capacity];
};

/// A place in the user's code, as a template argument that a compiler prints.
struct SourceLine {
  int line;
  char file[44];
};

constexpr SourceLine source_line(std::string_view path, int line) {
  SourceLine result{line, {}};
  path.copy(result.file, sizeof result.file - 1, path.rfind('/') + 1);
  return result;
}

constexpr int write_plan(void (*trace)(dsl::Function&), Index* words, int capacity,
                         SourceLine& extent_read) {
  dsl::Function function(words, capacity);
  trace(function);
  const dsl::Graph& graph = function.graph;
  if (graph.extent_read_at != 0)
    extent_read = source_line(graph.extent_read_in, graph.extent_read_at);
  free_recipes(function.graph.attachments, function.graph.attachment_count);
  dsl::compile(function);
  return graph.pool.words.size;
}

template <int Capacity>
struct Draft {
  Words<Capacity> words;
  SourceLine extent_read;
};

template <int Capacity>
constexpr Draft<Capacity> make_plan(void (*trace)(dsl::Function&)) {
  Draft<Capacity> draft{};
  draft.words.size = write_plan(trace, draft.words.data, Capacity, draft.extent_read);
  return draft;
}

template <class Source>
ETCH_LOCAL inline constexpr auto draft = make_plan<Source::capacity>(Source::trace);

// Where a function has asked for a run-time extent, stopping its trace would give an error of a
// hundred lines. So the trace goes on, and one of these two refuses it.
#define ETCH_EXTENT_ADVICE                                                                     \
  "extent: a run-time size is unknown under jit and grad; use extent_value<T, Axis>(x) for a " \
  "number, or sizes_of(x) for a new tensor"

template <SourceLine At>
constexpr auto check_extent_read() {
  constexpr bool known = At.line == 0;
  static_assert(known, ETCH_EXTENT_ADVICE);
  return 0;
}

/// For code that may only be traced: a call is an error if it reaches the code generator.
template <SourceLine At>
[[gnu::error(ETCH_EXTENT_ADVICE)]] ETCH_OUTLINED void refuse_extent_read() {
  asm("");  // so that the call stays
}

#undef ETCH_EXTENT_ADVICE

/// A draft as the words that it uses, and its spare room.
template <int Size, int Capacity>
struct CutWords {
  Words<Size> used;
  Index spare[Capacity - Size];
};

/// The draft without its spare room; or, if it did not fit, a second attempt.
template <class Source>
constexpr auto exact_plan() {
  constexpr int size = static_cast<int>(draft<Source>.words.size);
  if constexpr (size < Source::capacity) {
    return std::bit_cast<CutWords<size, Source::capacity>>(draft<Source>.words).used;
  } else {
    return make_plan<size>(Source::trace).words;
  }
}

template <class Source>
ETCH_LOCAL inline constexpr auto plan_words = exact_plan<Source>();

template <class Source>
ETCH_LOCAL inline constexpr dsl::PlanView plan_of{plan_words<Source>.data,
                                                  static_cast<int>(plan_words<Source>.size)};

template <class Source, Index List, int... Numbers>
auto fused_function(std::integer_sequence<int, Numbers...> numbers)
    -> FusedFunction<decltype(numbers), plan_words<Source>.data[List + 1 + Numbers]...>;

/// A list of instructions as a type. Equal lists give one type, whatever plan they are in.
template <class Source, Index List>
using FusedOf = decltype(fused_function<Source, List>(
    std::make_integer_sequence<int, static_cast<int>(plan_words<Source>.data[List])>{}));

template <>
struct Lowering<Host> {
  static constexpr Placement placement(Host executor) {
    return {.threads = executor.threads, .direct_convolution = executor.direct_convolution};
  }

  /// The host has an entry for each function.
  static constexpr dsl::Section entries = dsl::Section::functions;

  template <class Source, Index List, bool Compiled>
  static constexpr const void* entry() {
    if constexpr (Compiled) {
      return &host::common_clones<host::TileLoop<FusedOf<Source, List>>, host::Tile>;
    } else {
      return nullptr;
    }
  }
};

template <class Source, class Executor, class Numbers>
struct KernelTable;

/// What the executor instantiates for each pair of its section of the plan.
template <class Source, class Executor, std::size_t... K>
struct KernelTable<Source, Executor, std::index_sequence<K...>> {
  static constexpr const Index* pairs = plan_of<Source>.section(Lowering<Executor>::entries).data();
  ETCH_LOCAL static constexpr const void* table[] = {
      Lowering<Executor>::template entry<Source, pairs[2 * K], (pairs[2 * K + 1] != 0)>()...,
      nullptr};
};

template <class Source>
ETCH_LOCAL inline std::uint64_t plan_serial = 0;

template <class Source, class Executor = Host>
ETCH_LOCAL inline constexpr CompiledPlan compiled{
    plan_of<Source>,
    KernelTable<Source, Executor,
                std::make_index_sequence<
                    plan_of<Source>.section(Lowering<Executor>::entries).size() / 2>>::table,
    &plan_serial<Source>};

}  // namespace etch::detail
