#include "sizes.hpp"

namespace etch::detail {
namespace {

struct FormulaWriter {
  dsl::Definitions definitions;
  const NameText& text_of;

  /// With `enclosed`, it may stand beside a product's sign.
  [[nodiscard]] std::string dim(const dsl::Dim& extent, bool enclosed = false) const {
    if (extent.is_static()) return std::to_string(extent.offset);
    const bool alone = extent.scale == 1 && extent.name(1) == 0;
    std::string text = extent.scale == 1    ? ""
                       : extent.scale == -1 ? "-"
                                            : std::to_string(extent.scale) + " * ";
    for (int k = 0; extent.name(k) != 0; ++k)
      text +=
          (k > 0 ? " * " : "") + name(extent.name(k), !alone || (enclosed && extent.offset == 0));
    if (extent.offset == 0) return text;
    text = sum(text, std::to_string(extent.offset));
    return enclosed ? "(" + text + ")" : text;
  }

  [[nodiscard]] std::string name(dsl::NameId id, bool enclosed) const {
    if (!dsl::is_derived(id)) return text_of(id);
    const dsl::Definition own = definitions.of(id);
    if (own.operation == dsl::Operation::product)
      return dim(own.left) + " * " + dim(own.right, true);
    const std::string text = own.operation == dsl::Operation::sum
                                 ? sum(dim(own.left), dim(own.right))
                                 : dim(own.left, true) + " / " + dim(own.right);
    return enclosed ? "(" + text + ")" : text;
  }

  static std::string sum(const std::string& a, const std::string& b) {
    return b.starts_with('-') ? a + " - " + b.substr(1) : a + " + " + b;
  }
};

}  // namespace

std::string formulas_text(const dsl::Shape& shape, dsl::Definitions definitions,
                          const NameText& text_of) {
  std::string text = "[";
  for (int axis = 0; axis < shape.rank; ++axis)
    text += (axis > 0 ? ", " : "") + FormulaWriter{definitions, text_of}.dim(shape.dims[axis]);
  return text + "]";
}

}  // namespace etch::detail
