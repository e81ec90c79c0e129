#include "traffic/program/sorting.h"

#include <algorithm>
#include <utility>

#include "core/random.h"

namespace flitsim {

Keys random_keys(std::int64_t count, std::uint64_t seed) {
  Keys keys(static_cast<std::size_t>(count));
  std::ranges::generate(keys, Random(seed, 0, Purpose::data));
  return keys;
}

std::vector<Keys> deal(const Keys& keys, Rank ranks) {
  const BlockSizes shares = BlockSizes::split(ranks, Words{std::ssize(keys)});
  std::vector<Keys> hands;
  auto next = keys.begin();
  for (Rank rank = 0; rank < ranks; ++rank) {
    const auto first = std::exchange(next, next + shares.of(rank).count);
    hands.emplace_back(first, next);
  }
  return hands;
}

std::int64_t sort_work(std::int64_t keys) { return keys * ceil_log2(keys); }

Term textbook_sort_work(const Term& n, const Term& p) { return n / p * log2(n / p); }

Term exact_sort_work(const Term& n, const Term& p) { return n / p * ceil(log2(n / p)); }

Theory sort_theory(std::int64_t n, std::int64_t grain) {
  return {n, grain, static_cast<double>(sort_work(n))};
}

SchedulePtr compare_splits(Rank ranks, std::int64_t steps, Words keys, Partner partner) {
  return make_schedule(ranks, steps,
                       [keys, partner = std::move(partner)](Rank rank, Rank step, Step& out) {
                         const Rank other = partner(rank, step);
                         out.send(other, out.block(rank, keys));
                         out.receive(other, out.block(other, keys), Merge::combine);
                       });
}

Partner odd_even_partner(Rank ranks) {
  return [ranks](Rank rank, std::int64_t step) {
    return std::clamp<Rank>((rank + step) % 2 == 0 ? rank + 1 : rank - 1, 0, ranks - 1);
  };
}

}  // namespace flitsim
