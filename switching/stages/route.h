#pragma once

#include <algorithm>
#include <stdexcept>

#include "core/random.h"
#include "switching/engine/partition.h"

// A head reaches the front of its buffer, is routed, and spends its header delay.

namespace flitsim::engine {

/// As `Vc::vc_class`: `Vc::out` is a list of routes. No routing has this many classes.
inline constexpr std::uint8_t kSeveralRoutes = kAnyVc - 1;

template <class F>
std::uint64_t dice_for_hop(const Packet<F>& packet) {
  return scramble(packet.dice + packet.hops + 1);
}

[[gnu::noinline]] inline const Candidate& draw_by_weight(std::span<const Candidate> candidates,
                                                         std::uint64_t dice) {
  std::uint64_t total = 0;
  for (const Candidate& candidate : candidates) total += candidate.weight;
  std::uint64_t point = scale_below(dice, total);
  for (const Candidate& candidate : candidates) {
    if (point < candidate.weight) return candidate;
    point -= candidate.weight;
  }
  return candidates.back();
}

template <class F>
bool has_several_routes(const Vc<F>& vc) {
  return vc.vc_class == VcClass{kSeveralRoutes};
}

template <class F>
inline void Partition<F>::promote(VcId id, PacketId front) {
  move_to_front(id, front);
  Tick start = front_is_clear(id);
  if constexpr (kGeneral) {
    if (setup().mode.stores && !packet(front).rare.stored && !ejects(vcs_[id])) {
      vcs_[id].stage = Stage::storing;
      return;
    }
    start = std::max(start, packet(front).arrived);
  }
  start_header_delay(id, start);
}

template <class F>
inline void Partition<F>::move_to_front(VcId id, PacketId front) {
  Packet<F>& head = packet(front);
  vcs_[id].front = front;
  vcs_[id].remaining = head.flits;
  if constexpr (F::kPipelined) {
    pipeline_->enter(id);
  } else {
    route(id, head);
  }
}

/// Now, or later if the buffer's last flit is still leaving.
template <class F>
inline Tick Partition<F>::front_is_clear(VcId id) {
  const Input<F>& in = input(link_of(id));
  const bool leaving = (in.free_at > now_.tick) & in.sending & (in.next_vc == index_of(id) + 1);
  return leaving ? in.free_at : now_.tick;
}

template <class F>
inline void Partition<F>::route(VcId id, Packet<F>& head) {
  const Header header{input(link_of(id)).vertex, head.destination, head.state};
  if (header.arrived() && (head.hops > 0 || !fabric_.graph.hangs_off_switch(header.at))) {
    route_to_ejection(id);
    return;
  }
  candidates_.clear();
  routing_.route(header, candidates_);
  const std::span<const Candidate> found = candidates_.all();
  const Candidate* chosen = found.data();
  if (found.size() > 1 || has_escape_) [[unlikely]] {
    if (has_escape_ || choice_ != Routing::Choice::oblivious) {
      list_routes(id, head);
      return;
    }
    chosen = &draw_by_weight(found, dice_for_hop(head));
  }
  Vc<F>& vc = vcs_[id];
  vc.out = input(link_of(id)).port_zero + chosen->port.index;
  vc.vc_class = VcClass{chosen->vc_class};
  head.state = chosen->state;
  if (!outgrows_cache_) return;
  // The head will soon bid there, and nothing may have used that link for long.
  fetch_early(links_[vc.out]);
  fetch_early(vcs_[vc_of(vc.out, 0)]);
  fetch_early(vcs_[vc_of(vc.out + 1, 0) - 1]);
}

template <class F>
inline void Partition<F>::route_to_ejection(VcId id) {
  Vc<F>& vc = vcs_[id];
  const Input<F>& in = input(link_of(id));
  const LinkId first = fabric_.first_terminal(in.vertex);
  vc.out = first;
  vc.vc_class = VcClass{kAnyVc};
  if constexpr (kGeneral) {
    vc.out = in.rare.ejection;
    // With a port for every link, each input has its own.
    if (setup().ports == 1 || setup().ports == kAllPorts) return;
    const auto ports = static_cast<std::uint32_t>(setup().ports);
    vc.out = routes_.take();
    vc.vc_class = VcClass{kSeveralRoutes};
    routes_[vc.out].clear();
    for (std::uint32_t i = 0; i < ports; ++i) {
      routes_[vc.out].push_back({.link = first + (in.rare.ejection - first + i) % ports,
                                 .vcs = fabric_.class_vcs[kAnyVc]});
    }
  }
}

template <class F>
[[gnu::noinline]] void Partition<F>::list_routes(VcId id, Packet<F>& head) {
  if (makes_bursts_) throw std::logic_error("a deterministic routing gave several candidates");
  Vc<F>& vc = vcs_[id];
  const LinkId port_zero = input(link_of(id)).port_zero;
  vc.out = routes_.take();
  vc.vc_class = VcClass{kSeveralRoutes};
  std::vector<Route>& routes = routes_[vc.out];
  routes.clear();
  std::span<const Candidate> found = candidates_.all();
  if (choice_ == Routing::Choice::oblivious)
    found = {&draw_by_weight(found, dice_for_hop(head)), 1};
  for (const Candidate& candidate : found) {
    routes.push_back({.link = port_zero + candidate.port.index,
                      .vcs = fabric_.class_vcs[candidate.vc_class],
                      .escape = candidate.escape,
                      .weight = candidate.weight,
                      .state = candidate.state});
  }
}

/// Whether a routed head that holds no VC yet is bound for an ejection port.
template <class F>
inline bool Partition<F>::ejects(const Vc<F>& vc) {
  return is_terminal(has_several_routes(vc) ? routes_[vc.out].front().link : vc.out);
}

template <class F>
inline void Partition<F>::start_header_delay(VcId id, Tick start) {
  if constexpr (F::kPipelined) return;
  Vc<F>& vc = vcs_[id];
  const Stage stage = has_several_routes(vc) ? Stage::choosing : Stage::head;
  const Tick ready = ejects(vc) ? start : start + header_delay_;
  if (ready <= now_.tick) {
    vc.stage = stage;
    rouse(id);
  } else {
    vc.stage = Stage::idle;
    rouse_at(ready, id, stage);
  }
}

}  // namespace flitsim::engine
