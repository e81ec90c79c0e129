// The sorts that send each key to the rank whose bucket it falls in.

#include <fmt/core.h>

#include <algorithm>

#include "core/memory.h"
#include "traffic/program/sorting.h"

namespace flitsim {
namespace {

constexpr Option kSplitters{"splitters", Option::Type::list, Option::kOptional,
                            "the largest key of each bucket but the last; by default the buckets "
                            "are equally wide"};
constexpr double kSampleSortBytesPerKey = 32;
constexpr double kBytesPerPair = 32;

/// The p - 1 keys that cut sorted keys into p even runs.
Keys splitters_of(const Keys& sorted, Rank ranks) {
  Keys splitters;
  for (Rank cut = 1; cut < ranks && !sorted.empty(); ++cut) {
    splitters.push_back(sorted[cut * std::ssize(sorted) / ranks]);
  }
  return splitters;
}

SchedulePtr exchange(const Problem& problem, Op op, const std::vector<Words>& sizes) {
  return problem.collective(op, problem.layout, BlockSizes::listed(sizes)).schedule;
}

struct Buckets {
  /// By rank, sorted.
  std::vector<Keys> keys;
  /// The all-to-all that brings them there.
  SchedulePtr filling;
};

/// `starts` has the least key of each bucket after the first.
Buckets fill_buckets(const Problem& problem, const std::vector<Keys>& hands, const Keys& starts) {
  const Rank ranks = problem.ranks();
  std::vector<Keys> buckets(hands.size());
  std::vector<Words> blocks(hands.size() * hands.size());
  for (Rank source = 0; source < ranks; ++source) {
    for (const std::uint64_t key : hands[source]) {
      const Rank destination = std::ranges::upper_bound(starts, key) - starts.begin();
      buckets[destination].push_back(key);
      blocks[(source * ranks) + destination] += Words{1};
    }
  }
  for (Keys& bucket : buckets) std::ranges::sort(bucket);
  return {std::move(buckets), exchange(problem, Op::all_to_all, blocks)};
}

void require_memory_for_pairs(const Problem& problem) {
  require_memory(kBytesPerPair * static_cast<double>(problem.ranks() * problem.ranks()),
                 "this sort on so many nodes", problem.name.place());
}

Keys read_bucket_starts(const Value& splitters, Rank ranks) {
  Keys starts = read_keys(splitters);
  if (std::ssize(starts) != ranks - 1 || !std::ranges::is_sorted(starts)) {
    splitters.reject(fmt::format(
        "{} numbers in rising order, to make a bucket for each of {} nodes", ranks - 1, ranks));
  }
  for (std::uint64_t& start : starts) ++start;
  return starts;
}

Keys even_bucket_starts(const Keys& keys, Rank ranks) {
  const auto [least, most] = std::ranges::minmax(keys);
  Keys starts;
  for (Rank cut = 1; cut < ranks; ++cut) {
    const __int128_t span = __int128_t{most - least} + 1;
    starts.push_back(least + static_cast<std::uint64_t>(((span * cut) + ranks - 1) / ranks));
  }
  return starts;
}

/// A key's bucket takes one division, or a binary search among given splitters.
std::unique_ptr<Program> bucket_sort(Options& options, const Problem& problem) {
  const SortInput input(options, problem);
  const Rank ranks = problem.ranks();
  const bool searches = options.has(kSplitters);
  if (searches && !input.is_given()) {
    throw InputError(options[kSplitters].place(), "'splitters' needs the 'keys' that they split");
  }
  require_memory_for_pairs(problem);
  const Keys keys = input.keys(kSampleSortBytesPerKey);
  Buckets buckets = fill_buckets(
      problem, deal(keys, ranks),
      searches ? read_bucket_starts(options[kSplitters], ranks) : even_bucket_starts(keys, ranks));
  std::vector<std::int64_t> sorting;
  sorting.reserve(buckets.keys.size());
  for (const Keys& bucket : buckets.keys) sorting.push_back(sort_work(std::ssize(bucket)));

  const BlockSizes held = BlockSizes::split(ranks, Words{input.count()});
  const std::int64_t each = searches || ranks == 1 ? ceil_log2(ranks) : 1;
  return input.finish(
      {.schedule = sequence(
           ranks, {computation(ranks, [=](Rank rank) { return held.of(rank).count * each; }),
                   buckets.filling, computation(ranks, [=](Rank rank) { return sorting[rank]; })}),
       .theory = sort_theory(input.count(), 1),
       .answer = std::move(buckets.keys)});
}

Program sample_sort(const Problem& problem, const SortInput& input) {
  const Rank ranks = problem.ranks();
  require_memory_for_pairs(problem);
  std::vector<Keys> hands = deal(input.keys(kSampleSortBytesPerKey), ranks);
  const std::int64_t size = input.count();
  Keys samples;
  std::vector<Words> offered;
  for (Keys& hand : hands) {
    std::ranges::sort(hand);
    const Keys own = splitters_of(hand, ranks);
    samples.insert(samples.end(), own.begin(), own.end());
    offered.emplace_back(std::ssize(own));
  }
  std::ranges::sort(samples);
  Buckets buckets = fill_buckets(problem, hands, splitters_of(samples, ranks));
  std::vector<std::int64_t> merging;
  merging.reserve(buckets.keys.size());
  for (const Keys& bucket : buckets.keys) merging.push_back(std::ssize(bucket) * ceil_log2(ranks));

  const BlockSizes held = BlockSizes::split(ranks, Words{size});
  // Every rank merges the p runs of samples, and searches its own keys for each splitter.
  const auto partition = [=, merge = std::ssize(samples) * ceil_log2(ranks)](Rank rank) {
    return merge + ((ranks - 1) * ceil_log2(held.of(rank).count));
  };
  Theory theory = sort_theory(size, 1);
  theory.isoefficiency = power({"p", ranks}, 3) * log2(Term("p", ranks));
  return {
      .schedule = sequence(
          ranks, {computation(ranks, [=](Rank rank) { return sort_work(held.of(rank).count); }),
                  exchange(problem, Op::all_gather, offered), computation(ranks, partition),
                  buckets.filling, computation(ranks, [=](Rank rank) { return merging[rank]; })}),
      .theory = theory,
      .answer = std::move(buckets.keys)};
}

}  // namespace

void register_sample_sort(Registry& registry) {
  registry.add<Program>({"sample_sort", "local sort, splitters from samples, all-to-all", {kKeys}},
                        make_sort<sample_sort>);
  registry.add<Program>({"bucket_sort",
                         "an all-to-all of the keys into buckets, then a local sort",
                         {kKeys, kSplitters}},
                        bucket_sort);
}

}  // namespace flitsim
