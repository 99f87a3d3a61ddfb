#include "lstm.hpp"

namespace {

const bool added = add_workload("lstm_train", 32, lstm::train<100>) &&
                   add_workload("lstm_train_single", 1, lstm::train<100>) &&
                   add_workload("lstm_infer", 32, lstm::infer<100>) &&
                   add_workload("lstm_infer_single", 1, lstm::infer<100>);

}  // namespace
