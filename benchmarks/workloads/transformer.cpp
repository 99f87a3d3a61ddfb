#include "transformer.hpp"

using namespace transformer;

namespace {

const bool added = add_workload("transformer_train", 16, train<Block, Block, Block, Block>);

}  // namespace
