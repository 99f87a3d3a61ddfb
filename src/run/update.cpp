// An optimizer's update of one parameter, outside `jit`.
#include <algorithm>
#include <etch/detail/trace/optimizer.hpp>

namespace etch::detail {
namespace {

/// While it lives, some tensors have one run-time extent, which counts all their elements.
class Flattened {
 public:
  Flattened(std::span<Handle* const> tensors, Index count)
      : tensors_(tensors), first_size_(tensors[0]->sizes[0]) {
    for (Handle* tensor : tensors) tensor->sizes[0] = count;
  }
  Flattened(const Flattened&) = delete;
  Flattened& operator=(const Flattened&) = delete;
  ~Flattened() {
    for (Handle* tensor : tensors_) tensor->sizes[0] = first_size_;
  }

 private:
  std::span<Handle* const> tensors_;
  Index first_size_;
};

}  // namespace

void run_update(const CompiledPlan& plan, const TensorInfo& info, std::span<Handle* const> tensors,
                const Handle& gradient, std::span<const Handle> numbers) {
  Sizes sizes;
  const auto require_same_sizes = [&](const Handle& tensor) {
    for (int k = 0; k < info.name_count; ++k) sizes.add({info.names[k], tensor.sizes[k]});
  };
  require_same_sizes(*tensors[0]);
  require_same_sizes(gradient);
  for (Handle* state : tensors.subspan(1)) {
    if (state->is_unsized()) std::ranges::copy(tensors[0]->sizes, state->sizes);
    require_same_sizes(*state);
  }

  const Index count = element_count(info, gradient.sizes);
  Handle flat_gradient;  // other threads may be reading the gradient's own handle
  retain(gradient.storage);
  flat_gradient.replace(gradient);
  flat_gradient.sizes[0] = count;
  std::vector<Handle*> inputs(tensors.begin(), tensors.end());
  inputs.push_back(&flat_gradient);
  for (const Handle& number : numbers) inputs.push_back(const_cast<Handle*>(&number));  // only read
  const Flattened flattened(tensors, count);
  run_once(plan, {}, inputs.data(), nullptr);
}

}  // namespace etch::detail
