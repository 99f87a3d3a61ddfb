// Concatenation and padding.
#include <algorithm>
#include <etch/kernels/host/loop.hpp>

#include "families.hpp"

namespace etch::detail::host_ops {
namespace {

class StripeLauncher final : public Launcher {
 public:
  explicit StripeLauncher(const Work& work) : work_(work), parts_(work.inputs.size()) {}

  Index bind(const Geometry& geometry) override {
    const Stripes stripes = stripes_of(geometry, work_);
    zeroed_bytes_ = stripes.zeroed_bytes;
    for (std::size_t k = 0; k < parts_.size(); ++k) {
      const LoopShape& copy = stripes.parts[k].copy;
      parts_[k].loop.plan({}, copy.space, copy.operands(), geometry.threads);
      parts_[k].offset = stripes.parts[k].offset;
    }
    return 0;
  }

  void run(Operands operands, const Workspace& workspace) const override {
    std::byte* output = operands[parts_.size()];
    std::fill_n(output, zeroed_bytes_, std::byte{});
    for (std::size_t k = 0; k < parts_.size(); ++k) {
      std::byte* const ends[] = {operands[k], output + parts_[k].offset};
      parts_[k].loop.run(ends, workspace);
    }
  }

 private:
  struct Part {
    host::Loop loop;
    Index offset = 0;
  };

  const Work& work_;
  std::vector<Part> parts_;
  Index zeroed_bytes_ = 0;
};

LauncherPointer copy_stripes(const Program& /*program*/, const Step& step) {
  return std::make_unique<StripeLauncher>(step.works[0]);
}

Contract pad_contract(const Program& program, const dsl::Node& node) {
  const dsl::Stripe stripe = program.plan.parameters<dsl::Pad>(node);
  Contract contract = any_strides(program, node);
  contract.row_by_row = stripe.axis > 0 && stripe.start.is_static();
  return contract;
}

Contract concat_contract(const Program& program, const dsl::Node& node) {
  Contract contract = any_strides(program, node);
  contract.row_by_row = program.plan.parameters<dsl::Concat>(node) > 0;
  return contract;
}

constexpr Kernel entries[] = {
    {opcode<dsl::Pad>, AllTypes::has, pad_contract, copy_stripes},
    {opcode<dsl::Concat>, AllTypes::has, concat_contract, copy_stripes},
};

}  // namespace

std::span<const Kernel> stripes() { return entries; }

}  // namespace etch::detail::host_ops
