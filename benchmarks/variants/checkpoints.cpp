#include "workloads/transformer.hpp"

using namespace transformer;

namespace {

struct Recomputed {
  ETCH_MODULE(Recomputed, (Block, block));

  constexpr States operator()(const States& x) const {
    return checkpoint([&](const States& h) { return block(h); })(x);
  }
};

template <class B>
constexpr auto twelve = train<B, B, B, B, B, B, B, B, B, B, B, B>;

const bool added = add_workload("blocks_kept", 16, twelve<Block>) &&
                   add_workload("blocks_recomputed", 16, twelve<Recomputed>);

}  // namespace
