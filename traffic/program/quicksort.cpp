#include <algorithm>
#include <array>
#include <numeric>

#include "traffic/program/sorting.h"
#include "traffic/program/transfers.h"

namespace flitsim {
namespace {

constexpr double kQuicksortBytesPerKey = 64;

/// Consecutive ranks that sort their keys together.
struct Group {
  Rank first = 0;
  Rank count = 0;
};

std::uint64_t median(Keys keys) {
  if (keys.empty()) return 0;
  const auto middle = keys.begin() + (std::ssize(keys) / 2);
  std::ranges::nth_element(keys, middle);
  return *middle;
}

/// The keys on one side of the pivot, in the order of the ranks that hold them.
struct Side {
  Keys keys;
  std::vector<Rank> holders;
};

/// Deals the side's keys to the ranks `to` of the group that starts at `first`.
void redistribute(const Side& side, Group to, Rank first, std::vector<Keys>& hands,
                  Transfers& transfers) {
  auto holder = side.holders.begin();
  Rank rank = to.first;
  for (Keys& hand : deal(side.keys, to.count)) {
    for (const auto end = holder + std::ssize(hand); holder != end;) {
      const auto next = std::upper_bound(holder, end, *holder);
      transfers.add(*holder, rank - first, Words{next - holder});
      holder = next;
    }
    hands[rank++] = std::move(hand);
  }
}

/// Splits the group's keys at a pivot, and its ranks in proportion. The halves go into `halves`.
Team split(const Problem& problem, Group group, std::vector<Keys>& hands,
           std::vector<Group>& halves) {
  const std::uint64_t pivot = median(hands[group.first]);
  std::array<Side, 2> sides;
  std::vector<std::int64_t> comparisons;
  for (Rank place = 0; place < group.count; ++place) {
    comparisons.push_back(std::ssize(hands[group.first + place]));
    for (const std::uint64_t key : hands[group.first + place]) {
      Side& side = sides.at(key < pivot ? 0 : 1);
      side.keys.push_back(key);
      side.holders.push_back(place);
    }
  }
  const Rank below = std::ssize(sides[0].keys);
  const Rank all = below + std::ssize(sides[1].keys);
  // With no key below the pivot, peeling off one rank at a time would take p rounds.
  const Rank fair = below == 0 ? group.count / 2 : ((group.count * below) + (all / 2)) / all;
  const Rank low = std::clamp<Rank>(fair, 1, group.count - 1);
  const std::array<Group, 2> parts{{{group.first, low}, {group.first + low, group.count - low}}};
  Transfers transfers;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    redistribute(sides.at(i), parts.at(i), group.first, hands, transfers);
    if (parts.at(i).count > 1) halves.push_back(parts.at(i));
  }

  const Layout layout = group.count == problem.ranks() ? problem.layout : Layout(group.count);
  const auto collective = [&](Op op, std::int64_t words, Rank root) {
    return problem.collective(op, layout, Words{words}, root).schedule;
  };
  // The prefix sums of both counts place each rank's keys. The last rank then knows the totals.
  Team team{std::vector<Rank>(static_cast<std::size_t>(group.count)),
            sequence(group.count,
                     {collective(Op::broadcast, 1, 0),
                      computation(group.count, [=](Rank place) { return comparisons[place]; }),
                      collective(Op::scan, 2, 0), collective(Op::broadcast, 2, group.count - 1),
                      transfers.schedule(group.count)})};
  std::iota(team.members.begin(), team.members.end(), group.first);
  return team;
}

Program quicksort(const Problem& problem, const SortInput& input) {
  const Rank ranks = problem.ranks();
  std::vector<Keys> hands = deal(input.keys(kQuicksortBytesPerKey), ranks);
  std::vector<SchedulePtr> parts;
  std::vector<Group> groups;
  if (ranks > 1) groups.push_back({0, ranks});
  while (!groups.empty()) {
    std::vector<Team> teams;
    for (const Group group : std::exchange(groups, {})) {
      teams.push_back(split(problem, group, hands, groups));
    }
    parts.push_back(side_by_side(ranks, std::move(teams)));
  }
  std::vector<std::int64_t> sorting;
  for (Keys& hand : hands) {
    std::ranges::sort(hand);
    sorting.push_back(sort_work(std::ssize(hand)));
  }
  parts.push_back(computation(ranks, [=](Rank rank) { return sorting[rank]; }));
  return {.schedule = sequence(ranks, std::move(parts)),
          .theory = sort_theory(input.count(), 1),
          .answer = std::move(hands)};
}

}  // namespace

void register_quicksort(Registry& registry) {
  registry.add<Program>(
      {"quicksort", "pivot broadcast, prefix sums, redistribute, recurse", {kKeys}},
      make_sort<quicksort>);
}

}  // namespace flitsim
