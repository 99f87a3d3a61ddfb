// The workloads of peers/torch_peer.py, written against etch's public API.
#pragma once

#include <functional>

/// Runs one step each time that it is called.
using Step = std::function<void()>;

Step cnn_train();
Step fused_reduce();
