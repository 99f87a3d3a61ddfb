// The window ops without weights.
#include <cstring>
#include <etch/kernels/cuda/map_axis.hpp>
#include <etch/kernels/cuda/pool.hpp>
#include <etch/kernels/cuda/unfold.hpp>

#include "families.hpp"

namespace etch::detail::cuda::ops {
namespace {

Contract pool_contract(const Program& program, const dsl::Node& /*node*/) {
  const Order order = has_channels_last_images(program) ? Order::channels_last : Order::row_major;
  return {{order}, {order}, order};
}

template <Window (*WindowOf)(const Geometry&, const Work&)>
PoolShape pool_shape_of(const Geometry& geometry, const Work& work) {
  return {WindowOf(geometry, work), work.contract.results == Order::channels_last};
}

LauncherPointer max_pool(const Program& program, const Step& step) {
  return real_launcher(
      program, step, pool_shape_of<max_pool_window_of>,
      [&c = context_of(program)]<class T>(T, const PoolShape& shape, Operands x, const Workspace&) {
        MaxPool<T>::choose(c, shape, x[0], x[2], x[1]);
      });
}

LauncherPointer pool_pick(const Program& program, const Step& step) {
  return real_launcher(
      program, step, pool_shape_of<window_of<dsl::PoolPick>>,
      [&c = context_of(program)]<class T>(T, const PoolShape& shape, Operands x, const Workspace&) {
        MaxPool<T>::pick(c, shape, x[0], x[1], x[2]);
      });
}

LauncherPointer pool_place(const Program& program, const Step& step) {
  return real_launcher(
      program, step, pool_shape_of<window_of<dsl::PoolPlace>>,
      [&c = context_of(program)]<class T>(T, const PoolShape& shape, Operands x, const Workspace&) {
        MaxPool<T>::place(c, shape, x[0], x[1], x[2]);
      });
}

LauncherPointer unfold(const Program& program, const Step& step) {
  return real_launcher(
      program, step, window_of<dsl::Unfold>,
      [&c = context_of(program)]<class T>(T, const Window& window, Operands x, const Workspace&) {
        Columns<T>::unfold(c, window, ColumnBlock::whole(window), x[0], x[1]);
      });
}

LauncherPointer fold(const Program& program, const Step& step) {
  return real_launcher(
      program, step, window_of<dsl::Fold>,
      [&c = context_of(program)]<class T>(T, const Window& window, Operands x, const Workspace&) {
        Columns<T>::fold(c, window, ColumnBlock::whole(window), x[0], x[1]);
      });
}

template <class T>
class MapLauncher final : public Launcher {
 public:
  MapLauncher(const Program& program, const Step& step)
      : context_(context_of(program)),
        work_(step.works[0]),
        table_(DeviceBackend::of(program).take_table()) {}

  /// The table does not depend on how many lines there are.
  Index bind(const Geometry& geometry) override {
    static_assert(std::has_unique_object_representations_v<AxisMap>);
    lines_ = mapped_lines_of(geometry, work_);
    if (lines_.outer * lines_.inner == 0) return 0;
    if (listed_ && std::memcmp(&*listed_, &lines_.map, sizeof(AxisMap)) == 0) return 0;
    table_.set(MapAxis<T>::table_of(lines_));
    listed_ = lines_.map;
    return 0;
  }

  void run(Operands x, const Workspace& /*workspace*/) const override {
    MapAxis<T>::run(context_, lines_, table_.on_device(), x[0], x[1]);
  }

 private:
  const Context& context_;
  const Work& work_;
  Table& table_;
  MappedLines lines_;
  std::optional<AxisMap> listed_;
};

constexpr Kernel entries[] = {
    {opcode<dsl::MaxPool>, RealTypes::has, pool_contract, max_pool},
    {opcode<dsl::PoolPick>, RealTypes::has, pool_contract, pool_pick},
    {opcode<dsl::PoolPlace>, RealTypes::has, pool_contract, pool_place},
    {opcode<dsl::Unfold>, RealTypes::has, all_row_major, unfold},
    {opcode<dsl::Fold>, RealTypes::has, all_row_major, fold},
    {opcode<dsl::MapAxis>, RealTypes::has, map_contract, for_reals<MapLauncher>},
    {opcode<dsl::UnmapAxis>, RealTypes::has, map_contract, for_reals<MapLauncher>},
};

}  // namespace

std::span<const Kernel> windows() { return entries; }

}  // namespace etch::detail::cuda::ops
