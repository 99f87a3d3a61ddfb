// Each thread has one query or one key, so nothing needs atomics and no score is stored.
#include <etch/kernels/attention_rows.hpp>
#include <etch/kernels/cuda/attention.hpp>
#include <etch/kernels/cuda/for_each.cuh>

namespace etch::detail::cuda {

template <class T>
void attention_of(const Context& context, const AttentionCall& call) {
  for_each_index(context, call.heads() * call.queries, [=] __device__(Index i) {
    AttentionRows<T>(call, i / call.queries).attend(i % call.queries);
  });
}

template <class T>
void attention_gradient_of(const Context& context, const AttentionCall& call, T* means) {
  for_each_index(context, call.heads() * call.queries, [=] __device__(Index i) {
    means[i] = AttentionRows<T>(call, i / call.queries).differentiate_query(i % call.queries);
  });
  for_each_index(context, call.heads() / call.group * call.keys, [=] __device__(Index j) {
    const Index first = j / call.keys * call.group;
    for (Index head = first; head < first + call.group; ++head)
      AttentionRows<T>(call, head).differentiate_key(j % call.keys, means + head * call.queries);
  });
}

void attention(const Context& context, const AttentionCall& call) {
  RealTypes::visit(call.query.type, [&]<class T>(T) { attention_of<T>(context, call); });
}

Index attention_gradient_scratch_bytes(const AttentionCall& call) {
  return call.heads() * call.queries * call.query.element_bytes;
}

void attention_gradient(const Context& context, const AttentionCall& call, std::byte* scratch) {
  RealTypes::visit(call.query.type, [&]<class T>(T) {
    attention_gradient_of(context, call, reinterpret_cast<T*>(scratch));
  });
}

}  // namespace etch::detail::cuda
