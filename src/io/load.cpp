// Matches a file's arrays with a tree's tensors.
#include <algorithm>
#include <etch/ops/create.hpp>
#include <map>

#include "../tensor/sizes.hpp"
#include "archive.hpp"

namespace etch::detail {
namespace {

/// Old files lack this counter and hand-written norms have none, and no result depends on it.
bool is_optional(std::string_view name) {
  return name == "num_batches_tracked" || name.ends_with(".num_batches_tracked");
}

std::string type_name(StoredType type) {
  if (type.kind == 'b') return "bool";
  if (type.kind == 'Q' || type.kind == 'q')
    return name_of(type.kind == 'Q' ? DType::q8 : DType::q4);
  const char* word = type.kind == 'f'   ? "float"
                     : type.kind == 'B' ? "bfloat"
                     : type.kind == 'i' ? "int"
                                        : "uint";
  return word + std::to_string(8 * type.size);
}

std::string listed(const std::vector<std::string>& names, std::size_t most) {
  std::string text;
  for (std::size_t k = 0; k < names.size() && k < most; ++k)
    text += (k > 0 ? ", " : "") + quote(names[k]);
  return names.size() <= most ? text
                              : text + " and " + std::to_string(names.size() - most) + " more";
}

/// Collects what is to be read, or else every reason against it.
class Transfer {
 public:
  void complain(const std::string& fault) { faults_.push_back(fault); }

  void add(const Stored& from, const NamedTensor& to) {
    const std::string subject = from.key.empty() ? "the array" : quote(from.key);
    if (!from.flaw.empty()) {
      complain(subject + ": " + from.flaw);
      return;
    }
    if (!loads_as(from.type, to.info->type)) {
      complain(subject + " is " + type_name(from.type) + " in the file and " +
               type_name(stored_type(to.info->type)) +
               " in the model; load it as it is, and use cast");
    }
    Move& move = moves_.emplace_back(Move{from, to, {}});
    if (!find_sizes(move)) {
      complain(subject + " has the wrong shape: it is " + list_text(from.shape) +
               " in the file and " + type_text(*to.info) + " in the model");
    }
  }

  void add_usual(const NamedTensor& to, int usual) {
    Handle& value = usuals_.emplace_back(to.handle, Handle{}).second;
    if (usual != 0) fill_data(value, *to.info, make_number(static_cast<double>(usual)));
  }

  void finish(const Archive& archive) {
    std::string text = faults_.size() == 1 ? "" : "the file does not fit the model:";
    for (const std::string& fault : faults_) text += (faults_.size() == 1 ? "" : "\n  ") + fault;
    if (!faults_.empty()) throw Refusal(text);
    for (Move& move : moves_) {
      decode(move.from, move.to.info->type,
             static_cast<std::byte*>(fresh_data(move.value, *move.to.info)));
    }
    archive.check_unchanged();
    for (Move& move : moves_) *move.to.handle = std::move(move.value);
    for (auto& [handle, value] : usuals_) *handle = std::move(value);
  }

 private:
  struct Move {
    const Stored& from;
    const NamedTensor& to;
    Handle value;
  };

  /// The sizes that the tensor has come first, since a product of names has no others to go by.
  static bool find_sizes(Move& move) {
    const Index* sizes = move.to.handle->sizes;
    Conversion fit{};
    if (move.from.shape != extents_of(move.to)) {
      if (move.from.shape.size() > max_rank) return false;
      dsl::Shape shape{};
      for (const Index extent : move.from.shape) shape.push(dsl::fixed(extent));
      fit = conversion(shape, *move.to.info);
      if (!fit.possible) return false;
      sizes = fit.sizes;
    }
    std::copy_n(sizes, max_names, move.value.sizes);
    return true;
  }

  std::vector<std::string> faults_;
  std::vector<Move> moves_;
  std::vector<std::pair<Handle*, Handle>> usuals_;
};

using Names = std::map<std::string, const Stored*>;

/// Each array that the options let in, by its name in the tree.
Names name_arrays(const std::vector<Stored>& arrays, const NamedTensors& tensors,
                  const LoadOptions& options, LoadReport& report) {
  const std::string wrapper = "module.";  // of nn.DataParallel
  const std::string wrapped = options.prefix + wrapper;
  const bool unwraps =
      std::ranges::all_of(arrays,
                          [&](const Stored& a) {
                            return !a.key.starts_with(options.prefix) || a.key.starts_with(wrapped);
                          }) &&
      !std::ranges::all_of(tensors,
                           [&](const NamedTensor& t) { return t.name.starts_with(wrapper); });
  Names names;
  for (const Stored& array : arrays) {
    const bool inside = array.key.starts_with(options.prefix);
    std::string name = inside ? array.key.substr((unwraps ? wrapped : options.prefix).size()) : "";
    if (inside && options.rename) name = options.rename(name);
    if (!inside || (name.empty() && options.rename)) {
      report.unused.push_back(array.key);
    } else if (const auto [entry, is_new] = names.emplace(name, &array); !is_new) {
      throw Refusal(quote(entry->second->key) + " and " + quote(array.key) + " both stand for " +
                    quote(name));
    }
  }
  return names;
}

std::vector<std::string> keys_of(const std::vector<Stored>& arrays) {
  std::vector<std::string> keys(arrays.size());
  std::ranges::transform(arrays, keys.begin(), &Stored::key);
  return keys;
}

LoadReport load_arrays(const Content& content, const NamedTensors& tensors,
                       const LoadOptions& options, bool lone) {
  const Archive archive(content);
  const std::vector<Stored>& arrays = archive.arrays();
  LoadReport report;
  Names names = name_arrays(arrays, tensors, options, report);
  Transfer transfer;
  if (names.size() == 1 && tensors.size() == 1 && (lone || names.begin()->first.empty())) {
    names = {{tensors[0].name, names.begin()->second}};
  } else if (lone && !options.partial) {
    throw Refusal("it holds " + std::to_string(arrays.size()) +
                  " tensors; give the key of one: " + listed(keys_of(arrays), 20));
  } else if (names.contains("")) {
    throw Refusal("it holds one array without a name, and the model has " +
                  std::to_string(tensors.size()) + " tensors");
  }
  std::vector<std::string> lacking;
  bool follows_found = false;
  for (const NamedTensor& tensor : tensors) {
    const auto entry = names.extract(tensor.name);
    if (!tensor.usual) follows_found = !entry.empty();
    if (!entry.empty()) {
      transfer.add(*entry.mapped(), tensor);
    } else if (tensor.usual && follows_found) {
      transfer.add_usual(tensor, *tensor.usual);
    } else {
      report.missing.push_back(tensor.name);
      if (!is_optional(tensor.name)) lacking.push_back(tensor.name);
    }
  }
  std::vector<std::string> spare;
  for (const auto& [name, array] : names) {
    report.unused.push_back(array->key);
    if (!is_optional(name)) spare.push_back(array->key);
  }
  if (!options.partial && !lacking.empty())
    transfer.complain("missing keys: " + listed(lacking, lacking.size()));
  if (!options.partial && !spare.empty()) {
    transfer.complain("the model has no tensor for " + listed(spare, 200) +
                      "; the option .partial leaves them");
  }
  transfer.finish(archive);
  return report;
}

}  // namespace

LoadReport load_tensors(const Source& source, const NamedTensors& tensors,
                        const LoadOptions& options, bool lone) {
  return with_content("load", source, [&](const Content& content) {
    return load_arrays(content, tensors, options, lone);
  });
}

void load_key(const Source& source, std::string_view key, Handle& handle, const TensorInfo& info) {
  with_content("load", source, [&](const Content& content) {
    const Archive archive(content);
    const std::vector<Stored>& arrays = archive.arrays();
    const auto found = std::ranges::find(arrays, key, &Stored::key);
    if (found == arrays.end()) {
      throw Refusal("missing key: no tensor is named " + quote(key) + "; the file has " +
                    (arrays.empty() ? "none" : listed(keys_of(arrays), 20)));
    }
    const NamedTensor tensor{found->key, &handle, &info};
    Transfer transfer;
    transfer.add(*found, tensor);
    transfer.finish(archive);
  });
}

}  // namespace etch::detail
