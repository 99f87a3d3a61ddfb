// The steps that are one call of one kernel.
#include <etch/kernels/host/axis.hpp>
#include <etch/kernels/host/map_axis.hpp>
#include <etch/kernels/host/pool.hpp>
#include <etch/kernels/host/random_fill.hpp>
#include <etch/kernels/host/rows.hpp>
#include <etch/kernels/host/unfold.hpp>

#include "../runtime/exchange.hpp"
#include "launchers.hpp"

namespace etch::detail {
namespace {

using dsl::opcode;

class ExchangeLauncher final : public Launcher {
 public:
  ExchangeLauncher(const Program& program, const Work& work) : bucket_(bucket_of(program, work)) {}

  Index bind(const Geometry& /*geometry*/) override { return 0; }

  void run(Operands x, const Workspace& /*workspace*/) const override {
    const double* weight = x[0];
    Peers::required().average(bucket_.type, *weight, bucket_.counts, x.data + 1,
                              x.data + 1 + bucket_.counts.size());
  }

 private:
  Bucket bucket_;
};

template <class T>
std::unique_ptr<Launcher> launcher_for_reals(dsl::Opcode op, const Work& work) {
  switch (op) {
    case opcode<dsl::PoolChoose>:
      return launcher_of(work, window_of, [](const Window& window, Operands x, const Workspace& w) {
        host::MaxPool<T>::choose(window, x[0], x[1], x[2], w.threads);
      });
    case opcode<dsl::PoolPick>:
    case opcode<dsl::PoolPlace>:
      return launcher_of(work, window_of,
                         [op](const Window& window, Operands x, const Workspace& w) {
                           using Pool = host::MaxPool<T>;
                           (op == opcode<dsl::PoolPick> ? Pool::pick : Pool::place)(
                               window, x[0], x[1], x[2], w.threads);
                         });
    case opcode<dsl::Unfold>:
    case opcode<dsl::Fold>:
      return launcher_of(work, window_of,
                         [op](const Window& window, Operands x, const Workspace& w) {
                           using Columns = host::Columns<T>;
                           (op == opcode<dsl::Unfold> ? Columns::unfold : Columns::fold)(
                               window, x[0], x[1], w.threads);
                         });
    case opcode<dsl::MapAxis>:
    case opcode<dsl::UnmapAxis>:
      return launcher_of(
          work, mapped_lines_of, [](const MappedLines& m, Operands x, const Workspace& w) {
            host::map_axis<T>(m.map, m.transposed, m.outer, m.inner, x[0], x[1], w.threads);
          });
    case opcode<dsl::TakeRows>:
    case opcode<dsl::AddRows>:
      return launcher_of(work, lookup_of, [op](const Lookup& l, Operands x, const Workspace& w) {
        const auto kernel = op == opcode<dsl::TakeRows> ? host::Rows<T>::take : host::Rows<T>::add;
        kernel({l.table.size, l.width, l.picks}, x[0], x[1], x[2], w.threads);
      });
    default: return nullptr;
  }
}

}  // namespace

std::unique_ptr<Launcher> make_plain_launcher(const Program& program, const Work& work) {
  const dsl::Node node = program.node(work.node);
  const DType type = program.node_of(work.inputs[0]).type;
  switch (node.op) {
    case opcode<dsl::Argmax>:
      return launcher_of(work, lines_of,
                         [=](const AxisShape& lines, Operands x, const Workspace& w) {
                           host::argmax(type, lines, x[0], x[1], w.threads);
                         });
    case opcode<dsl::Cumsum>:
      return launcher_of(
          work, lines_of, [=](const AxisShape& lines, Operands x, const Workspace& w) {
            host::cumsum(type, lines, node.attribute % 2 == 1, x[0], x[1], w.threads);
          });
    case opcode<dsl::Gather>:
    case opcode<dsl::ScatterAdd>:
      return launcher_of(work, lookup_of, [=](const Lookup& l, Operands x, const Workspace& w) {
        const auto kernel = node.op == opcode<dsl::Gather> ? host::gather : host::scatter_add;
        kernel(type, l.table, l.picks, x[0], x[1], x[2], w.threads);
      });
    case opcode<dsl::CheckIndex>:
      // The schedule puts every check before the first write to an argument, so it can throw at
      // once.
      return launcher_of(work, index_check_of,
                         [](const IndexCheck& c, Operands x, const Workspace&) {
                           const auto outside = host::clamp_indices(x[0], c.count, c.limit, x[1]);
                           if (outside) throw_bad_index(*outside, c.limit, c.role);
                         });
    case opcode<dsl::AllReduce>: return std::make_unique<ExchangeLauncher>(program, work);
    case opcode<dsl::Random>:
      return launcher_of(work, output_count_of, [=](Index count, Operands x, const Workspace& w) {
        const Index* seed = x[0];
        const Index* draw = x[1];
        host::random_fill(node.type, static_cast<Distribution>(node.attribute), *seed, *draw, x[2],
                          count, w.threads);
      });
    default:
      return for_reals(program, work,
                       [&]<class T>(T) { return launcher_for_reals<T>(node.op, work); });
  }
}

}  // namespace etch::detail
