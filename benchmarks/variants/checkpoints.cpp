#include "workloads/transformer.hpp"

using namespace transformer;

namespace {

using Kept = Block<128, 4>;
using States = Tensor<float, batch, 128, 128>;

struct Recomputed {
  ETCH_MODULE(Recomputed, (Kept, block));

  constexpr States operator()(const States& x) const {
    return checkpoint([&](const States& h) { return block(h); })(x);
  }
};

template <class B>
constexpr auto twelve = train<Model<256, 128, 128, B, 12>>;

const bool added = add_workload("blocks_kept", 16, twelve<Kept>) &&
                   add_workload("blocks_recomputed", 16, twelve<Recomputed>);

}  // namespace
