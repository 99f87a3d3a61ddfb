#include "workloads/lstm.hpp"

namespace {

template <int Steps>
bool add(const std::string& suffix) {
  return add_workload("lstm_train" + suffix, 32, lstm::train<Steps>) &&
         add_workload("lstm_train_single" + suffix, 1, lstm::train<Steps>) &&
         add_workload("lstm_infer" + suffix, 32, lstm::infer<Steps>) &&
         add_workload("lstm_infer_single" + suffix, 1, lstm::infer<Steps>);
}

const bool added = add<100>("_100") && add<1000>("_1000");

}  // namespace
