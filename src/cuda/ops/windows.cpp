// The window ops without weights.
#include <etch/kernels/cuda/window.hpp>

#include "families.hpp"

namespace etch::detail::cuda::ops {
namespace {

LauncherPointer max_pool(const Program& program, const Step& step) {
  return real_launcher(
      program, step, max_pool_window_of,
      [&c = context_of(program)]<class T>(T, const Window& window, Operands x, const Workspace&) {
        Windows<T>::choose(c, window, x[0], x[2], x[1]);
      });
}

LauncherPointer pool_pick(const Program& program, const Step& step) {
  return real_launcher(
      program, step, window_of<dsl::PoolPick>,
      [&c = context_of(program)]<class T>(T, const Window& window, Operands x, const Workspace&) {
        Windows<T>::pick(c, window, x[0], x[1], x[2]);
      });
}

LauncherPointer pool_place(const Program& program, const Step& step) {
  return real_launcher(
      program, step, window_of<dsl::PoolPlace>,
      [&c = context_of(program)]<class T>(T, const Window& window, Operands x, const Workspace&) {
        Windows<T>::place(c, window, x[0], x[1], x[2]);
      });
}

LauncherPointer unfold(const Program& program, const Step& step) {
  return real_launcher(
      program, step, window_of<dsl::Unfold>,
      [&c = context_of(program)]<class T>(T, const Window& window, Operands x, const Workspace&) {
        Windows<T>::unfold(c, window, ColumnBlock::whole(window), x[0], x[1]);
      });
}

LauncherPointer fold(const Program& program, const Step& step) {
  return real_launcher(
      program, step, window_of<dsl::Fold>,
      [&c = context_of(program)]<class T>(T, const Window& window, Operands x, const Workspace&) {
        Windows<T>::fold(c, window, ColumnBlock::whole(window), x[0], x[1]);
      });
}

LauncherPointer map_axis(const Program& program, const Step& step) {
  return real_launcher(program, step, mapped_lines_of,
                       [&c = context_of(program)]<class T>(T, const MappedLines& lines, Operands x,
                                                           const Workspace&) {
                         Windows<T>::map_axis(c, lines, x[0], x[1]);
                       });
}

constexpr Kernel entries[] = {
    {opcode<dsl::MaxPool>, RealTypes::has, all_row_major, max_pool},
    {opcode<dsl::PoolPick>, RealTypes::has, all_row_major, pool_pick},
    {opcode<dsl::PoolPlace>, RealTypes::has, all_row_major, pool_place},
    {opcode<dsl::Unfold>, RealTypes::has, all_row_major, unfold},
    {opcode<dsl::Fold>, RealTypes::has, all_row_major, fold},
    {opcode<dsl::MapAxis>, RealTypes::has, all_row_major, map_axis},
    {opcode<dsl::UnmapAxis>, RealTypes::has, all_row_major, map_axis},
};

}  // namespace

std::span<const Kernel> windows() { return entries; }

}  // namespace etch::detail::cuda::ops
