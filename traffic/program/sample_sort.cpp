#include <algorithm>

#include "core/memory.h"
#include "traffic/program/sorting.h"

namespace flitsim {
namespace {

constexpr double kBytesPerKey = 32;
constexpr double kBytesPerPair = 32;

/// The p - 1 keys that cut sorted keys into p even runs.
Keys splitters_of(const Keys& sorted, Rank ranks) {
  Keys splitters;
  for (Rank cut = 1; cut < ranks && !sorted.empty(); ++cut) {
    splitters.push_back(sorted[cut * std::ssize(sorted) / ranks]);
  }
  return splitters;
}

Program sample_sort(const Problem& problem) {
  const Rank ranks = problem.ranks();
  const std::int64_t size = problem.n(kMostData, kBytesPerKey);
  require_memory(kBytesPerPair * static_cast<double>(ranks * ranks),
                 "a sample sort on so many nodes", problem.name.place());
  std::vector<Keys> hands = deal(random_keys(size, problem.seed), ranks);
  Keys samples;
  std::vector<Words> offered;
  for (Keys& hand : hands) {
    std::ranges::sort(hand);
    const Keys own = splitters_of(hand, ranks);
    samples.insert(samples.end(), own.begin(), own.end());
    offered.emplace_back(std::ssize(own));
  }
  std::ranges::sort(samples);
  const Keys splitters = splitters_of(samples, ranks);

  std::vector<Keys> buckets(hands.size());
  std::vector<Words> blocks(hands.size() * hands.size());
  for (Rank source = 0; source < ranks; ++source) {
    for (const std::uint64_t key : hands[source]) {
      const Rank destination = std::ranges::upper_bound(splitters, key) - splitters.begin();
      buckets[destination].push_back(key);
      blocks[(source * ranks) + destination] += Words{1};
    }
  }
  std::vector<std::int64_t> merging;
  for (Keys& bucket : buckets) {
    std::ranges::sort(bucket);
    merging.push_back(std::ssize(bucket) * ceil_log2(ranks));
  }

  const BlockSizes held = BlockSizes::split(ranks, Words{size});
  const auto exchange = [&](Op op, const std::vector<Words>& sizes) {
    return problem.collective(op, problem.layout, BlockSizes::listed(sizes)).schedule;
  };
  // Every rank merges the p runs of samples, and searches its own keys for each splitter.
  const auto partition = [=, merge = std::ssize(samples) * ceil_log2(ranks)](Rank rank) {
    return merge + ((ranks - 1) * ceil_log2(held.of(rank).count));
  };
  Theory theory = sort_theory(size, 1);
  theory.isoefficiency = power({"p", ranks}, 3) * log2(Term("p", ranks));
  return {.schedule = sequence(
              ranks, {computation(ranks, [=](Rank rank) { return sort_work(held.of(rank).count); }),
                      exchange(Op::all_gather, offered), computation(ranks, partition),
                      exchange(Op::all_to_all, blocks),
                      computation(ranks, [=](Rank rank) { return merging[rank]; })}),
          .theory = theory,
          .answer = std::move(buckets)};
}

}  // namespace

void register_sample_sort(Registry& registry) {
  registry.add<Program>({"sample_sort", "local sort, splitters from samples, all-to-all"},
                        make_program<sample_sort>);
}

}  // namespace flitsim
