#include <algorithm>
#include <limits>

#include "traffic/program/sorting.h"

namespace flitsim {
namespace {

constexpr double kBytesPerKey = 24;

/// Does the steps on the keys: the lower rank keeps the lower half. Returns whether any moved.
bool compare_split(std::vector<Keys>& hands, std::int64_t steps, const Partner& partner) {
  bool moved = false;
  for (std::int64_t step = 0; step < steps; ++step) {
    for (Rank rank = 0; rank < std::ssize(hands); ++rank) {
      Keys& low = hands[rank];
      Keys& high = hands[partner(rank, step)];
      if (partner(rank, step) <= rank || low.back() <= high.front()) continue;
      Keys merged(2 * low.size());
      std::ranges::merge(low, high, merged.begin());
      const auto middle = merged.begin() + std::ssize(low);
      low.assign(merged.begin(), middle);
      high.assign(middle, merged.end());
      moved = true;
    }
  }
  return moved;
}

Program shell_sort(const Problem& problem) {
  const Rank ranks = problem.ranks();
  const std::int64_t levels = problem.cube_dimension();
  const std::int64_t size = problem.n(kMostData, kBytesPerKey);
  const Words each{divide_up(size, ranks)};
  Keys keys = random_keys(size, problem.seed);
  keys.resize(each.count * ranks, std::numeric_limits<std::uint64_t>::max());
  std::vector<Keys> hands = deal(keys, ranks);
  for (Keys& hand : hands) std::ranges::sort(hand);

  const Partner mirror = [ranks](Rank rank, Rank step) { return rank ^ ((ranks >> step) - 1); };
  compare_split(hands, levels, mirror);
  std::vector<SchedulePtr> parts{work_on(ranks, sort_work(each.count)),
                                 compare_splits(ranks, levels, each, mirror)};
  // After each even and odd phase the ranks ask each other whether any key moved.
  const Partner neighbor = odd_even_partner(ranks);
  const SchedulePtr round =
      sequence(ranks, {compare_splits(ranks, 2, each, neighbor),
                       problem.collective(Op::all_reduce, problem.layout, Words{1}).schedule});
  for (bool moved = ranks > 1; moved; moved = compare_split(hands, 2, neighbor)) {
    parts.push_back(round);
  }
  return {.schedule = sequence(ranks, std::move(parts)),
          .theory = sort_theory(size, ranks),
          .largest_message = each,
          .answer = std::move(hands)};
}

}  // namespace

void register_shell_sort(Registry& registry) {
  registry.add<Program>({"shell_sort", "log p mirrored exchanges, then odd-even until sorted"},
                        make_program<shell_sort>);
}

}  // namespace flitsim
