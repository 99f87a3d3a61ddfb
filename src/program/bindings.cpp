#include "bindings.hpp"

#include <algorithm>

#include "../tensor/sizes.hpp"

namespace etch::detail {

Bindings::Bindings(dsl::PlanView plan) : plan_(plan), definitions_(plan.definitions()) {
  const auto words = plan.section(dsl::Section::spellings);
  for (auto word = words.begin(); word != words.end(); word = std::find(word, words.end(), 0) + 1) {
    entries_.push_back({word[0], &word[1], 0, false});
  }
}

Bindings Bindings::nominal(dsl::PlanView plan) {
  Bindings bindings(plan);
  bindings.reset();
  const auto is_free = [&](dsl::NameId name) { return !bindings.entry(name).bound; };
  for (int k = 0; k < bindings.definitions_.count(); ++k) {
    const dsl::Definition own = bindings.definitions_[k];
    if (own.operation != dsl::Operation::quotient) continue;
    const dsl::Names names = dsl::names_of({1, {own.left}}, bindings.definitions_);
    const bool required = std::none_of(names.ids, names.ids + names.count, is_free);
    bindings.entries_.push_back(
        {own.name, nullptr, required ? bindings(dsl::named(own.name)) : 0, required});
  }
  // Far above the shifts and static extents of real shapes, and odd, so that products stay
  // distinct.
  Index magnitude = 1'000'003;
  for (Entry& entry : bindings.entries_) {
    if (!entry.bound) entry.size = (magnitude += magnitude / 64 * 2);  // odd stays odd
  }
  bindings.wraps_ = true;
  return bindings;
}

Bindings Bindings::typical(dsl::PlanView plan) {
  Bindings bindings(plan);
  bindings.reset();
  for (Entry& entry : bindings.entries_) {
    if (!entry.bound) entry.size = 63;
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

void Bindings::check_complete() const {
  for (const Entry& entry : entries_) {
    if (entry.bound) continue;
    throw Error("sizes: " + spelling(entry) +
                " has no size; a tensor of the statement, or an argument under jit, must have it");
  }
}

Index Bindings::size_of(dsl::NameId name) const {
  return std::ranges::find(entries_, name, &Entry::name)->size;
}

Index Bindings::nominal_size(const dsl::Dim& dim) const {
  const auto wrapping_sum = [](Index a, Index b) {
    return static_cast<Index>(static_cast<std::uint64_t>(a) + static_cast<std::uint64_t>(b));
  };
  const auto factor = [&](dsl::NameId name) {
    if (const auto own = std::ranges::find(entries_, name, &Entry::name); own != entries_.end())
      return own->size;
    const dsl::Definition own = definitions_.of(name);
    const Index a = nominal_size(own.left);
    const Index b = nominal_size(own.right);
    return own.operation == dsl::Operation::sum ? wrapping_sum(a, b) : wrapping_product(a, b);
  };
  Index product = dim.scale;
  for (int k = 0; dim.name(k) != 0; ++k) product = wrapping_product(product, factor(dim.name(k)));
  return wrapping_sum(product, dim.offset);
}

Index Bindings::operator()(const dsl::Dim& dim) const {
  if (dim.is_static()) return dim.offset;
  if (wraps_) return nominal_size(dim);
  const auto size_of_name = [this](dsl::NameId name) { return size_of(name); };
  return dsl::evaluate(dim, definitions_, size_of_name, checked_product);
}

bool Bindings::are_all_zero(const dsl::Dim& dim) const {
  const dsl::Names names = dsl::names_of({1, {dim}}, definitions_);
  return std::all_of(names.ids, names.ids + names.count,
                     [this](dsl::NameId name) { return size_of(name) == 0; });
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

std::string Bindings::text(const dsl::Shape& shape) const {
  std::string formulas = formulas_text(shape, definitions_, [this](dsl::NameId name) {
    return spelling(*std::ranges::find(entries_, name, &Entry::name));
  });
  if (shape.is_static()) return formulas;
  return formulas + " = " + list_text(sizes_layout(shape, *this).extents());
}

Layout sizes_layout(const dsl::Shape& shape, const Bindings& bindings) {
  Layout layout{shape.rank};
  for (int axis = 0; axis < shape.rank; ++axis) layout.sizes[axis] = bindings(shape.dims[axis]);
  return layout;
}

}  // namespace etch::detail
