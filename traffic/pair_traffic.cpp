#include "traffic/pair_traffic.h"

#include <algorithm>
#include <cstdint>
#include <tuple>
#include <unordered_map>

namespace flitsim {

void PairTraffic::gather() const {
  std::unordered_map<std::uint64_t, std::size_t> positions;
  pairs_.clear();
  list_pairs([&](Node source, Node destination, double amount) {
    const std::uint64_t key = (std::uint64_t{destination.index} * kMostNodes) + source.index;
    const auto [found, is_new] = positions.try_emplace(key, pairs_.size());
    if (is_new) pairs_.push_back({destination, source});
    pairs_[found->second].amount += amount;
  });
  std::sort(pairs_.begin(), pairs_.end(), [](const Pair& a, const Pair& b) {
    return std::tie(a.destination, a.source) < std::tie(b.destination, b.source);
  });
}

void PairTraffic::senders_to(Node destination, const Visitor& visit) const {
  std::call_once(gathered_, [this] { gather(); });
  for (const Pair& pair : std::ranges::equal_range(pairs_, destination, {}, &Pair::destination)) {
    visit(pair.source, pair.amount);
  }
}

}  // namespace flitsim
