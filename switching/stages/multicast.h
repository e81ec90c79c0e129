#pragma once

#include <algorithm>
#include <utility>

#include "routing/multicast_tree.h"
#include "switching/engine/partition.h"

// A router copies a multicast packet as it arrives: once for each branch of the tree to its
// destinations, and once for its own node. Each copy is an input of its own, with room for the
// whole packet, and so bids like any other. The original never waits in a VC's buffer; hence a
// multicast adds no dependency between channels and cannot deadlock.

namespace flitsim::engine {

template <class F>
void Partition<F>::list_targets(TransferId id) {
  if constexpr (kGeneral) {
    Transfer<F>& whole = transfer(id);
    whole.rare.targets.clear();
    if (whole.message.group == nullptr) return;
    const MulticastTree tree(fabric_.graph, routing_, whole.message.source, *whole.message.group);
    Message copy = whole.message;
    for (const Node node : *whole.message.group) {
      copy.destination = node;
      whole.rare.targets.push_back({.node = node, .transfer = make_transfer(copy)});
      transfer(whole.rare.targets.back().transfer).rare.plan = tree.path_to(node);
    }
  }
}

/// The port is busy for as long as one copy takes on the node's first link.
template <class F>
void Partition<F>::inject_multicast(LinkId port) {
  if constexpr (kGeneral) {
    const TransferId whole = injector(port).transfer;
    const PacketId id = make_packet(port);
    Packet<F>& original = packet(id);
    original.rare.targets = transfer(whole).rare.targets;
    for (Target& target : original.rare.targets) target.via = port;
    replicate(vc_of(port, 0), id);

    const Tick tw = timing(original.rare.targets.front().via).tw;
    const Words words = flit_ * (original.flits - 1) + Words{original.tail_words};
    input(port).free_at = checked_sum(now_.tick + header_delay_, checked_product(tw, words.count));
    for (VcId copy = std::exchange(vcs_[vc_of(port, 0)].rare.copies, kNone); copy != kNone;
         copy = vcs_[copy].rare.next_copy) {
      vcs_[copy].buffered = original.flits;
    }
    packets_.give_back(id);
    if (injector(port).unsent > Words{0}) {
      call_source(input(port).vertex, input(port).free_at);
    } else {
      end_message(port);
      transfers_.give_back(whole);
    }
  }
}

/// On a bus, one transfer has served every receiver, so the targets may be at several routers.
template <class F>
void Partition<F>::replicate(VcId id, PacketId original) {
  if constexpr (kGeneral) {
    std::vector<Target>& targets = packet(original).rare.targets;
    const std::size_t hops = packet(original).hops;
    for (Target& target : targets) {
      const std::vector<Channel>& plan = transfer(target.transfer).rare.plan;
      target.came_by = target.via;
      target.via = hops < plan.size() ? plan[hops].index : input(target.came_by).rare.ejection;
    }
    const auto branch = [&](const Target& target) {
      return std::pair(target.came_by, output(target.via).rare.wire);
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
}

template <class F>
void Partition<F>::make_copy(VcId id, PacketId original, std::span<const Target> targets) {
  if constexpr (kGeneral) {
    const Target& lead = targets.front();
    const bool is_for_node = is_terminal(lead.via);
    const PacketId copy_id = packets_.take();
    Packet<F>& copy = packet(copy_id);
    // Lifted out meanwhile, or each copy would cost as much as all the targets.
    std::vector<Target> all = std::exchange(packet(original).rare.targets, {});
    copy = packet(original);
    packet(original).rare.targets = std::move(all);
    if (!is_for_node) copy.rare.targets.assign(targets.begin(), targets.end());
    copy.transfer = lead.transfer;
    // Only a copy whose every target ends at the next router may skip its switch latency.
    copy.destination = targets.front().node;
    copy.state = 0;
    for (const Target& target : targets) {
      if (is_for_node || fabric_.graph.target(Channel{target.via}) != target.node) {
        copy.state = kDetour;
      }
    }
    copy.rare.stored = copy.hops == 0;
    if (!copy.rare.path.empty()) copy.rare.path.back() = vc_of(lead.came_by, 0);

    const LinkId link = take_copy_input();
    links_[link].link_class = links_[lead.came_by].link_class;
    fabric_.place(input(link), input(lead.came_by).vertex);
    const VcId buffer = vc_of(link, 0);
    Vc<F>& vc = vcs_[buffer];
    vc = Vc<F>{.front = copy_id,
               .back = copy_id,
               .remaining = copy.flits,
               .out = lead.via,
               .vc_class = VcClass{kAnyVc}};
    vc.rare.next_copy = std::exchange(vcs_[id].rare.copies, buffer);
    if (setup().mode.stores && !copy.rare.stored && !is_for_node) {
      vc.stage = Stage::storing;
    } else {
      start_header_delay(buffer, now_.tick);
    }
  }
}

/// May move the arrays of links and VCs.
template <class F>
LinkId Partition<F>::take_copy_input() {
  if (!spare_inputs_.empty() && input(spare_inputs_.front()).free_at <= now_.tick) {
    return spare_inputs_.pop(1).front();
  }
  const LinkId id = fabric_.add_input();
  links_ = fabric_.links.data();
  vcs_ = fabric_.vcs.data();
  return id;
}

template <class F>
void Partition<F>::land_in_copies(const FlitArrival<F>& arrival) {
  if constexpr (kGeneral) {
    const PacketId ends = arrival.rare.ends;
    for (VcId copy = vcs_[arrival.vc].rare.copies; copy != kNone;
         copy = vcs_[copy].rare.next_copy) {
      const PacketId front = vcs_[copy].front;
      if (ends != kNone) packet(front).rare.slowest_tw = packet(ends).rare.slowest_tw;
      land_body({copy, 1, {arrival.rare.hold, ends == kNone ? kNone : front}});
    }
    send_credit({arrival.vc});
    if (ends == kNone) return;
    vcs_[arrival.vc].rare.copies = kNone;
    packets_.give_back(ends);
  }
}

template <class F>
void Partition<F>::signal_copies(const TrainSignal& signal) {
  if constexpr (kGeneral) {
    TrainSignal passed = signal;
    for (passed.vc = vcs_[signal.vc].rare.copies; passed.vc != kNone;
         passed.vc = vcs_[passed.vc].rare.next_copy) {
      land_signal(passed);
    }
    send_signal({signal.cadence, signal.vc, true, signal.starts});
  }
}

}  // namespace flitsim::engine
