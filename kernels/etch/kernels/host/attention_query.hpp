#pragma once

#include <etch/kernels/attention.hpp>

namespace etch::detail::host {

/// Whether a call has too few queries to fill a vector, as in decoding, and suits `attend_query`.
bool has_lone_queries(const AttentionCall& call);

/// Attends with one query, with vectors along the features. `buffer` has room for a query and a
/// value.
void attend_query(const AttentionCall& call, Index head, Index query, float* buffer);

}  // namespace etch::detail::host
