#pragma once

#include <algorithm>
#include <span>
#include <utility>
#include <vector>

#include "core/fifo.h"
#include "switching/kernel/kernel.h"
#include "switching/routers/route_computation.h"

namespace flitsim::engine {

/// The heads that wait at each output, and the rule by which buffers take turns there.
///
/// A head waits from its first request that fails until it has a VC. When a packet's tail leaves by
/// an output, its buffer yields to the heads that are then waiting there: its later heads take
/// nothing that is due to one of them. So no buffer passes a waiting head twice.
///
/// An output's queue lists, in order of time, the waiting heads and the last tail of each buffer. A
/// buffer yields to the heads before its tail.
template <class F>
class WaitingHeads {
  using Mask = F::Mask;

 public:
  WaitingHeads(Kernel<F>& kernel, const RouteComputation<F>& routes)
      : kernel_(kernel), routes_(routes), take_turns_(kernel.setup().take_turns) {}

  /// The head's request has failed. No other head sees that until `admit`.
  void note_failure(VcId id) {
    Packet<F>& head = kernel_.front(id);
    if (head.waiting) return;
    head.waiting = true;
    newcomers_.push(id);
  }
  /// Puts those heads in the queues of all their routes, in order of `rank(id)`.
  template <class Rank>
  void admit(const Rank& rank) {
    if (!newcomers_.empty()) join_all(rank);
  }

  bool any_at(LinkId link) const { return kernel_.wire(link).waiters != kNone; }

  // The rest is for a link at which heads wait.

  /// Whether the head must leave the free VC `to` to another. Each VC is due to the first waiting
  /// head that may take it. Where a head that takes a VC also `takes_link`, it yields as well while
  /// any head that it yields to could go. `credits(vc)` gives a VC's free slots.
  template <class Credits>
  bool must_yield(VcId id, VcId to, bool takes_link, const Credits& credits);
  /// The head to which `id` leaves the VC however much room it has, or `kNone`.
  VcId claimant(VcId id, VcId to) const;
  /// The head is about to take a VC of the link. Those that may now go are woken in the next round.
  void note_grant(VcId id, LinkId link);
  /// The buffer has sent a tail by the link.
  void note_tail(VcId id, LinkId link);
  /// Calls `wake(id)` for the heads that a free VC or a credit may help.
  template <class Wake>
  void wake_all(LinkId link, const Wake& wake) {
    for (const Entry& entry : queue_at(link).entries) {
      if (entry.waits && entry.behind == kNone) wake(entry.buffer);
    }
  }

 private:
  struct Entry {
    VcId buffer = kNone;
    /// A head before which this one cannot go. It sleeps until then, or every free VC would wake
    /// the whole queue.
    VcId behind = kNone;
    int priority = 0;
    /// A waiting head, and not a tail.
    bool waits = false;
  };
  struct Queue {
    std::vector<Entry> entries;
    /// Whether a head that is `behind` no other has yielded since the last grant.
    bool has_yielded = false;
  };

  Queue& queue_at(LinkId link) { return queues_[kernel_.wire(link).waiters]; }
  /// An input that the router added holds a copy of a packet. It yields to every earlier head.
  bool is_copy(VcId id) const {
    return F::kGeneral && kernel_.link_of(id) >= kernel_.layout().links;
  }
  int priority_of(VcId id) const;
  std::span<const Entry> yielded_to(VcId id, const Queue& queue) const;
  template <class Credits>
  bool is_due(VcId to, const Route<F>& route, bool takes_link, const Credits& credits);
  template <class Rank>
  [[gnu::noinline]] void join_all(const Rank& rank) {
    if (newcomers_.size() > 1)
      std::ranges::sort(std::span(&newcomers_[0], newcomers_.size()), {}, rank);
    for (const VcId id : newcomers_.pop_all()) join(id);
  }
  void join(VcId id);
  void leave(VcId id, LinkId link);
  void wait_behind(VcId id, Queue& queue, std::span<const Entry> seniors);
  void wake_yielded(Queue& queue);

  Kernel<F>& kernel_;
  const RouteComputation<F>& routes_;
  bool take_turns_;
  Slots<Queue> queues_;
  Fifo<VcId> newcomers_;
  /// Scratch for `must_yield`: the VCs that are due to an earlier head.
  std::vector<VcId> claimed_;
};

template <class F>
inline int WaitingHeads<F>::priority_of(VcId id) const {
  if constexpr (F::kGeneral) {
    const std::vector<TrafficClass>& classes = kernel_.setup().classes;
    if (!classes.empty()) return classes[kernel_.front(id).traffic_class].priority;
  }
  return 0;
}

/// With tails among them, and heads of lower priority, which do not count.
template <class F>
inline auto WaitingHeads<F>::yielded_to(VcId id, const Queue& queue) const
    -> std::span<const Entry> {
  if (!take_turns_) return {};
  auto own = queue.entries.begin();
  while (own != queue.entries.end() && own->buffer != id) ++own;
  if (!is_copy(id) && (own == queue.entries.end() || own->waits)) return {};
  return {queue.entries.begin(), own};
}

template <class F>
inline void WaitingHeads<F>::join(VcId id) {
  const Entry entry{.buffer = id, .priority = priority_of(id), .waits = true};
  bool unhindered = true;
  for (const Route<F>& route : routes_.of(id)) {
    std::uint32_t& waiters = kernel_.wire(route.link).waiters;
    if (waiters == kNone) {
      waiters = queues_.take();
    } else if (const Entry& last = queues_[waiters].entries.back();
               last.waits && last.buffer == id) {
      continue;
    } else {
      unhindered = unhindered && yielded_to(id, queues_[waiters]).empty();
    }
    queues_[waiters].entries.push_back(entry);
  }
  kernel_.front(id).unhindered = unhindered;
}

template <class F>
template <class Credits>
[[gnu::noinline]] bool WaitingHeads<F>::must_yield(VcId id, VcId to, bool takes_link,
                                                   const Credits& credits) {
  if (const Packet<F>& head = kernel_.front(id); head.unhindered || head.behind) return head.behind;
  Queue& queue = queue_at(kernel_.link_of(to));
  const std::span<const Entry> seniors = yielded_to(id, queue);
  if (seniors.empty()) return false;
  const int priority = priority_of(id);
  const LinkId wire = kernel_.wire_of(kernel_.link_of(to));
  claimed_.clear();
  for (const Entry& senior : seniors) {
    if (!senior.waits || senior.priority < priority) continue;
    for (const Route<F>& route : routes_.of(senior.buffer)) {
      if (kernel_.wire_of(route.link) != wire || !is_due(to, route, takes_link, credits)) continue;
      wait_behind(id, queue, seniors);
      return true;
    }
  }
  return false;
}

/// A head keeps a VC for itself while the room for its packet gathers there, or shorter packets
/// could starve it. It has no such claim to extra room: a flow control asks for that so that others
/// go first.
template <class F>
template <class Credits>
inline bool WaitingHeads<F>::is_due(VcId to, const Route<F>& route, bool takes_link,
                                    const Credits& credits) {
  for (VcMask left = route.vcs & kernel_.output(route.link).free_vcs; left != 0; left &= left - 1) {
    const VcId wanted =
        kernel_.vc_of(route.link, static_cast<std::uint32_t>(std::countr_zero(left)));
    if (std::ranges::find(claimed_, wanted) != claimed_.end()) continue;
    const bool has_room = credits(wanted) >= route.room;
    if (route.extra_room && !has_room) continue;
    if (wanted == to || (takes_link && has_room)) return true;
    claimed_.push_back(wanted);
  }
  return false;
}

template <class F>
void WaitingHeads<F>::wait_behind(VcId id, Queue& queue, std::span<const Entry> seniors) {
  const RouteList<F> own = routes_.of(id);
  const auto covers = [&](const Route<F>& route) {
    return route.link == own[0].link && !route.extra_room && (own[0].vcs & ~route.vcs) == 0;
  };
  const auto entry = std::ranges::find_if(
      queue.entries, [&](const Entry& other) { return other.waits && other.buffer == id; });
  if (own.size() == 1 && entry != queue.entries.end()) {
    for (auto senior = seniors.rbegin(); senior != seniors.rend(); ++senior) {
      if (!senior->waits || senior->priority < entry->priority) continue;
      if (!std::ranges::any_of(routes_.of(senior->buffer), covers)) continue;
      entry->behind = senior->buffer;
      kernel_.front(id).behind = true;
      return;
    }
  }
  queue.has_yielded = true;
}

template <class F>
VcId WaitingHeads<F>::claimant(VcId id, VcId to) const {
  const auto claims = [&](const Route<F>& route) {
    return route.link == kernel_.link_of(to) && !route.extra_room &&
           (route.vcs & kernel_.bit(kernel_.index_of(to))) != 0;
  };
  const Queue& queue = queues_[kernel_.wire(kernel_.link_of(to)).waiters];
  for (const Entry& senior : yielded_to(id, queue)) {
    if (!senior.waits || senior.priority < priority_of(id)) continue;
    if (std::ranges::any_of(routes_.of(senior.buffer), claims)) return senior.buffer;
  }
  return kNone;
}

template <class F>
[[gnu::noinline]] void WaitingHeads<F>::note_grant(VcId id, LinkId link) {
  Packet<F>& head = kernel_.front(id);
  if (!head.waiting) {
    wake_yielded(queue_at(link));
    return;
  }
  head.waiting = head.unhindered = false;
  for (const Route<F>& route : routes_.of(id)) {
    if (any_at(route.link)) leave(id, route.link);
  }
}

template <class F>
inline void WaitingHeads<F>::leave(VcId id, LinkId link) {
  Queue& queue = queue_at(link);
  // A tail that no head comes before has nobody to yield to.
  auto kept = queue.entries.begin();
  for (Entry& entry : queue.entries) {
    if (entry.waits ? entry.buffer == id : kept == queue.entries.begin()) continue;
    if (entry.behind == id) {
      entry.behind = kNone;
      kernel_.front(entry.buffer).behind = false;
      kernel_.wake_at(kernel_.now(), entry.buffer);
    }
    *kept++ = entry;
  }
  queue.entries.erase(kept, queue.entries.end());
  wake_yielded(queue);
  if (queue.entries.empty()) queues_.give_back(std::exchange(kernel_.wire(link).waiters, kNone));
}

template <class F>
inline void WaitingHeads<F>::wake_yielded(Queue& queue) {
  if (!std::exchange(queue.has_yielded, false)) return;
  for (const Entry& entry : queue.entries) {
    if (entry.waits && entry.behind == kNone) kernel_.wake_at(kernel_.now(), entry.buffer);
  }
}

template <class F>
[[gnu::noinline]] void WaitingHeads<F>::note_tail(VcId id, LinkId link) {
  if (!take_turns_ || is_copy(id)) return;
  std::vector<Entry>& entries = queue_at(link).entries;
  const auto earlier = std::ranges::find(entries, id, &Entry::buffer);
  if (earlier != entries.end()) entries.erase(earlier);
  entries.push_back({.buffer = id});
}

}  // namespace flitsim::engine
