// all-MiniLM-L6-v2 with random weights, as scripts/embed runs it.
#include "embed/minilm.hpp"

#include "workload.hpp"

using namespace etch;

namespace {

template <class W, int Length>
constexpr auto encoding = [](auto executor, std::int64_t samples) {
  Rng rng{0};
  const Sizes sizes{batch = samples, length = Length};
  return step_of(jit(minilm::Encode{}, executor).freeze(nn::init<minilm::Model<W>>(rng)),
                 random_labels<batch, length>(rng, 30000, sizes), full<minilm::Mask>(true, sizes));
};

template <class W>
bool add_sizes(const std::string& name, double tolerance) {
  return add_workload(name + "_1x12", 1, encoding<W, 12>, tolerance) &&
         add_workload(name + "_1x128", 1, encoding<W, 128>, tolerance) &&
         add_workload(name + "_32x64", 32, encoding<W, 64>, tolerance);
}

const bool added =
    add_sizes<float>("minilm", 1e-4) && add_sizes<Quantized<8>>("minilm_q8", rounding_tolerance);

}  // namespace
