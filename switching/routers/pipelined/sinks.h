#pragma once

#include <algorithm>
#include <set>
#include <span>
#include <utility>

#include "switching/routers/pipelined/router.h"
#include "switching/routers/pipelined/vc_allocation.h"

// A node that hangs off a switch by one link is a sink until a packet passes through it. Its
// ejection port keeps pace with that link, so no flit ever waits there or has a rival. Each is
// ejected as it arrives, and leaves the arbiters as the stages would have.

namespace flitsim::engine::pipelined {

/// A packet could then hold a VC of the port that another class needs, having come by one that it
/// does not.
inline bool overlap_in_part(std::span<const TrafficClass> classes) {
  const auto ends = [](const TrafficClass& of) {
    return std::pair(of.first_vc, of.first_vc + of.vcs);
  };
  std::set<std::pair<int, int>> ranges;
  for (const TrafficClass& each : classes) ranges.insert(ends(each));
  const auto meet = [](auto one, auto next) { return next.first < one.second; };
  return std::ranges::adjacent_find(ranges, meet) != ranges.end();
}

template <class Kind>
void Pipelined<Kind>::find_sinks() {
  if (overlap_in_part(setup().classes) || !options_.vc_allocator->is_separable() ||
      !options_.switch_allocator->is_separable() || layout().flit_details || layout().holds_link ||
      setup().ports != 1 || setup().endpoint_queues || setup().report_hops) {
    return;
  }
  const std::vector<std::uint32_t>& first_input = state_.ports.first_input;
  for (LinkId link = 0; link < layout().channels; ++link) {
    const Vertex at = input(link).vertex;
    // The other input is the injection port.
    if (this->graph().is_node(at) && first_input[at.index + 1] - first_input[at.index] == 2 &&
        this->graph().hangs_off_switch(at)) {
      mark_sink(link, true);
    }
  }
}

template <class Kind>
[[gnu::noinline]] void Pipelined<Kind>::mark_sink(LinkId link, bool is_sink) {
  for (VcId id = vc_of(link, 0); link_of(id) == link; ++id) vc(id).is_sink = is_sink;
}

/// Returns false for a packet that is to go on.
template <class Kind>
inline bool Pipelined<Kind>::absorb_head(const HeadArrival<F>& arrival) {
  const VcId id = arrival.flit.vc;
  const Packet<F>& head = this->packet(arrival.packet);
  const Vertex at = input(link_of(id)).vertex;
  if (!Header{at, head.destination, head.state}.arrived()) [[unlikely]] {
    mark_sink(link_of(id), false);
    return false;
  }
  Lane& lane = vc(id);
  lane.front = lane.back = arrival.packet;
  lane.remaining = head.flits;
  lane.passes = false;
  if constexpr (kGeneral) {
    if (has_priorities_) lane.general.priority = this->priority_of(id);
  }
  const LinkId port = this->fabric().first_terminal(at);
  const auto open = static_cast<F::Mask>(routes().all_vcs(head) & output(port).free_vcs);
  this->hold_vc(id, grant_unrivalled({.lane = id, .link = port, .open = open}));
  this->count_allocations(1);
  lane.output = output_number(id, port);
  lane.list = Grants::kIrregularBodies;
  absorb(id);
  return true;
}

template <class Kind>
inline void Pipelined<Kind>::absorb(VcId id) {
  Lane& lane = vc(id);
  const LinkId link = link_of(id);
  const LinkId port = link_of(lane.out);
  const Words words = this->front_words(lane);
  const Tick end = now() + this->tw_of(link) * words.count;
  const Connection way = connection(id, port);
  move_arbiters(id, way, lane.output, true);
  if (switch_allocation_) switch_allocation_->bank().note_match(way.input, way.output);
  output(port).carried += words;
  this->count_visits(1);
  this->send_credit({id}, queue_credit(link, end) - now() + credit_delay(link));
  if (--lane.remaining > 0) return;

  Base::free_vc(lane.out, end);
  lane.stage = Stage::idle;
  this->ejection().reserve(1);
  this->ejection().eject_if(true, std::exchange(lane.front, kNone), end);
}

}  // namespace flitsim::engine::pipelined
