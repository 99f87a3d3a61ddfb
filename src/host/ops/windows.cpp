// The window ops without weights.
#include <etch/kernels/host/map_axis.hpp>
#include <etch/kernels/host/pool.hpp>
#include <etch/kernels/host/unfold.hpp>

#include "../loops.hpp"
#include "families.hpp"

namespace etch::detail::host_ops {
namespace {

LauncherPointer max_pool(const Program& program, const Step& step) {
  return real_launcher(program, step, max_pool_window_of,
                       []<class T>(T, const Window& window, Operands x, const Workspace& w) {
                         host::MaxPool<T>::choose(window, x[0], x[2], x[1], w.threads);
                       });
}

LauncherPointer pool_pick(const Program& program, const Step& step) {
  return real_launcher(program, step, window_of<dsl::PoolPick>,
                       []<class T>(T, const Window& window, Operands x, const Workspace& w) {
                         host::MaxPool<T>::pick(window, x[0], x[1], x[2], w.threads);
                       });
}

template <class T>
class PlaceLauncher final : public Launcher {
 public:
  PlaceLauncher(const Program& program, const Step& step)
      : work_(step.works[0]), epilogue_(program, step) {}

  Index bind(const Geometry& geometry) override {
    window_ = window_of<dsl::PoolPlace>(geometry, work_);
    return epilogue_.bind(geometry, 0);
  }

  void run(Operands x, const Workspace& workspace) const override {
    epilogue_.run(x, workspace, [&](const Workspace& own, const host::Epilogue& epilogue) {
      host::MaxPool<T>::place(window_, x[0], x[1], x[2], own.threads, epilogue);
    });
  }

 private:
  const Work& work_;
  EpilogueLoops epilogue_;
  Window window_;
};

Contract place_contract(const Program& program, const dsl::Node& node) {
  Contract contract = pool_contract(program, node);
  contract.takes_epilogue = true;
  contract.most_reduced_columns = most_reduced_columns;
  return contract;
}

LauncherPointer unfold(const Program& program, const Step& step) {
  return real_launcher(program, step, window_of<dsl::Unfold>,
                       []<class T>(T, const Window& window, Operands x, const Workspace& w) {
                         host::Columns<T>::unfold(window, x[0], x[1], w.threads);
                       });
}

LauncherPointer fold(const Program& program, const Step& step) {
  return real_launcher(program, step, window_of<dsl::Fold>,
                       []<class T>(T, const Window& window, Operands x, const Workspace& w) {
                         host::Columns<T>::fold(window, x[0], x[1], w.threads);
                       });
}

LauncherPointer map_axis(const Program& program, const Step& step) {
  return real_launcher(program, step, mapped_lines_of,
                       []<class T>(T, const MappedLines& m, Operands x, const Workspace& w) {
                         host::map_axis<T>(m.map, m.transposed, m.outer, m.inner, x[0], x[1],
                                           w.threads);
                       });
}

constexpr Kernel entries[] = {
    {opcode<dsl::MaxPool>, RealTypes::has, pool_contract, max_pool},
    {opcode<dsl::PoolPick>, RealTypes::has, pool_contract, pool_pick},
    {opcode<dsl::PoolPlace>, RealTypes::has, place_contract, for_reals<PlaceLauncher>},
    {opcode<dsl::Unfold>, RealTypes::has, all_row_major, unfold},
    {opcode<dsl::Fold>, RealTypes::has, all_row_major, fold},
    {opcode<dsl::MapAxis>, RealTypes::has, map_contract, map_axis},
    {opcode<dsl::UnmapAxis>, RealTypes::has, map_contract, map_axis},
};

}  // namespace

Contract pool_contract(const Program& /*program*/, const dsl::Node& /*node*/) {
  return {{Order::channels_last}, {Order::channels_last}, Order::channels_last};
}

std::span<const Kernel> windows() { return entries; }

}  // namespace etch::detail::host_ops
