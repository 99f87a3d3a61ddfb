// The ops that work along one axis, or look up indices.
#include <etch/kernels/host/axis.hpp>
#include <etch/kernels/host/rows.hpp>
#include <etch/kernels/host/sort.hpp>
#include <etch/kernels/host/weighted_rows.hpp>

#include "families.hpp"

namespace etch::detail::host_ops {
namespace {

LauncherPointer argmax(const Program& program, const Step& step) {
  const DType type = operand_type(program, step);
  return launcher_of(step, lines_of<dsl::Argmax>,
                     [=](const AxisShape& lines, Operands x, const Workspace& w) {
                       host::argmax(type, lines, x[0], x[1], w.threads);
                     });
}

LauncherPointer cumsum(const Program& program, const Step& step) {
  const DType type = operand_type(program, step);
  const bool reversed = program.parameters<dsl::Cumsum>(step.works[0]).reversed;
  return launcher_of(step, lines_of<dsl::Cumsum>,
                     [=](const AxisShape& lines, Operands x, const Workspace& w) {
                       host::cumsum(type, lines, reversed, x[0], x[1], w.threads);
                     });
}

LauncherPointer argsort(const Program& program, const Step& step) {
  const auto run = [type = operand_type(program, step)](const SortShape& shape, Operands x,
                                                        const Workspace& w) {
    host::argsort(type, shape, x[0], x[1], w);
  };
  return launcher_of(step, sort_shape_of, run, host::argsort_scratch_bytes);
}

template <auto Run>
LauncherPointer along_axis(const Program& program, const Step& step) {
  const DType type = operand_type(program, step);
  return launcher_of(step, lookup_of, [=](const Lookup& l, Operands x, const Workspace& w) {
    Run(type, l.table, l.picks, x[0], x[1], x[2], w.threads);
  });
}

LauncherPointer take_rows(const Program& program, const Step& step) {
  const Index size = size_of(result_type(program, step));
  return launcher_of(step, lookup_of, [size](const Lookup& l, Operands x, const Workspace& w) {
    host::take_rows({l.table.size, l.width * size, l.picks}, x[0], x[1], x[2], w.threads);
  });
}

LauncherPointer add_rows(const Program& program, const Step& step) {
  return real_launcher(program, step, lookup_of,
                       []<class T>(T, const Lookup& l, Operands x, const Workspace& w) {
                         host::add_rows<T>({1, 1, l.picks, l.table.size, l.width}, x[0], x[1],
                                           nullptr, x[2], w.threads);
                       });
}

LauncherPointer weigh_rows(const Program& program, const Step& step) {
  return real_launcher(program, step, tapped_rows_of,
                       []<class T>(T, const TappedRows& rows, Operands x, const Workspace& w) {
                         host::WeightedRows<T>{rows, x[0], x[1]}.weigh(x[2], x[3], w.threads);
                       });
}

LauncherPointer dot_rows(const Program& program, const Step& step) {
  return real_launcher(program, step, tapped_rows_of,
                       []<class T>(T, const TappedRows& rows, Operands x, const Workspace& w) {
                         host::WeightedRows<T>{rows, x[0], x[1]}.dot(x[2], x[3], w.threads);
                       });
}

LauncherPointer spread_rows(const Program& program, const Step& step) {
  return real_launcher(program, step, tapped_rows_of,
                       []<class T>(T, const TappedRows& rows, Operands x, const Workspace& w) {
                         host::add_rows<T>(rows, x[0], x[1], x[2], x[3], w.threads);
                       });
}

/// The schedule puts every check before the first write to an argument, so it can throw at once.
LauncherPointer check_index(const Program& /*program*/, const Step& step) {
  return launcher_of(step, index_check_of, [](const IndexCheck& c, Operands x, const Workspace& w) {
    const auto outside = host::clamp_indices(x[0], c.count, c.limit, x[1], w.threads);
    if (outside) throw_bad_index(*outside, c.limit, c.role);
  });
}

constexpr Kernel entries[] = {
    {opcode<dsl::Argmax>, AllTypes::has, all_row_major, argmax},
    {opcode<dsl::Cumsum>, AllTypes::has, row_major_in_place, cumsum},
    {opcode<dsl::Argsort>, AllTypes::has, all_row_major, argsort},
    {opcode<dsl::Gather>, AllTypes::has, all_row_major, along_axis<host::gather>},
    {opcode<dsl::ScatterAdd>, ScatteredTypes::has, all_row_major, along_axis<host::scatter<true>>},
    {opcode<dsl::ScatterLast>, ScatteredTypes::has, all_row_major,
     along_axis<host::scatter<false>>},
    {opcode<dsl::TakeRows>, AllTypes::has, all_row_major, take_rows},
    {opcode<dsl::AddRows>, RealTypes::has, all_row_major, add_rows},
    {opcode<dsl::WeighRows>, RealTypes::has, all_row_major, weigh_rows},
    {opcode<dsl::DotRows>, RealTypes::has, all_row_major, dot_rows},
    {opcode<dsl::SpreadRows>, RealTypes::has, all_row_major, spread_rows},
    {opcode<dsl::CheckIndex>, TypeSet<DType::i64>::has, row_major_check, check_index},
};

}  // namespace

std::span<const Kernel> axes() { return entries; }

}  // namespace etch::detail::host_ops
