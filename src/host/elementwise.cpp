#include "elementwise.hpp"

#include <etch/dsl/primitives/table.hpp>

namespace etch::detail {
namespace {

template <class Op, class T, class Result>
struct ElementwiseLoop {
  template <int Bytes>
  ETCH_INLINE static void run(const ElementwiseArrays& given) {
    constexpr int widest = sizeof(T) == 8 || sizeof(Result) == 8 ? 8 : 4;
    using L = math::Lanes<Bytes / widest, Bytes>;
    using V = math::Pack<T, L>;
    const auto* a = reinterpret_cast<const T*>(given.a);
    const auto* b = reinterpret_cast<const T*>(given.b);
    const auto* c = reinterpret_cast<const T*>(given.c);
    auto* result = reinterpret_cast<Result*>(given.result);
    for (Index i = 0, count = given.count; i < count; i += L::count) {
      if constexpr (requires(V x) { Op::apply(x); }) {
        math::store(result + i, math::convert<Result>(Op::apply(math::load<L>(a + i))));
      } else if constexpr (requires(V x) { Op::apply(x, x); }) {
        math::store(result + i, Op::apply(math::load<L>(a + i), math::load<L>(b + i)));
      } else {
        const auto condition = math::load<L>(reinterpret_cast<const bool*>(a) + i);
        math::store(result + i, Op::apply(condition, math::load<L>(b + i), math::load<L>(c + i)));
      }
    }
  }
};

template <class Op, class T, class Result>
const ElementwiseKernel* kernel_of() {
  return &host::clones<ElementwiseLoop<Op, T, Result>, ElementwiseArrays>;
}

}  // namespace

const ElementwiseKernel& elementwise_kernel(dsl::Opcode op, DType operands, DType result) {
  // A plan only converts a 16-bit real, and only to or from a float.
  if (operands == DType::bf16) return *kernel_of<dsl::Cast, bfloat16, float>();
  if (operands == DType::f16) return *kernel_of<dsl::Cast, float16, float>();
  if (result == DType::bf16) return *kernel_of<dsl::Cast, float, bfloat16>();
  if (result == DType::f16) return *kernel_of<dsl::Cast, float, float16>();
  const ElementwiseKernel* found = nullptr;
  dsl::with_primitive(op, [&]<class Op>(Op* /*primitive*/) {
    if constexpr (Op::kind == dsl::Kind::pointwise) {
      ComputedTypes::visit(operands, [&]<class T>(T) {
        if constexpr (std::is_same_v<Op, dsl::Cast>) {
          found = ComputedTypes::visit(
              result, []<class Result>(Result) { return kernel_of<Op, T, Result>(); });
        } else if constexpr (is_in(Op::domain, dtype_of<T>)) {
          found = kernel_of<Op, T, std::conditional_t<Op::gives_bools, bool, T>>();
        }
      });
    }
  });
  if (found == nullptr) throw_unsupported_type(operands);
  return *found;
}

}  // namespace etch::detail
