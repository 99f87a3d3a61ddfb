// The ops that work along one axis, or look up indices.
#include <etch/kernels/cuda/axis.hpp>
#include <etch/kernels/cuda/sort.hpp>
#include <etch/kernels/cuda/weighted_rows.hpp>

#include "families.hpp"

namespace etch::detail::cuda::ops {
namespace {

Loop argmax_of(const Geometry& geometry, const Work& work) {
  return argmax_loop(geometry.program.node_of(work.inputs[0]).type,
                     lines_of<dsl::Argmax>(geometry, work));
}

LauncherPointer find_maxima(const Program& program, const Step& step) {
  const DeviceBackend& backend = DeviceBackend::of(program);
  const auto run = [&backend, arrivals = backend.take_counters(loop_arrivals)](
                       const Loop& loop, Operands x, const Workspace& w) {
    std::byte* const data[] = {x[0], x[1], x[0]};
    loop.run({data, backend.context.stream, nullptr, w.scratch, backend.counters(arrivals)});
  };
  return launcher_of(step, argmax_of, run, [](const Loop&) { return loop_parts_bytes; });
}

LauncherPointer accumulate(const Program& program, const Step& step) {
  const bool reversed = program.parameters<dsl::Cumsum>(step.works[0]).reversed;
  const auto run = [&c = context_of(program), type = operand_type(program, step), reversed](
                       const AxisShape& lines, Operands x, const Workspace& w) {
    cumsum(c, type, lines, reversed, x[0], x[1], w.scratch);
  };
  return launcher_of(step, lines_of<dsl::Cumsum>, run,
                     [](const AxisShape&) { return cumsum_scratch_bytes; });
}

LauncherPointer put_in_order(const Program& program, const Step& step) {
  const auto run = [&c = context_of(program), type = operand_type(program, step)](
                       const SortShape& shape, Operands x, const Workspace& w) {
    argsort(c, type, shape, x[0], x[1], w.scratch);
  };
  return launcher_of(step, sort_shape_of, run, argsort_scratch_bytes);
}

LauncherPointer look_up(const Program& program, const Step& step) {
  const auto run = [&c = context_of(program), type = operand_type(program, step)](
                       const Lookup& shape, Operands x, const Workspace&) {
    gather(c, type, shape, x[0], x[1], x[2]);
  };
  return launcher_of(step, lookup_of, run);
}

template <bool Adds>
LauncherPointer spread(const Program& program, const Step& step) {
  const auto run = [&c = context_of(program), type = operand_type(program, step)](
                       const Lookup& shape, Operands x, const Workspace& w) {
    scatter(c, type, shape, Adds, x[0], x[1], x[2], w.scratch);
  };
  return launcher_of(step, lookup_of, run, scatter_scratch_bytes);
}

LauncherPointer weigh_rows(const Program& program, const Step& step) {
  const auto run = [&c = context_of(program)]<class T>(T, const TappedRows& rows, Operands x,
                                                       const Workspace&) {
    WeightedRows<T>{rows, x[0], x[1]}.weigh(c, x[2], x[3]);
  };
  return real_launcher(program, step, tapped_rows_of, run);
}

LauncherPointer dot_rows(const Program& program, const Step& step) {
  const auto run = [&c = context_of(program)]<class T>(T, const TappedRows& rows, Operands x,
                                                       const Workspace&) {
    WeightedRows<T>{rows, x[0], x[1]}.dot(c, x[2], x[3]);
  };
  return real_launcher(program, step, tapped_rows_of, run);
}

LauncherPointer spread_weighted(const Program& program, const Step& step) {
  const auto run = [&c = context_of(program)]<class T>(T, const TappedRows& rows, Operands x,
                                                       const Workspace& w) {
    spread_rows<T>(c, rows, x[0], x[1], x[2], x[3], w.scratch);
  };
  return real_launcher(program, step, tapped_rows_of, run,
                       [type = result_type(program, step)](const TappedRows& rows) {
                         return spread_scratch_bytes(rows, type);
                       });
}

LauncherPointer check_index(const Program& program, const Step& step) {
  const auto run = [&c = context_of(program)](const IndexCheck& shape, Operands x,
                                              const Workspace&) {
    check_indices(c, x[0], shape.count, shape.limit, static_cast<int>(shape.role), x[1]);
  };
  return launcher_of(step, index_check_of, run);
}

constexpr Kernel entries[] = {
    {opcode<dsl::Argmax>, AllTypes::has, all_row_major, find_maxima},
    {opcode<dsl::Cumsum>, AllTypes::has, row_major_in_place, accumulate},
    {opcode<dsl::Argsort>, AllTypes::has, all_row_major, put_in_order},
    {opcode<dsl::Gather>, AllTypes::has, all_row_major, look_up},
    {opcode<dsl::TakeRows>, AllTypes::has, all_row_major, look_up},
    {opcode<dsl::ScatterAdd>, ScatteredTypes::has, all_row_major, spread<true>},
    {opcode<dsl::ScatterLast>, ScatteredTypes::has, all_row_major, spread<false>},
    {opcode<dsl::AddRows>, RealTypes::has, all_row_major, spread<true>},
    {opcode<dsl::WeighRows>, RealTypes::has, all_row_major, weigh_rows},
    {opcode<dsl::DotRows>, RealTypes::has, all_row_major, dot_rows},
    {opcode<dsl::SpreadRows>, RealTypes::has, all_row_major, spread_weighted},
    {opcode<dsl::CheckIndex>, TypeSet<DType::i64>::has, row_major_check, check_index},
};

}  // namespace

std::span<const Kernel> axes() { return entries; }

}  // namespace etch::detail::cuda::ops
