#include <algorithm>
#include <etch/optim/groups.hpp>

namespace etch::detail {

void check_group(const std::vector<bool>& members, const optim::GroupOptions& options) {
  if (std::ranges::count(members, true) == 0)
    throw Error("set_group: no parameter passes the test");
  if (!(options.lr_factor.value_or(0) >= 0 && options.weight_decay_factor.value_or(0) >= 0))
    throw Error("set_group: lr_factor and weight_decay_factor must be at least 0");
}

}  // namespace etch::detail
