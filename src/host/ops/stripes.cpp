// Concatenation, padding, and the slices whose start is data.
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

LauncherPointer take_slice(const Program& /*program*/, const Step& step) {
  return launcher_of(step, placed_slice_of,
                     [](const PlacedSlice& slice, Operands x, const Workspace&) {
                       const Index* start = x[1];
                       for (Index o = 0; o < slice.outer; ++o)
                         std::copy_n(x.data[0] + slice.run_at(o, *start), slice.run_bytes(),
                                     x.data[2] + o * slice.run_bytes());
                     });
}

LauncherPointer update_slice(const Program& /*program*/, const Step& step) {
  return launcher_of(step, placed_slice_of,
                     [](const PlacedSlice& slice, Operands x, const Workspace&) {
                       const Index* start = x[2];
                       if (x.data[3] != x.data[0])
                         std::copy_n(x.data[0], slice.whole_bytes(), x.data[3]);
                       for (Index o = 0; o < slice.outer; ++o)
                         std::copy_n(x.data[1] + o * slice.run_bytes(), slice.run_bytes(),
                                     x.data[3] + slice.run_at(o, *start));
                     });
}

constexpr Kernel entries[] = {
    {opcode<dsl::Pad>, AllTypes::has, pad_contract, copy_stripes},
    {opcode<dsl::Concat>, AllTypes::has, concat_contract, copy_stripes},
    {opcode<dsl::TakeSlice>, AllTypes::has, all_row_major, take_slice},
    {opcode<dsl::UpdateSlice>, AllTypes::has, row_major_in_place, update_slice},
};

}  // namespace

std::span<const Kernel> stripes() { return entries; }

}  // namespace etch::detail::host_ops
