// GPT-2's smallest size, with its vocabulary padded to a multiple of 64 and its output layer
// untied.
#include "workloads/transformer.hpp"

namespace {

using Gpt2 = transformer::Model<50304, 1024, 768, transformer::Block<768, 12>, 12>;

const bool added = add_large_workload("gpt2_train", 8, transformer::train<Gpt2>);

}  // namespace
