#include "bindings.hpp"

#include <algorithm>

#include "../tensor/sizes.hpp"

namespace etch::detail {

Bindings::Bindings(dsl::PlanView plan) : plan_(plan) {
  const auto words = plan.section(dsl::Section::spellings);
  for (auto word = words.begin(); word != words.end(); word = std::find(word, words.end(), 0) + 1) {
    entries_.push_back({word[0], &word[1], 0, false});
  }
}

Bindings Bindings::nominal(dsl::PlanView plan, Index magnitude) {
  Bindings bindings(plan);
  bindings.wraps_ = true;
  bindings.reset();
  for (Entry& entry : bindings.entries_) {
    if (!entry.bound) entry.size = (magnitude += magnitude / 64 * 2);  // odd stays odd
  }
  return bindings;
}

void Bindings::reset() {
  for (Entry& entry : entries_) entry = {entry.name, entry.spelling, 0, false};
  const auto pairs = plan_.section(dsl::Section::requirements);
  for (std::size_t k = 0; k < pairs.size(); k += 2) bind(pairs[k], pairs[k + 1]);
}

Bindings::Entry& Bindings::entry(dsl::NameId name) {
  return *std::ranges::find(entries_, name, &Entry::name);
}

void Bindings::bind(dsl::NameId name, Index size) {
  Entry& known = entry(name);
  if (known.bound && known.size != size) {
    throw Error("sizes: " + spelling(known) + " is " + std::to_string(known.size) +
                " in one tensor and " + std::to_string(size) +
                " in another; within a call, a name has one size");
  }
  known.size = size;
  known.bound = true;
}

void Bindings::bind(const dsl::Names& names, const Index* sizes) {
  for (int k = 0; k < names.count; ++k) bind(names.ids[k], sizes[k]);
}

void Bindings::suggest(const dsl::Names& names, const Index* sizes) {
  for (int k = 0; k < names.count; ++k) {
    if (!entry(names.ids[k]).bound) bind(names.ids[k], sizes[k]);
  }
}

Index Bindings::size_of(dsl::NameId name) const {
  return std::ranges::find(entries_, name, &Entry::name)->size;
}

Index Bindings::operator()(const dsl::Dim& dim) const {
  if (!wraps_) return evaluate_dim(dim, [this](dsl::NameId name) { return size_of(name); });
  Index product = dim.scale;
  for (int k = 0; dim.name(k) != 0; ++k) product = wrapping_product(product, size_of(dim.name(k)));
  return product + dim.offset;
}

bool Bindings::same_sizes(const Bindings& other) const {
  return std::ranges::equal(entries_, other.entries_, {}, &Entry::size, &Entry::size);
}

std::string Bindings::spelling(const Entry& entry) {
  std::string text;
  for (const Index* letter = entry.spelling; *letter != 0; ++letter)
    text += static_cast<char>(*letter);
  return text;
}

std::string Bindings::text() const {
  std::string text;
  for (const Entry& entry : entries_) {
    text += (text.empty() ? "" : ", ") + spelling(entry) + " = " + std::to_string(entry.size);
  }
  return text;
}

Layout sizes_layout(const dsl::Shape& shape, const Bindings& bindings) {
  Layout layout{shape.rank};
  for (int axis = 0; axis < shape.rank; ++axis) layout.sizes[axis] = bindings(shape.dims[axis]);
  return layout;
}

}  // namespace etch::detail
