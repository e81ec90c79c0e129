#pragma once

#include <algorithm>
#include <bit>

#include "switching/engine/partition.h"
#include "switching/stages/route.h"

// A head with several routes chooses among them each time it bids.

namespace flitsim::engine {

/// Lists the VCs that the head could take now, and returns whether there are any.
template <class F>
[[gnu::noinline]] bool Partition<F>::gather_offers(VcId id) {
  const Vc<F>& vc = vcs_[id];
  std::vector<Route>& routes = routes_[vc.out];
  if (choice_ == Routing::Choice::least_delay && routes.size() > 1 && !ejects(vc)) {
    keep_least_delay(routes);
  }
  const std::size_t first = offered_.size();
  for (const bool escape : {false, true}) {
    for (const Route& route : routes) {
      if (route.escape != escape) continue;
      const VcId to = target_of_head(id, route.link, route.vcs, room_needed(vc, route));
      if (to != kNone) offered_.push_back({to, route.state});
    }
    if (offered_.size() > first) break;
  }
  const std::size_t count = offered_.size() - first;
  if (count == 1) bid_for(id, offered_.back());
  if (count > 1) choosers_.push_back({id, first, count});
  return count > 0;
}

/// Heads choose last, in the order of their inputs, and avoid the links that have a bid already.
/// They would otherwise all see the same credits and bid for the same link.
template <class F>
[[gnu::noinline]] void Partition<F>::make_choices() {
  std::ranges::sort(choosers_, {}, &Chooser::vc);
  for (const Chooser& chooser : choosers_) {
    std::span<OfferedVc> open = std::span(offered_).subspan(chooser.first, chooser.count);
    const auto has_bid = [&](const OfferedVc& offered) {
      return wire(link_of(offered.vc)).best_claim != kNoClaim;
    };
    if (!std::ranges::all_of(open, has_bid)) {
      open = {open.begin(), std::remove_if(open.begin(), open.end(), has_bid)};
    }
    bid_for(chooser.vc, open[open.size() == 1 ? 0 : pick_offer(chooser.vc, open)]);
  }
  choosers_.clear();
  offered_.clear();
}

template <class F>
void Partition<F>::bid_for(VcId id, const OfferedVc& offered) {
  // If the bid loses, the next one overwrites this.
  packet(vcs_[id].front).state = offered.state;
  push_bid<true>({id, offered.vc});
}

template <class F>
[[gnu::noinline]] void Partition<F>::forget_routes(std::span<const Bid> winners) {
  for (const Bid& bid : winners) {
    if (vcs_[bid.from].stage == Stage::choosing) routes_.give_back(vcs_[bid.from].out);
  }
}

template <class F>
void Partition<F>::keep_least_delay(std::vector<Route>& routes) {
  const auto delay = [&](const Route& route) {
    return (std::int64_t{buffer_} * setup().vcs - credits_beyond(route.link)) * route.weight +
           (&route == routes.data() ? 0 : routing_.threshold());
  };
  routes.front() = *std::ranges::min_element(routes, {}, delay);
  routes.resize(1);
}

template <class F>
std::size_t Partition<F>::pick_offer(VcId id, std::span<const OfferedVc> open) {
  const Vc<F>& vc = vcs_[id];
  if (ejects(vc)) {
    const auto unused = [&](const OfferedVc& offered) {
      return std::popcount(output(link_of(offered.vc)).free_vcs);
    };
    return static_cast<std::size_t>(std::ranges::max_element(open, {}, unused) - open.begin());
  }
  const LinkId port_zero = input(link_of(id)).port_zero;
  offers_.clear();
  for (const OfferedVc& offered : open) {
    const LinkId link = link_of(offered.vc);
    offers_.push_back({Port{link - port_zero}, credits_beyond(link)});
  }
  return setup().selection->pick(offers_, dice_for_hop(packet(vc.front)));
}

template <class F>
std::int64_t Partition<F>::credits_beyond(LinkId link) {
  if (const LinkId runner = train_on(link); runner != kNone) settle_train(runner);
  std::int64_t credits = 0;
  for (std::uint32_t index = 0; std::cmp_less(index, setup().vcs); ++index) {
    credits += credit_supply(vc_of(link, index)).at_hand;
  }
  return credits;
}

}  // namespace flitsim::engine
