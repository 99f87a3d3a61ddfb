#include "shared_model.hpp"

namespace test {

float host_step(Run<Cnn::Net>& run, const Cnn::Images& x, const Cnn::Labels& y) {
  return jit(CnnStep{})(run, x, y).item();
}

float host_step(Run<UNet>& run, const Pictures& x) { return jit(UNetStep{})(run, x).item(); }

float host_step(Run<Critic>& run, const Pictures& x) { return jit(PenaltyStep{})(run, x).item(); }

}  // namespace test
