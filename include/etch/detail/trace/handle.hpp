// What every `Tensor` holds, whatever its type and shape.
#pragma once

#include <cstddef>
#include <etch/detail/expression/conversion.hpp>
#include <etch/detail/storage.hpp>
#include <etch/dsl/primitives/mark.hpp>

namespace etch::detail {

/// A scalar lives in its handle, so it never allocates. Only one that a device wrote has storage.
union Number {
  std::int64_t i64;
  std::int32_t i32;
  std::int8_t i8;
  std::uint8_t u8;
  bool boolean;
  float f32;
  double f64;
  bfloat16 bf16;
  float16 f16;
  std::byte* address;  // of the elements of a borrowed tensor
};

// One for each element type, so that none is converted to another.
constexpr Number make_number(std::int64_t value) { return {.i64 = value}; }
constexpr Number make_number(std::int32_t value) { return {.i32 = value}; }
constexpr Number make_number(std::uint8_t value) { return {.u8 = value}; }
constexpr Number make_number(bool value) { return {.boolean = value}; }
constexpr Number make_number(float value) { return {.f32 = value}; }
constexpr Number make_number(double value) { return {.f64 = value}; }
constexpr Number make_number(std::int8_t value) { return {.i8 = value}; }
constexpr Number make_number(bfloat16 value) { return {.bf16 = value}; }
constexpr Number make_number(float16 value) { return {.f16 = value}; }
Number make_number(auto value) = delete;

struct Recipe;

/// What a `View` points at. Any other tensor borrows nothing.
enum class Borrowed : std::uint8_t { nothing, host_memory, device_memory };

/// All zero, this is a tensor of zeros, both at run time and while tracing.
struct Contents {
  Storage* storage;  // at run time
  Number number;
  bool has_number;
  Borrowed borrowed;
  bool has_recipe;   // while tracing: it is computed from constants alone
  dsl::NodeId node;  // while tracing: it is this node of `graph`
  dsl::Graph* graph;
  Recipe* recipe;
  Index sizes[max_names];  // of its type's names
  dsl::Mark mark;          // of a gradient
};

class Handle : public Contents {
 public:
  constexpr Handle() : Contents{} {}
  ETCH_OUTLINED constexpr Handle(const Handle& other) : Contents{other.share()} {}
  constexpr Handle(Handle&& other) noexcept : Contents{other.take()} {}
  constexpr ~Handle() { drop(); }

  // NOLINTNEXTLINE(bugprone-unhandled-self-assignment): it shares before it drops.
  constexpr Handle& operator=(const Handle& other) {
    replace(other.share());
    return *this;
  }
  constexpr Handle& operator=(Handle&& other) noexcept {
    replace(other.take());
    return *this;
  }

  /// Takes over whatever `contents` owns.
  ETCH_OUTLINED constexpr void replace(const Contents& contents) noexcept {
    drop();
    static_cast<Contents&>(*this) = contents;
  }

  constexpr void become(dsl::Value value) noexcept {
    replace({nullptr,
             {},
             false,
             Borrowed::nothing,
             false,
             value.id,
             value.graph,
             nullptr,
             {},
             dsl::reached});
  }

  template <class T>
  constexpr void set_number(T value) {
    number = make_number(value);
    has_number = true;
  }

  /// Its own mark; or, while it holds an argument unchanged, a mark that refers to that argument's.
  [[nodiscard]] constexpr dsl::Mark current_mark() const {
    if (node == dsl::no_node || graph->nodes.data[node].op != dsl::opcode<dsl::Input>) return mark;
    return mark != dsl::reached ? mark : dsl::mark_of_input({graph, node});
  }

  /// At run time: whether it is as a tensor starts, without elements or sizes.
  [[nodiscard]] bool is_unsized() const;

  /// The contents of a copy.
  [[nodiscard]] constexpr Contents share() const;

 private:
  /// While tracing: false for a tensor that exists outside the trace.
  [[nodiscard]] constexpr bool is_visible() const { return __builtin_constant_p(node) != 0; }
  constexpr Contents take() noexcept;
  constexpr void drop() noexcept;
};

class LeafReader;

/// An expression of constants. It cannot be recorded until it meets a value that knows the graph.
///
/// Handles own it until then. Afterwards the graph does, because nvcc's constant evaluator skips
/// the destructors of some locals, and a count would then never reach zero.
struct Recipe : dsl::Attachment {
  int owners;
  dsl::Value (*emit)(LeafReader& leaves);
  Contents* leaves;  // each owns its recipe
  int count;
  dsl::NodeId node;  // once recorded
};

/// Frees a list of recipes and those that only they own. g++ 12 miscomputes a recursive `delete`.
constexpr void free_recipes(dsl::Attachment* list, int count) {
  for (; count > 0; --count) {
    auto* recipe = static_cast<Recipe*>(list);
    list = recipe->next;
    for (int k = 0; recipe->node == dsl::no_node && k < recipe->count; ++k) {
      Recipe* inner = recipe->leaves[k].recipe;
      if (!recipe->leaves[k].has_recipe || inner->node != dsl::no_node || --inner->owners > 0)
        continue;
      inner->next = list;
      list = inner;
      ++count;
    }
    delete[] recipe->leaves;
    delete recipe;
  }
}

constexpr Contents Handle::share() const {
  if (!__builtin_is_constant_evaluated()) {
    Contents contents = *this;
    contents.storage = storage_for_copy(storage);
    return contents;
  }
  if (!is_visible()) {
    advice::jit_cannot_see_a_global_tensor_so_pass_it_as_an_argument();
  } else if (has_recipe) {
    ++recipe->owners;
  }
  return *this;
}

constexpr Contents Handle::take() noexcept {
  const Contents contents = *this;
  static_cast<Contents&>(*this) = {};
  return contents;
}

constexpr void Handle::drop() noexcept {
  if (!__builtin_is_constant_evaluated()) {
    release(storage);
  } else if (has_recipe && recipe->node == dsl::no_node && --recipe->owners == 0) {
    free_recipes(recipe, 1);
  }
}

/// How many bytes its elements take.
Index bytes_of(const Handle& handle, const TensorInfo& info);

/// The elements, for reading. It changes nothing, so threads may share the handle.
const void* read_data(const Handle& handle, const TensorInfo& info);

/// The elements, in memory that no other tensor shares.
void* write_data(Handle& handle, const TensorInfo& info);

/// The same for a user, who may go on writing there. So later copies get memory of their own.
void* lend_data(Handle& handle, const TensorInfo& info);

/// Gives the handle new, uninitialised memory for the sizes that it has.
void* fresh_data(Handle& handle, const TensorInfo& info);

/// Points the handle at `count` elements. With sizes given, there may be more than it needs.
void borrow_data(Handle& handle, const TensorInfo& info, const Sizes& sizes, const void* data,
                 Index count, Borrowed borrowed);

/// Gives a borrowed handle a copy of its elements.
void own_data(Handle& handle, const TensorInfo& info);

/// Copies `count` elements in. With no sizes given, one run-time extent may follow from `count`.
void assign_data(Handle& handle, const TensorInfo& info, const Sizes& sizes, const void* data,
                 Index count);

}  // namespace etch::detail
