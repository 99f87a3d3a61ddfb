// What a tensor's type says, as one value, for the code that is not a template.
#pragma once

#include <etch/extent.hpp>
#include <etch/kernels/dtype.hpp>
#include <string>

namespace etch::detail {

struct TensorInfo {
  DType type;
  dsl::Shape shape;
  int name_count;
  const Name* names[max_names];  // in the order of `dsl::names_of`, and of a tensor's sizes
  dsl::Definitions definitions = {};

  [[nodiscard]] constexpr int find(dsl::NameId id) const {
    int k = 0;
    while (k < name_count && names[k]->id != id) ++k;
    return k;
  }
};

template <class... Tags>
constexpr TensorInfo make_info(DType type, const dsl::Shape& shape, TypeList<Tags...> /*tags*/,
                               dsl::Definitions definitions) {
  TensorInfo info{type, shape, 0, {}, definitions};
  const dsl::Names names = dsl::names_of(shape, definitions);
  if (names.count > max_names) advice::the_type_of_a_tensor_has_at_most_8_names();
  const Name* const known[] = {&tag_name<Tags>..., nullptr};
  for (int k = 0; k < names.count; ++k) {
    const Name* const* name = known;
    while ((*name)->id != names.ids[k]) ++name;
    info.names[info.name_count++] = *name;
  }
  return info;
}

/// The size of one axis. Throws if there is no such axis.
Index extent_at(const TensorInfo& info, const Index* sizes, int axis);

/// Throws if it would pass 2^48.
Index element_count(const TensorInfo& info, const Index* sizes);

/// As "[batch, 3]". A run-time extent shows as its formula.
std::string type_text(const TensorInfo& info);

/// As "[2, 3]".
std::string shape_text(const TensorInfo& info, const Index* sizes);

/// The row-major position of an element. Throws if it is out of range.
Index element_offset(const TensorInfo& info, const Index* sizes, const Index* indices);

[[noreturn]] void throw_bad_size(const NamedSize& size);
[[noreturn]] void throw_bad_count(const char* op, const TensorInfo& info, const Index* sizes,
                                  Index count);
[[noreturn]] void throw_missing_size(const Name& missing, const Name& unused);

/// Picks the tensor's own sizes from those given. The others stay 0.
ETCH_OUTLINED constexpr void take_sizes(const TensorInfo& info, const Sizes& given, Index* sizes) {
  bool found[max_names] = {};
  const NamedSize* unused = given.end();
  for (const NamedSize& size : given) {
    if (size.value < 0) throw_bad_size(size);
    const int k = info.find(size.name->id);
    if (k == info.name_count) {
      unused = &size;
    } else {
      sizes[k] = size.value;
      found[k] = true;
    }
  }
  for (int k = 0; k < info.name_count; ++k) {
    if (!found[k] && unused != given.end()) throw_missing_size(*info.names[k], *unused->name);
  }
}

}  // namespace etch::detail
