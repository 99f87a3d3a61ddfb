// Matrix products.
#include <algorithm>
#include <etch/kernels/cuda/copy.hpp>
#include <etch/kernels/cuda/few_rows.hpp>
#include <etch/kernels/cuda/matmul.hpp>

#include "../../program/instructions.hpp"
#include "families.hpp"

namespace etch::detail::cuda::ops {
namespace {

/// Which input of an epilogue is not the product.
std::size_t bias_of(const Program& program, const Work& product, const Work& loop) {
  return program.arrays[loop.inputs[0]].buffer == program.arrays[product.outputs[0]].buffer ? 1 : 0;
}

/// Whether a function adds its two inputs, and rounds to `narrow` only if it stores that type.
bool only_adds(const Instructions& code, DType narrow) {
  const dsl::Instruction store = code[code.count() - 1];
  if (store.type != DType::f32 && store.type != narrow) return false;
  const dsl::Instruction sum = code[code.origin(store.b, store.type)];
  if (sum.action != dsl::Action::compute || sum.op != opcode<dsl::Add> || sum.type != DType::f32)
    return false;
  const dsl::Instruction left = code[code.origin(sum.a, store.type)];
  const dsl::Instruction right = code[code.origin(sum.b, store.type)];
  return left.action == dsl::Action::load && right.action == dsl::Action::load && left.a != right.a;
}

/// A bias is the one epilogue of cuBLASLt that computes what etch does. Its ReLU turns NaN into 0,
/// and its GELU is an approximation.
bool adds_bias(const Program& program, const Work& product, const Step& loops) {
  const Work& loop = loops.works[0];
  if (loops.works.size() != 1 || loop.inputs.size() != 2 || loop.outputs.size() != 1 ||
      loop.reduced_axes != 0 ||
      program.buffer_of(product.outputs[0]).place != Buffer::Place::arena ||
      program.buffer_of(loop.outputs[0]).place == Buffer::Place::update ||
      !only_adds(Instructions(program, loop), program.node_of(product.inputs[0]).type)) {
    return false;
  }
  const std::size_t k = bias_of(program, product, loop);
  const Layout bias = program.in_space(loop, k);
  const Layout& result = program.nominal_layouts[product.outputs[0]];
  const DType type = program.node_of(loop.inputs[k]).type;
  const DType written = program.node_of(loop.outputs[0]).type;
  const int last = bias.rank - 1;
  return last >= 0 && bias.sizes[last] == result.sizes[1] && bias.strides[last] == 1 &&
         std::all_of(bias.strides, bias.strides + last, [](Index stride) { return stride == 0; }) &&
         FloatStorage::has(type) &&
         (type == written || type == DType::f32 || written == DType::f32) &&
         !program.buffer_of(loop.inputs[k]).narrowed &&
         program.in_space(loop, 1 - k).is_dense(row_major) &&
         program.in_space(loop, 2).is_dense(row_major);
}

/// cuBLAS takes two operands of one type. Floats times 16-bit weights have a kernel of their own.
Contract contract(const Program& program, const dsl::Node& node) {
  const DType left = program.node(node.operands[0]).type;
  const DType right = program.node(node.operands[1]).type;
  const bool is_matrix = node.type == DType::f32 && program.plan.shape(node.shape).rank == 2;
  return {.first = {.order = Order::any, .takes_16_bits = left == right},
          .others = {.order = Order::any, .takes_16_bits = left == right || is_matrix},
          .results = Order::whole_rows,
          .takes_epilogue = is_matrix,
          .accepts_epilogue = adds_bias,
          .narrowing =
              is_16_bit(left) && left == right ? Narrowing::if_readers_round : Narrowing::never};
}

/// An array that a kernel takes as it is, or else from a copy in the scratch.
class Staged {
 public:
  /// Gives the layout of the copy, and moves `end` past it.
  Layout plan(DType from, const Layout& layout, DType to, const AxisOrder& order, Index& end) {
    copy_.emplace(from, layout, to, layout.dense(order));
    offset_ = end;
    end += round_up(layout.count() * size_of(to), 256);
    return layout.dense(order);
  }

  void reset() { copy_.reset(); }

  [[nodiscard]] const void* get(const Context& context, const std::byte* array,
                                std::byte* scratch) const {
    if (!copy_) return array;
    copy_->run(context.stream, array, scratch + offset_);
    return scratch + offset_;
  }

 private:
  std::optional<Copy> copy_;
  Index offset_ = 0;
};

class MatmulLauncher final : public Launcher {
 public:
  MatmulLauncher(const Program& program, const Step& step)
      : program_(program),
        context_(context_of(program)),
        work_(step.works[0]),
        epilogue_(step.has_epilogue() ? &step.works[1] : nullptr),
        bias_(epilogue_ != nullptr ? bias_of(program, work_, *epilogue_) : 0) {}

  Index bind(const Geometry& geometry) override {
    const DType type = type_of(work_.inputs[0]);
    const Layout& c = geometry.layouts[work_.outputs[0]];
    Layout operands[] = {geometry.layouts[work_.inputs[0]], geometry.layouts[work_.inputs[1]]};
    shape_ = matmul_shape_of(operands[0], operands[1], c);
    few_rows_ = type != type_of(work_.inputs[1]) && has_few_rows(shape_);
    copied_bytes_ = 0;
    for (Staged& each : staged_) each.reset();
    const bool readable[] = {is_readable(shape_, shape_.a, shape_.rows, shape_.depth),
                             is_readable(shape_, shape_.b, shape_.depth, shape_.columns)};
    for (std::size_t k = 0; k < 2 && !few_rows_; ++k) {
      const DType own = type_of(work_.inputs[k]);
      if (readable[k] && own == type) continue;
      const AxisOrder order = readable[k] ? operands[k].order() : row_major;
      operands[k] = staged_[k].plan(own, operands[k], type, order, copied_bytes_);
    }
    shape_ = matmul_shape_of(operands[0], operands[1], c);
    const DType result = type_of(epilogue_ != nullptr ? epilogue_->outputs[0] : work_.outputs[0]);
    if (epilogue_ != nullptr && type_of(epilogue_->inputs[bias_]) != result) {
      staged_[2].plan(type_of(epilogue_->inputs[bias_]), {1, 0, {shape_.columns}, {1}}, result,
                      row_major, copied_bytes_);
    }
    if (few_rows_) return copied_bytes_;
    MatmulShape::Operand strides{c.strides[c.rank - 2], 1};
    std::copy_n(c.strides, shape_.batch_rank, strides.batch);
    product_ = Matmul(context_, {shape_, type, result, strides, epilogue_ != nullptr});
    return copied_bytes_ + product_.scratch_bytes();
  }

  /// An epilogue's two inputs and its output follow the product's three arrays.
  void run(Operands x, const Workspace& workspace) const override {
    const MatmulArrays arrays{
        staged_[0].get(context_, x[0], workspace.scratch),
        staged_[1].get(context_, x[1], workspace.scratch), x.data[epilogue_ != nullptr ? 5 : 2],
        epilogue_ != nullptr ? staged_[2].get(context_, x[3 + bias_], workspace.scratch) : nullptr};
    if (!few_rows_) return product_.run(context_, arrays, workspace.scratch + copied_bytes_);
    multiply_few_rows(context_, shape_, x[0], type_of(work_.inputs[1]), arrays.b,
                      static_cast<const float*>(arrays.bias), static_cast<float*>(arrays.c));
  }

 private:
  [[nodiscard]] DType type_of(ArrayId array) const { return program_.node_of(array).type; }

  const Program& program_;
  const Context& context_;
  const Work& work_;
  const Work* epilogue_;
  std::size_t bias_;
  MatmulShape shape_;
  bool few_rows_ = false;
  Staged staged_[3];  // the operands and the bias
  Index copied_bytes_ = 0;
  Matmul product_;
};

LauncherPointer multiply(const Program& program, const Step& step) {
  const DeviceBackend& backend = DeviceBackend::of(program);
  backend.context.blas = blas_of(backend.queue.device);
  return std::make_unique<MatmulLauncher>(program, step);
}

constexpr Kernel entries[] = {{opcode<dsl::Matmul>, RealTypes::has, contract, multiply}};

}  // namespace

std::span<const Kernel> matmuls() { return entries; }

}  // namespace etch::detail::cuda::ops
