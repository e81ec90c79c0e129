#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <utility>
#include <vector>

#include "core/random.h"
#include "traffic/schedule/step.h"

namespace flitsim {

/// Whose message, from which step, with which tag. A receive's source and tag may be `kAny`.
struct Envelope {
  std::int64_t step = 0;
  Rank source = 0;
  std::int64_t tag = 0;

  /// Within a step, it differs for all sources below 2^24 and tags below 2^38, because no multiple
  /// of the golden ratio by so small a number comes that near to a whole one.
  std::uint64_t hash() const {
    constexpr std::uint64_t kGoldenRatio = 0x9e3779b97f4a7c15U;
    const auto sender =
        (static_cast<std::uint64_t>(step) << 32U) + static_cast<std::uint64_t>(source);
    return scramble((sender * kGoldenRatio) + static_cast<std::uint64_t>(tag));
  }
  friend auto operator<=>(const Envelope&, const Envelope&) = default;
};

/// Items by envelope, of which the oldest under each can be found and removed in constant time. The
/// standard hash tables keep no order among equal keys, and allocate for each item.
template <class Item>
class EnvelopeTable {
 public:
  bool empty() const { return !has_eldest_ && size_ == 0; }

  void add(const Envelope& key, const Item& item) {
    if (empty()) {
      eldest_.key = key;
      eldest_.item = item;
      has_eldest_ = true;
      return;
    }
    if (free_ == kNone) grow();
    const std::uint32_t at = std::exchange(free_, slots_[free_].next);
    slots_[at].key = key;
    slots_[at].item = item;
    append(at);
    ++size_;
  }

  /// Removes the oldest item with this key. Null if there is none, and valid until something is
  /// added.
  const Item* take(const Envelope& key) {
    if (has_eldest_ && eldest_.key == key) {
      has_eldest_ = false;
      return &eldest_.item;
    }
    if (size_ == 0) return nullptr;
    Chain& chain = chains_[chain_of(key)];
    std::uint32_t before = kNone;
    std::uint32_t at = chain.first;
    while (at != kNone && slots_[at].key != key) before = std::exchange(at, slots_[at].next);
    if (at == kNone) return nullptr;
    (before == kNone ? chain.first : slots_[before].next) = slots_[at].next;
    if (chain.last == at) chain.last = before;
    slots_[at].next = std::exchange(free_, at);
    --size_;
    return &slots_[at].item;
  }

  /// Calls `visit(key, item)` for all, in no order.
  template <class Visitor>
  void for_each(const Visitor& visit) const {
    if (has_eldest_) visit(eldest_.key, eldest_.item);
    for (const Chain& chain : chains_) {
      for (std::uint32_t at = chain.first; at != kNone; at = slots_[at].next) {
        visit(slots_[at].key, slots_[at].item);
      }
    }
  }

 private:
  static constexpr std::uint32_t kNone = std::numeric_limits<std::uint32_t>::max();

  struct Slot {
    Envelope key;
    Item item = {};
    std::uint32_t next = kNone;
  };
  /// The slots whose keys have one hash, from the oldest.
  struct Chain {
    std::uint32_t first = kNone;
    std::uint32_t last = kNone;
  };

  std::size_t chain_of(const Envelope& key) const { return key.hash() & (chains_.size() - 1); }

  void append(std::uint32_t at) {
    Chain& chain = chains_[chain_of(slots_[at].key)];
    slots_[at].next = kNone;
    (chain.last == kNone ? chain.first : slots_[chain.last].next) = at;
    chain.last = at;
  }

  /// There is a chain for every slot.
  [[gnu::noinline]] void grow() {
    const auto used = static_cast<std::uint32_t>(slots_.size());
    const std::uint32_t room = std::max(2U, 2 * used);
    slots_.resize(room);
    for (const Chain& chain : std::exchange(chains_, std::vector<Chain>(room))) {
      for (std::uint32_t at = chain.first; at != kNone;) append(std::exchange(at, slots_[at].next));
    }
    for (std::uint32_t at = room; at-- > used;) slots_[at].next = std::exchange(free_, at);
  }

  bool has_eldest_ = false;
  /// The items in `slots_`.
  std::uint32_t size_ = 0;
  /// An item that came when there was no other. Most tables never hold a second.
  Slot eldest_;
  std::uint32_t free_ = kNone;
  std::vector<Slot> slots_;
  std::vector<Chain> chains_;
};

}  // namespace flitsim
