#include "transformer.hpp"

using namespace transformer;

namespace {

const bool added =
    add_workload("transformer_train", 16, train<Model<256, 128, 128, Block<128, 4>, 4>>);

}  // namespace
