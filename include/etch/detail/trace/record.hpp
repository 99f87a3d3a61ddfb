// Turns handles into nodes of a graph, while the compiler traces.
#pragma once

#include <etch/detail/trace/handle.hpp>
#include <etch/dsl/graph/function.hpp>
#include <etch/dsl/primitives/table.hpp>

namespace etch::detail {

constexpr void spell_names(dsl::Graph& graph, const TensorInfo& info) {
  for (int k = 0; k < info.name_count; ++k) graph.spell(info.names[k]->id, info.names[k]->text);
  if (info.definitions.size > 0) graph.extents.adopt(info.definitions);
}

constexpr dsl::Value add_input(dsl::Function& function, const TensorInfo& info) {
  spell_names(function.graph, info);
  return function.add_input(info.type, info.shape);
}

constexpr Index constant_bits(const Contents& handle, DType type) {
  if (!handle.has_number) return 0;
  switch (type) {
    case DType::f32: return dsl::constant_bits(type, handle.number.f32);
    case DType::f64: return dsl::constant_bits(type, handle.number.f64);
    case DType::bf16: return dsl::constant_bits(type, handle.number.bf16);
    case DType::f16: return dsl::constant_bits(type, handle.number.f16);
    case DType::i32: return handle.number.i32;
    case DType::i8: return handle.number.i8;
    case DType::u8: return handle.number.u8;
    case DType::boolean: return handle.number.boolean ? 1 : 0;
    case DType::i64: return handle.number.i64;
    case DType::q8:
    case DType::q4:
    case DType::count: break;
  }
  throw_unsupported_type(type);
}

constexpr dsl::Value value_of(dsl::Graph* graph, const Contents& handle, const TensorInfo& info);

/// Gives an expression's leaves in order: those that it holds, or a new input for each.
class LeafReader {
 public:
  dsl::Graph* graph;
  const TensorInfo* result_info = nullptr;  // only for a recipe

  constexpr LeafReader(dsl::Graph* target, const Handle* leaves)
      : graph(target), from_(From::handles), handles_(leaves) {}
  constexpr LeafReader(dsl::Graph* target, const Recipe& recipe, const TensorInfo& info)
      : graph(target), result_info(&info), from_(From::recipe), contents_(recipe.leaves) {}
  constexpr explicit LeafReader(dsl::Function& function)
      : graph(&function.graph), from_(From::inputs), function_(&function) {}

  constexpr dsl::Value next(const TensorInfo& info) {
    return from_ == From::inputs ? add_input(*function_, info) : value_of(graph, next_leaf(), info);
  }
  constexpr const Contents& next_leaf() {
    if (from_ == From::recipe) return *contents_++;
    return *handles_++;
  }

 private:
  enum class From : std::uint8_t { handles, recipe, inputs };

  From from_;
  const Handle* handles_ = nullptr;
  const Contents* contents_ = nullptr;
  dsl::Function* function_ = nullptr;
};

constexpr dsl::Value value_of(dsl::Graph* graph, const Contents& handle, const TensorInfo& info) {
  // A size that was written out, or that a static extent gave, binds its name for the whole call.
  for (int k = 0; k < info.name_count; ++k) {
    if (handle.sizes[k] != 0) graph->require(info.names[k]->id, handle.sizes[k]);
  }
  if (handle.node != dsl::no_node) return {graph, handle.node};
  spell_names(*graph, info);
  if (!handle.has_recipe) {
    const dsl::Value constant = dsl::constant(graph, info.type, constant_bits(handle, info.type));
    return info.shape.rank == 0 ? constant : dsl::broadcast(constant, constant.intern(info.shape));
  }
  if (handle.recipe->node == dsl::no_node) {
    LeafReader leaves(graph, *handle.recipe, info);
    handle.recipe->node = dsl::reshape(handle.recipe->emit(leaves), info.shape).id;
    handle.recipe->next = graph->attachments;
    graph->attachments = handle.recipe;
    ++graph->attachment_count;
  }
  return dsl::reshape({graph, handle.recipe->node}, info.shape);
}

/// Makes `result` the value that `emit` computes from the leaves.
constexpr void record(Handle& result, dsl::Value (*emit)(LeafReader&), const Handle* leaves,
                      int count) {
  for (int k = 0; k < count; ++k) {
    if (leaves[k].node == dsl::no_node) continue;
    LeafReader reader(leaves[k].graph, leaves);
    result.become(emit(reader));
    return;
  }
  auto* recipe = new Recipe{{}, 1, emit, nullptr, count, dsl::no_node};
  recipe->leaves = new Contents[static_cast<std::size_t>(count)];
  for (int k = 0; k < count; ++k) recipe->leaves[k] = leaves[k].share();
  result.replace({nullptr,
                  {},
                  false,
                  Borrowed::nothing,
                  true,
                  dsl::no_node,
                  nullptr,
                  recipe,
                  {},
                  dsl::reached});
}

/// Makes a handle fit a type that spells its extents otherwise, or has names for static ones.
constexpr void convert(Handle& handle, const TensorInfo& from, const TensorInfo& to,
                       const Conversion& conversion) {
  Index sizes[max_names] = {};
  for (int k = 0; k < to.name_count; ++k) {
    sizes[k] =
        conversion.solved[k] ? conversion.sizes[k] : handle.sizes[from.find(to.names[k]->id)];
  }
  if (__builtin_is_constant_evaluated() && handle.node != dsl::no_node) {
    spell_names(*handle.graph, to);
    handle.node = dsl::reshape({handle.graph, handle.node}, to.shape).id;
    for (int k = 0; k < to.name_count; ++k) {
      if (conversion.solved[k]) handle.graph->require(to.names[k]->id, sizes[k]);
    }
    return;
  }
  for (int k = 0; k < max_names; ++k) handle.sizes[k] = sizes[k];
}

}  // namespace etch::detail
