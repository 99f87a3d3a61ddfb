#include "instructions.hpp"

namespace etch::detail {
namespace {

using dsl::Action;

bool uses(const dsl::Instruction& user, int number) {
  if (user.action == Action::store) return user.b == number;
  return user.action == Action::compute &&
         (user.a == number || (user.arity > 1 && user.b == number) ||
          (user.arity > 2 && user.c == number));
}

}  // namespace

int Instructions::of_operand(std::size_t k) const {
  int number = 0;
  while ((*this)[number].action == Action::compute || (*this)[number].a != static_cast<int>(k))
    ++number;
  return number;
}

bool Instructions::converts(int number, DType narrow) const {
  const dsl::Instruction own = (*this)[number];
  return own.action == Action::compute && own.op == dsl::conversion &&
         (own.type == DType::f32 || own.type == narrow);
}

int Instructions::origin(int number, DType narrow) const {
  while (converts(number, narrow)) number = (*this)[number].a;
  return number;
}

bool Instructions::is_only_rounded(int number, DType narrow) const {
  for (int user = number + 1; user < count(); ++user) {
    if (!uses((*this)[user], number)) continue;
    if (!converts(user, narrow)) return false;
    if ((*this)[user].type != narrow && !is_only_rounded(user, narrow)) return false;
  }
  return true;
}

}  // namespace etch::detail
