#pragma once

#include <algorithm>
#include <iterator>

#include "switching/routers/pipelined/router.h"

// With lookahead, a head's choice is as old as its arrival and older. The router that it is made
// for remembers its own credits, so no router reads another's state.

namespace flitsim::engine::pipelined {

/// A head chooses as it arrives, even behind another packet, so that older counts can be forgotten.
template <class Kind>
inline void Pipelined<Kind>::receive_head(const HeadArrival<F>& arrival) {
  if (vc(arrival.flit.vc).is_sink && absorb_head(arrival)) return;
  if constexpr (kAnyTiming) {
    if (looks_ahead()) {
      Packet<F>& head = this->packet(arrival.packet);
      const Tick seen =
          now() - timing(link_of(arrival.flit.vc)).th - options_.lookahead.value_or(Tick{0});
      head.routes_ahead = routes().make_list(arrival.flit.vc, head);
      routes().keep_least_delay(routes().list(head.routes_ahead), head,
                                [&](LinkId link) { return credits_before(link, seen); });
    }
  }
  Base::receive_head(arrival);
}

template <class Kind>
inline void Pipelined<Kind>::route(VcId id, Packet<F>& head) {
  if constexpr (kAnyTiming) {
    if (looks_ahead() && !is_terminal(link_of(id))) {
      routes().adopt(id, head.routes_ahead);
      return;
    }
  }
  Base::route(id, head);
}

template <class Kind>
void Pipelined<Kind>::note_credits_in_use(LinkId link, std::int64_t more) {
  constexpr std::size_t kShortHistory = 16;
  std::vector<CreditsInUse>& history = state_.credit_history[link];
  if (history.empty() || history.back().since != now()) {
    const auto middle = history.begin() + std::ssize(history) / 2;
    if (history.size() >= kShortHistory && middle->since < now() - memory_)
      history.erase(history.begin(), middle);
    history.push_back({now(), history.empty() ? 0 : history.back().count});
  }
  history.back().count += more;
}

/// The credits that a router had for a link, just before a time that it still remembers.
template <class Kind>
std::int64_t Pipelined<Kind>::credits_before(LinkId link, Tick time) const {
  const std::vector<CreditsInUse>& history = state_.credit_history[link];
  const auto later = std::ranges::lower_bound(history, time, {}, &CreditsInUse::since);
  return std::int64_t{this->buffer_slots(link)} * setup().vcs -
         (later == history.begin() ? 0 : std::prev(later)->count);
}

}  // namespace flitsim::engine::pipelined
