// The two views that rules of every kind need.
#pragma once

#include <etch/dsl/graph/graph.hpp>

namespace etch::detail::dsl {

constexpr Value broadcast(Value x, ListId shape) {
  if (x.shape_id() == shape) return x;
  return emit(opcode<Broadcast>, shape, 0, x.op() == opcode<Broadcast> ? x.operand(0) : x);
}

constexpr Value reshape_to(Value x, ListId shape) {
  if (x.op() == opcode<Reshape>) x = x.operand(0);
  if (x.shape_id() == shape) return x;
  if (x.op() == opcode<Broadcast> && x.operand(0).shape_id() == empty_list) {
    return broadcast(x.operand(0), shape);
  }
  return emit(opcode<Reshape>, shape, 0, x);
}

}  // namespace etch::detail::dsl
