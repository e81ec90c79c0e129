#pragma once

#include <algorithm>
#include <span>
#include <tuple>
#include <utility>
#include <vector>

#include "core/clock.h"
#include "core/fifo.h"
#include "routing/multicast_tree.h"
#include "switching/kernel/events.h"
#include "switching/routers/route_computation.h"
#include "switching/routers/single_stage/state.h"

namespace flitsim::engine::single_stage {

/// A router copies a multicast packet as it arrives: once for each branch of the tree to its
/// destinations, and once for its own node. Each copy is an input of its own, with room for the
/// whole packet, and so makes requests like any other. The original never waits in a VC's buffer;
/// hence a multicast adds no dependency between channels and cannot deadlock.
///
/// Only a general network uses it.
template <class Router, class F>
class Multicast {
 public:
  explicit Multicast(Router& router) : router_(router) {}

  /// Sends the queue's next packet if its message is a multicast, and returns whether it is.
  bool inject(VcId queue);
  void receive_head(const HeadArrival<F>& arrival) {
    router_.packet(arrival.packet).arrived = router_.now();
    replicate(arrival.flit.vc, arrival.packet);
    receive_flit(arrival.flit);
  }
  /// For a buffer that has `copies`.
  void receive_flit(const FlitArrival<F>& arrival);
  /// Calls `visit(copy)` for each buffer that takes the flits of `id`.
  template <class Visit>
  void for_each_copy(VcId id, const Visit& visit) {
    for (VcId copy = router_.vc(id).general.copies; copy != kNone;
         copy = router_.vc(copy).general.next_copy) {
      visit(copy);
    }
  }
  /// Gives the copies of this instant their places in the arbiters' order: after all earlier ones,
  /// and among themselves by message, packet and first destination.
  void rank_new_copies();
  /// An input has sent its tail. Returns whether it was a copy.
  bool retire_copy(LinkId id) {
    if (id >= router_.layout().links) spare_inputs_.push(id);
    return id >= router_.layout().links;
  }

 private:
  void list_targets(TransferId id);
  void replicate(VcId id, PacketId original);
  void make_copy(VcId id, PacketId original, std::span<const Target> targets);
  LinkId take_input();

  Router& router_;
  /// The inputs that copies have finished with, oldest first.
  Fifo<LinkId> spare_inputs_;
  std::vector<VcId> new_copies_;
  std::uint32_t copies_made_ = 0;
};

template <class Router, class F>
void Multicast<Router, F>::list_targets(TransferId id) {
  Transfer<F>& whole = router_.transfer(id);
  whole.targets.clear();
  const MulticastTree tree(router_.graph(), *router_.setup().routing, whole.message.source,
                           *whole.message.group);
  Message copy = whole.message;
  for (const Node node : *whole.message.group) {
    copy.destination = node;
    whole.targets.push_back({.node = node, .transfer = router_.injection().make_transfer(copy)});
    router_.transfer(whole.targets.back().transfer).plan = tree.path_to(node);
  }
}

/// The queue is busy for as long as one copy takes on the node's first link.
template <class Router, class F>
inline bool Multicast<Router, F>::inject(VcId queue) {
  auto& injection = router_.injection();
  const TransferId whole = injection.source(queue).transfer;
  const Message& message = router_.transfer(whole).message;
  if (message.group == nullptr) return false;
  if (injection.source(queue).unsent == message.size) list_targets(whole);

  const PacketId id = injection.make_packet(queue);
  Packet<F>& original = router_.packet(id);
  original.probing = false;
  original.targets = router_.transfer(whole).targets;
  for (Target& target : original.targets) target.via = router_.link_of(queue);
  replicate(queue, id);
  for_each_copy(queue, [&](VcId copy) { router_.vc(copy).buffered = original.flits; });
  router_.vc(queue).general.copies = kNone;

  const Tick tw = router_.timing(original.targets.front().via).tw;
  const Words words = router_.flit_words() * (original.flits - 1) + Words{original.tail_words};
  const Tick free_at = checked_sum(router_.now() + router_.setup().timing.header_delay,
                                   checked_product(tw, words.count));
  router_.free_packet(id);
  if (injection.end_packet(queue, free_at)) {
    injection.call_source(message.source, free_at);
  } else {
    router_.free_transfer(whole);
  }
  return true;
}

/// On a bus, one transfer has served every receiver, so the targets may be at several routers.
template <class Router, class F>
[[gnu::noinline]] void Multicast<Router, F>::replicate(VcId id, PacketId original) {
  std::vector<Target>& targets = router_.packet(original).targets;
  const std::size_t hops = router_.packet(original).hops;
  for (Target& target : targets) {
    const std::vector<Channel>& plan = router_.transfer(target.transfer).plan;
    target.came_by = target.via;
    target.via =
        hops < plan.size() ? plan[hops].index : router_.input(target.came_by).extended.ejection;
  }
  const auto branch = [&](const Target& target) {
    return std::pair(target.came_by, router_.wire_of(target.via));
  };
  std::ranges::sort(targets, {},
                    [&](const Target& target) { return std::pair(branch(target), target.node); });
  for (auto begin = targets.begin(); begin != targets.end();) {
    const auto end = std::find_if(
        begin, targets.end(), [&](const Target& next) { return branch(next) != branch(*begin); });
    make_copy(id, original, {begin, end});
    begin = end;
  }
}

template <class Router, class F>
void Multicast<Router, F>::make_copy(VcId id, PacketId original, std::span<const Target> targets) {
  const Target& lead = targets.front();
  const bool is_for_node = router_.is_terminal(lead.via);
  const PacketId copy_id = router_.new_packet();
  Packet<F>& copy = router_.packet(copy_id);
  // Lifted out meanwhile, or each copy would cost as much as all the targets.
  std::vector<Target> all = std::exchange(router_.packet(original).targets, {});
  copy = router_.packet(original);
  router_.packet(original).targets = std::move(all);
  if (!is_for_node) copy.targets.assign(targets.begin(), targets.end());
  copy.transfer = lead.transfer;
  copy.destination = lead.node;
  // Only a copy whose every target ends at the next router may skip its switch latency.
  const bool ends_next = !is_for_node && std::ranges::all_of(targets, [&](const Target& target) {
    return router_.graph().target(Channel{target.via}) == target.node;
  });
  copy.state = ends_next ? 0 : kDetour;
  auto& more = copy.extended;
  more.stored = copy.hops == 0 || more.awaited == 0;
  if (!copy.trail.path.empty()) copy.trail.path.back() = router_.vc_of(lead.came_by, 0);

  const LinkId link = take_input();
  router_.input(link).extended.came_by = lead.came_by;
  router_.fabric().link_classes[link] = router_.fabric().link_classes[lead.came_by];
  router_.fabric().place(router_.input(link), router_.input(lead.came_by).vertex);
  const VcId buffer = router_.vc_of(link, 0);
  Vc<F>& vc = router_.vc(buffer) = {};
  vc.front = vc.back = copy_id;
  vc.remaining = copy.flits;
  vc.extended.awaited_at = more.awaited == 0 ? 0 : copy.flits - more.awaited + 1;
  vc.general.next_copy = std::exchange(router_.vc(id).general.copies, buffer);
  router_.routes().assign_link(buffer, lead.via);
  new_copies_.push_back(buffer);
  if (more.stored || is_for_node) {
    router_.on_head(buffer);
  } else {
    vc.stage = Stage::storing;
  }
}

template <class Router, class F>
LinkId Multicast<Router, F>::take_input() {
  if (!spare_inputs_.empty() && router_.input(spare_inputs_.front()).free_at <= router_.now()) {
    return spare_inputs_.pop(1).front();
  }
  const LinkId id = router_.add_input();
  router_.fast_forward().on_added_input();
  return id;
}

template <class Router, class F>
inline void Multicast<Router, F>::rank_new_copies() {
  if (new_copies_.empty()) return;
  std::ranges::sort(new_copies_, {}, [&](VcId id) {
    const Packet<F>& copy = router_.front(id);
    return std::tuple(router_.front_message(id).id, copy.trail.number, copy.destination);
  });
  for (const VcId id : new_copies_) {
    router_.input(router_.link_of(id)).general.rank =
        static_cast<std::uint32_t>(router_.layout().links) + copies_made_++;
  }
  new_copies_.clear();
}

template <class Router, class F>
void Multicast<Router, F>::receive_flit(const FlitArrival<F>& arrival) {
  const FlitDetail& flit = arrival.extended;
  for_each_copy(arrival.vc, [&](VcId copy) {
    FlitArrival<F> own{copy, 1, flit};
    if (flit.packet != kNone) own.extended.packet = router_.vc(copy).front;
    if (flit.tail) {
      router_.front(copy).extended.slowest_tw = router_.packet(flit.packet).extended.slowest_tw;
    }
    router_.receive_body(own);
  });
  router_.send_credit({arrival.vc}, router_.timing(router_.link_of(arrival.vc)).credit_delay);
  if (!flit.tail) return;
  router_.vc(arrival.vc).general.copies = kNone;
  router_.free_packet(flit.packet);
}

}  // namespace flitsim::engine::single_stage
