// Algorithms that send data straight to the rank that needs it: among all ranks, or first between
// groups and then within each.

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#include "core/read.h"
#include "core/registry.h"
#include "traffic/collective/estimate.h"
#include "traffic/collective/ring.h"
#include "traffic/schedule/compose.h"

namespace flitsim {
namespace {

constexpr Option kDirectGroupSize{
    "group_size", Option::Type::integer, Option::kOptional,
    "the consecutive ranks that form a group; by default those of a server, "
    "or of a switch"};
constexpr Option kBetween{
    "between", Option::Type::text, Option::kOptional,
    "how equal groups exchange data: direct, ring or recursive_doubling; by default "
    "the faster of the first and the last"};
constexpr std::string_view kDirect = "direct";

/// Ranks in groups of any sizes. In each group one rank is the proxy of a given outside rank: the
/// one at the same position, which on a rail network is on the same rail.
struct Hierarchy {
  explicit Hierarchy(RankGroups given) : groups(std::move(given)) {
    for (const std::vector<Rank>& group : groups) seats.resize(seats.size() + group.size());
    for (Rank group = 0; group < std::ssize(groups); ++group) {
      at_position.resize(std::max(at_position.size(), groups[group].size()));
      for (Rank position = 0; position < std::ssize(groups[group]); ++position) {
        seats[groups[group][position]] = {group, position};
        at_position[position].push_back(groups[group][position]);
      }
    }
  }

  const std::vector<Rank>& group_of(Rank rank) const { return groups[seats[rank].group]; }
  bool is_even() const { return at_position.back().size() == groups.size(); }
  bool together(Rank a, Rank b) const { return seats[a].group == seats[b].group; }

  /// The blocks `name(rank)` of the proxy itself and of all the ranks that it stands for.
  template <class Name>
  Cargo held(Rank proxy, const BlockSizes& blocks, const Step& out, const Name& name) const {
    Cargo cargo;
    for (Rank position = seats[proxy].position; position < std::ssize(at_position);
         position += std::ssize(group_of(proxy))) {
      const std::vector<Rank>& ranks = at_position[position];
      const Cargo more =
          out.each(blocks, std::ssize(ranks), [&](std::int64_t i) { return name(ranks[i]); });
      cargo.words += more.words;
      cargo.blocks.insert(cargo.blocks.end(), more.blocks.begin(), more.blocks.end());
    }
    return cargo;
  }

  /// The words of `held` for each rank's own block, from those of each position.
  Words held(Rank proxy, const std::vector<Words>& by_position) const {
    Words words;
    for (Rank position = seats[proxy].position; position < std::ssize(by_position);
         position += std::ssize(group_of(proxy))) {
      words += by_position[position];
    }
    return words;
  }

  struct Seat {
    Rank group = 0;
    Rank position = 0;
  };

  RankGroups groups;
  /// By rank.
  std::vector<Seat> seats;
  RankGroups at_position;
};

using HierarchyPtr = std::shared_ptr<const Hierarchy>;

/// If it `crosses`, each rank sends `across(from, to, out)` to its proxy in every other group. It
/// then sends `within(from, to, out)` to the rest of its own. Each begins with the next after
/// itself, so no two send to one rank at the same time.
template <class Across, class Within>
SchedulePtr fan_out(const HierarchyPtr& levels, const Across& across, const Within& within,
                    bool crosses = true) {
  const Rank groups = std::ssize(levels->groups);
  const Rank steps = crosses && groups > 1 ? 2 : 1;
  return make_schedule(std::ssize(levels->seats), steps, [=](Rank rank, Rank step, Step& out) {
    const auto [group, position] = levels->seats[rank];
    const std::vector<Rank>& mates = levels->groups[group];
    const Rank size = std::ssize(mates);
    for (Rank i = 1; step + 1 < steps && i < groups; ++i) {
      const std::vector<Rank>& ahead = levels->groups[(group + i) % groups];
      const Rank proxy = ahead[position % std::ssize(ahead)];
      out.send(proxy, across(rank, proxy, out));
      const std::vector<Rank>& behind = levels->groups[(group + groups - i) % groups];
      for (Rank at = position; at < std::ssize(behind); at += size) {
        out.receive(behind[at], across(behind[at], rank, out));
      }
    }
    for (Rank i = 1; step + 1 == steps && i < size; ++i) {
      const Rank to = mates[(position + i) % size];
      const Rank from = mates[(position + size - i) % size];
      out.send(to, within(rank, to, out));
      out.receive(from, within(from, rank, out));
    }
  });
}

/// An all-gather's messages across groups to the ranks that are `wanted_across`, and within groups
/// to those that are `wanted_within`.
template <class Across, class Within>
SchedulePtr gather_to(const HierarchyPtr& levels, const BlockSizes& blocks,
                      const Across& wanted_across, const Within& wanted_within,
                      bool crosses = true) {
  std::vector<Words> by_position;
  for (std::size_t i = 0; !blocks.all_equal() && i < levels->at_position.size(); ++i) {
    Words& words = by_position.emplace_back();
    for (const Rank rank : levels->at_position[i]) words += blocks.of(rank);
  }
  return fan_out(
      levels,
      [=](Rank from, Rank to, const Step& out) {
        return wanted_across(to) ? out.range(blocks, from) : Cargo{};
      },
      [=](Rank from, Rank to, const Step& out) {
        if (!wanted_within(to)) return Cargo{};
        if (out.tracking || by_position.empty())
          return levels->held(from, blocks, out, std::identity{});
        return Cargo{levels->held(from, by_position)};
      },
      crosses);
}

SchedulePtr direct_all_to_all(const HierarchyPtr& levels, const BlockSizes& blocks) {
  const Rank ranks = std::ssize(levels->seats);
  return fan_out(
      levels,
      [=](Rank from, Rank to, const Step& out) {
        const std::vector<Rank>& group = levels->group_of(to);
        return out.each(blocks, std::ssize(group),
                        [&](std::int64_t i) { return (from * ranks) + group[i]; });
      },
      [=](Rank from, Rank to, const Step& out) {
        return levels->held(from, blocks, out, [&](Rank source) { return (source * ranks) + to; });
      });
}

/// An all-gather in which the ranks at each position of equal groups run a textbook's algorithm.
SchedulePtr gather_by(std::string_view algorithm, const HierarchyPtr& levels,
                      const BlockSizes& blocks, const Registry& registry) {
  const Rank groups = std::ssize(levels->groups);
  std::vector<Team> teams;
  for (const std::vector<Rank>& rail : levels->at_position) {
    const std::vector<Rank> members = algorithm == kDoubling ? nearest_last(rail) : rail;
    Collective among(Op::all_gather, Layout(groups), blocks.of(0));
    if (!blocks.all_equal()) {
      std::vector<Words> sizes;
      sizes.reserve(members.size());
      for (const Rank member : members) sizes.push_back(blocks.of(member));
      among.blocks = BlockSizes::listed(sizes);
    }
    teams.push_back({members, renamed(plan(among, registry, algorithm).schedule,
                                      [members](Block block) { return members[block]; })});
  }
  const auto none = [](Rank) { return false; };
  return sequence(blocks.count(), {side_by_side(blocks.count(), std::move(teams)),
                                   gather_to(levels, blocks, none, std::not_fn(none), false)});
}

bool gathers_all(Op op) { return !has_root(op) && op != Op::all_to_all; }

Plan by_levels(const HierarchyPtr& levels, const Collective& chunk, std::string_view between,
               const Registry& registry) {
  const Rank ranks = chunk.ranks();
  const Rank root = chunk.root;
  const BlockSizes blocks =
      chunk.blocks.count() == 1 ? BlockSizes::split(ranks, chunk.blocks.of(0)) : chunk.blocks;
  if (chunk.op == Op::all_to_all) return {direct_all_to_all(levels, blocks), blocks};
  const auto any = [](Rank) { return true; };
  const auto is_root = [=](Rank rank) { return rank == root; };
  const auto is_near_root = [=](Rank rank) { return levels->together(rank, root); };
  const SchedulePtr all_gather = between == kDirect ? gather_to(levels, blocks, any, any)
                                                    : gather_by(between, levels, blocks, registry);
  const SchedulePtr gather = gather_to(levels, blocks, is_near_root, is_root);
  switch (chunk.op) {
    case Op::all_gather:
      return {all_gather, blocks};
    case Op::reduce_scatter:
      return {reversed(all_gather, Merge::combine), blocks};
    case Op::gather:
      return {gather, blocks};
    case Op::scatter:
      return {reversed(gather, Merge::replace), blocks};
    case Op::broadcast:
    case Op::reduce: {
      const SchedulePtr broadcast = sequence(
          ranks, {reversed(gather, Merge::replace),
                  gather_to(levels, blocks, std::not_fn(is_near_root), std::not_fn(is_root))});
      return {chunk.op == Op::reduce ? reversed(broadcast, Merge::combine) : broadcast, blocks};
    }
    default:
      return {sequence(ranks, {reversed(all_gather, Merge::combine), all_gather}), blocks};
  }
}

/// The root has a message of its own for each rank, or from each.
Plan star(const Collective& chunk) {
  const Rank ranks = chunk.ranks();
  const auto step_of = [ranks, root = chunk.root, blocks = chunk.blocks](Rank rank, Rank,
                                                                         Step& out) {
    const auto cargo = [&](Rank to) { return out.range(blocks, to % blocks.count()); };
    if (rank != root) out.receive(root, cargo(rank));
    for (Rank i = 1; rank == root && i < ranks; ++i) {
      out.send((root + i) % ranks, cargo((root + i) % ranks));
    }
  };
  SchedulePtr schedule = make_schedule(ranks, 1, step_of);
  if (chunk.op == Op::reduce) schedule = reversed(schedule, Merge::combine);
  if (chunk.op == Op::gather) schedule = reversed(schedule, Merge::replace);
  return {schedule, chunk.blocks};
}

Plan direct_shift(const Collective& collective) {
  const Rank ranks = collective.ranks();
  const Rank by = collective.shift;
  const auto step_of = [=, blocks = collective.blocks](Rank rank, Rank, Step& out) {
    out.send((rank + by) % ranks, out.range(blocks, 0));
    out.receive(wrapped(rank - by, ranks), out.range(blocks, 0));
  };
  // Adding the shift leaves its trailing zeros alone, and for some rank flips all other bits.
  const auto formula = [by](const FormTerms& t) {
    const Term gamma("gamma", std::countr_zero(static_cast<std::uint64_t>(by)));
    return t.ts + t.m * t.tw + t.th * (log2(t.p) - gamma);
  };
  return {make_schedule(ranks, by == 0 ? 0 : 1, step_of), collective.blocks,
          form_if(collective.layout.is_hypercube() && by != 0, collective, formula, true)};
}

/// Runs of so many ranks. The last may be shorter.
RankGroups runs_of(Rank size, Rank ranks) {
  RankGroups groups(divide_up(ranks, size));
  for (Rank rank = 0; rank < ranks; ++rank) groups[rank / size].push_back(rank);
  return groups;
}

std::unique_ptr<Plan> in_groups(Options& options, const Plan::Context& context,
                                const HierarchyPtr& levels, std::string_view between) {
  const auto plan_chunk = [=, registry = &context.registry](const Collective& chunk) {
    return by_levels(levels, chunk, between, *registry);
  };
  Lanes lanes = on_each_link(context, plan_chunk);
  lanes.uneven = levels->groups.size() > 1;
  lanes.pieces = context.collective.ranks();
  return in_chunks(options, context, std::move(lanes));
}

std::unique_ptr<Plan> build_direct(Options& options, const Plan::Context& context) {
  context.require({Op::broadcast, Op::reduce, Op::all_gather, Op::reduce_scatter, Op::all_reduce,
                   Op::scatter, Op::gather, Op::all_to_all, Op::shift, Op::barrier});
  const Collective& collective = context.collective;
  if (collective.op == Op::shift) {
    const bool is_cut = options.has(kChunks) || (collective.links && collective.links->width() > 1);
    return is_cut ? in_chunks(options, context, on_each_link(context, direct_shift))
                  : std::make_unique<Plan>(direct_shift(collective));
  }
  if (has_root(collective.op)) {
    Lanes lanes = on_each_link(context, star);
    lanes.uneven = true;
    return in_chunks(options, context, std::move(lanes));
  }
  const auto all =
      std::make_shared<const Hierarchy>(runs_of(collective.ranks(), collective.ranks()));
  return in_groups(options, context, all, kDirect);
}

RankGroups read_direct_groups(const Options& options, const Plan::Context& context) {
  const Rank ranks = context.collective.ranks();
  if (options.has(kDirectGroupSize))
    return runs_of(read_integer(options[kDirectGroupSize], 1, ranks), ranks);
  if (const RankGroups& near = links_of(context).neighborhoods(); !near.empty()) return near;
  const std::vector<RankAxis>& own = context.collective.layout.axes;
  const std::vector<RankAxis> axes = own.size() > 1 ? own : near_square(ranks);
  return runs_of(axes.empty() ? 1 : axes.front().size, ranks);
}

/// What the estimate of doubling between groups is multiplied by. Over paths of different lengths
/// its ranks fall out of step, and its long messages then meet. Among very many groups the direct
/// exchange has too many messages to take its place.
double doubling_bias(const Hierarchy& levels, const RankLinks& links) {
  constexpr std::size_t kMostGroups = 256;
  constexpr double kOutOfStep = 1.25;
  const std::vector<Rank>& rail = levels.at_position.front();
  const bool on_one_switch = links.path(rail.front(), rail.back()).hops <= 2;
  return on_one_switch || rail.size() > kMostGroups ? 1 : kOutOfStep;
}

std::unique_ptr<Plan> build_hierarchical(Options& options, const Plan::Context& context) {
  context.require({Op::broadcast, Op::reduce, Op::all_gather, Op::reduce_scatter, Op::all_reduce,
                   Op::scatter, Op::gather, Op::all_to_all, Op::barrier});
  const auto levels = std::make_shared<const Hierarchy>(read_direct_groups(options, context));
  const bool has_choice = gathers_all(context.collective.op);
  if (options.has(kBetween)) {
    constexpr std::array<std::string_view, 3> kNames{kDirect, "ring", kDoubling};
    const std::string_view between =
        kNames.at(read_choice(options[kBetween], {kNames[0], kNames[1], kNames[2]}));
    if (between != kDirect && !has_choice) {
      options[kBetween].reject("direct, except for all_gather, reduce_scatter and all_reduce");
    }
    if (levels->is_even()) return in_groups(options, context, levels, between);
    // It is not refused, because one entry's groups of ranks may lie evenly and unevenly.
    options.record(kBetween, Value::scalar(std::string(kDirect)));
    return in_groups(options, context, levels, kDirect);
  }
  Options other = options;
  std::unique_ptr<Plan> direct = in_groups(options, context, levels, kDirect);
  if (!has_choice || options.has(kChunks)) return direct;
  if (levels->groups.size() < 4 || !levels->is_even()) return direct;
  std::unique_ptr<Plan> doubling = in_groups(other, context, levels, kDoubling);
  const double bias = doubling_bias(*levels, links_of(context));
  if (bias * with_effort(doubling->cost()) >= with_effort(direct->cost())) return direct;
  options = std::move(other);
  options.record(kBetween, Value::scalar(std::string(kDoubling)));
  return doubling;
}

}  // namespace

void register_direct(Registry& registry) {
  registry.add<Plan>({"direct",
                      "each rank sends straight to all that need its data, without waiting",
                      {kChunks},
                      {"linear", "linear_nb"}},
                     build_direct);
  registry.add<Plan>({"hierarchical",
                      "one exchange within each server or switch, and another between them",
                      {kChunks, kDirectGroupSize, kBetween}},
                     build_hierarchical);
}

}  // namespace flitsim
