#pragma once

#include <algorithm>
#include <iterator>

#include "switching/pipeline/stages.h"

// With lookahead, a head's choice is as old as its arrival and older. The router that it is made
// for remembers its own credits, so no router reads another's state.

namespace flitsim::engine {

/// The credits that a router had for a link, just before a time that it still remembers.
template <class F>
std::int64_t PipelineStages<F>::credits_before(LinkId link, Tick time) const {
  const std::vector<CreditCount>& history = state_.credit_history[link];
  const auto later = std::ranges::lower_bound(history, time, {}, &CreditCount::since);
  return later == history.begin() ? p_.buffer_ * fabric_.setup.vcs : std::prev(later)->credits;
}

/// Chooses for the heads behind the front, after which the credits that they saw can be forgotten.
template <class F>
void PipelineStages<F>::route_waiting_heads() {
  for (VcId id = router().first_lane; id != kNone; id = state_.lanes[id].next) {
    PacketId& last = state_.lanes[id].last_routed;
    while (last != vc(id).back) {
      last = p_.packet(last).next;
      early_routes_.emplace(last, list_routes(id, p_.packet(last)));
    }
  }
}

template <class F>
void PipelineStages<F>::remember_credits() {
  const LinkId first = fabric_.graph.channel(at_, Port{0}).index;
  for (LinkId link = first; link < first + fabric_.graph.degree(at_); ++link) {
    std::vector<CreditCount>& history = state_.credit_history[link];
    const std::int64_t credits = p_.credits_beyond(link);
    if (credits == credits_before(link, kNever)) {
      if (credits == p_.buffer_ * fabric_.setup.vcs) continue;
    } else {
      const auto recent =
          std::ranges::lower_bound(history, now() - memory_, {}, &CreditCount::since);
      if (recent - history.begin() > std::ssize(history) / 2) {
        history.erase(history.begin(), std::prev(recent));
      }
      history.push_back({now(), credits});
    }
    // Each credit that returns must wake the router, to be noted.
    for (std::uint32_t index = 0; std::cmp_less(index, fabric_.setup.vcs); ++index) {
      vc(p_.vc_of(link, index)).hungry = router().last_sender;
    }
  }
}

}  // namespace flitsim::engine
