#include "traffic/collective/collective.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "core/read.h"
#include "core/registry.h"

namespace flitsim {
namespace {

struct OpName {
  std::string_view name;
  Op op;
};

/// Each op's own name comes before its aliases.
constexpr auto kOpNames = std::to_array<OpName>({
    {"broadcast", Op::broadcast},
    {"reduce", Op::reduce},
    {"all_gather", Op::all_gather},
    {"reduce_scatter", Op::reduce_scatter},
    {"all_reduce", Op::all_reduce},
    {"scan", Op::scan},
    {"scatter", Op::scatter},
    {"gather", Op::gather},
    {"all_to_all", Op::all_to_all},
    {"shift", Op::shift},
    {"barrier", Op::barrier},
    {"one_to_all_broadcast", Op::broadcast},
    {"all_to_one_reduction", Op::reduce},
    {"all_to_all_broadcast", Op::all_gather},
    {"all_to_all_reduction", Op::reduce_scatter},
    {"all_to_all_personalized", Op::all_to_all},
    {"one_to_all_personalized", Op::scatter},
    {"prefix_sum", Op::scan},
    {"circular_shift", Op::shift},
    {"bcast", Op::broadcast},
});

std::int64_t count_blocks(Op op, Rank ranks) {
  if (op == Op::all_to_all) return ranks * ranks;
  return has_block_per_rank(op) ? ranks : 1;
}

}  // namespace

std::string_view name_of(Op op) { return std::ranges::find(kOpNames, op, &OpName::op)->name; }

Op read_op(const Value& value) {
  const std::string& typed = read_text(value);
  std::vector<std::string> names;
  for (const OpName& known : kOpNames) {
    if (canonical_name(known.name) == canonical_name(typed)) return known.op;
    names.emplace_back(known.name);
  }
  throw InputError(value.place(),
                   fmt::format("unknown op {}; {}", value.show(), suggest(typed, names)));
}

Collective::Collective(Op operation, Layout ranks, Words size)
    : op(operation),
      layout(std::move(ranks)),
      blocks(
          BlockSizes::equal(count_blocks(op, layout.ranks), op == Op::barrier ? Words{1} : size)) {}

Collective Collective::as(Op other, BlockSizes sizes) const {
  Collective changed = *this;
  changed.op = other;
  changed.blocks = std::move(sizes);
  return changed;
}

void Plan::Context::require(std::initializer_list<Op> ops) const {
  if (std::ranges::find(ops, collective.op) != ops.end()) return;
  std::string names;
  for (const Op op : ops) names += fmt::format("{}{}", names.empty() ? "" : ", ", name_of(op));
  throw InputError(place, fmt::format("this algorithm does {}, but not {}; {} does", names,
                                      name_of(collective.op), default_algorithm(collective)));
}

/// Where routers store and forward, distance multiplies a message's time, so neighbours talk. Where
/// every rank sends at once on a mesh or torus, long paths would share links whatever the mode.
std::string_view default_algorithm(const Collective& collective) {
  const Layout& layout = collective.layout;
  const bool is_mesh = layout.is_grid && !layout.is_hypercube();
  const std::string_view rings = layout.axes.size() == 1 ? "ring" : "rows_columns";
  const bool one_way = is_mesh && std::ranges::any_of(layout.axes, [](const RankAxis& axis) {
                         return axis.wrap == Grid::Wrap::one_way;
                       });
  switch (collective.op) {
    case Op::broadcast:
    case Op::reduce:
      return one_way || (is_mesh && collective.store_and_forward) ? "neighbor" : kDoubling;
    case Op::all_reduce:
      // A vector too short to give each rank a piece would only pay for more steps.
      return is_mesh && collective.blocks.of(0).count >= layout.ranks ? rings : kDoubling;
    case Op::all_gather:
    case Op::reduce_scatter:
      return is_mesh ? rings : kDoubling;
    case Op::all_to_all:
      if (is_mesh) return rings;
      return layout.is_grid && collective.store_and_forward ? kDoubling : "pairwise";
    case Op::shift:
      return is_mesh && layout.is_torus() ? "neighbor" : "direct";
    default:
      return kDoubling;
  }
}

Plan plan(const Collective& collective, const Registry& registry, std::string_view algorithm) {
  const Value name =
      Value::scalar(std::string(algorithm.empty() ? default_algorithm(collective) : algorithm));
  return std::move(*registry.build<Plan>(name, {collective, registry}).product);
}

Term FormTerms::over(const std::vector<RankAxis>& axes,
                     const std::function<Term(const Term&)>& term) const {
  if (std::ranges::all_of(axes, [&](const RankAxis& axis) { return axis.size == axes[0].size; })) {
    if (axes.size() == 1) return term(p);
    if (axes[0].size == 2) return term(2) * log2(p);
    return std::ssize(axes) * term(axes.size() == 2 ? sqrt(p) : Term("k", axes[0].size));
  }
  Term sum = 0;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    sum = sum + term({fmt::format("k{}", i), axes[i].size});
  }
  return sum;
}

std::optional<ClosedForm> form_if(bool holds, const Collective& collective,
                                  std::function<Term(const FormTerms&)> formula, bool multi_hop) {
  if (!holds || collective.ranks() == 1 || !collective.blocks.all_equal()) return std::nullopt;
  return ClosedForm{
      [formula = std::move(formula), m = collective.blocks.of(0).count, p = collective.ranks()](
          const TimeTerms& times) { return formula({times, {"m", m}, {"p", p}}); },
      multi_hop};
}

}  // namespace flitsim
