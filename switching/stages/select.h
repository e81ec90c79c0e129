#pragma once

#include <algorithm>
#include <bit>

#include "switching/engine/partition.h"
#include "switching/stages/route.h"

// A head with several routes chooses among them each time it bids.

namespace flitsim::engine {

template <class F>
[[gnu::noinline]] VcId Partition<F>::choose_target(VcId id) {
  const Vc<F>& vc = vcs_[id];
  std::vector<Route>& routes = routes_[vc.out];
  if (choice_ == Routing::Choice::least_delay && routes.size() > 1 && !ejects(vc)) {
    keep_least_delay(routes);
  }
  offered_.clear();
  for (const bool escape : {false, true}) {
    for (std::uint32_t i = 0; i < routes.size(); ++i) {
      const Route& route = routes[i];
      if (route.escape != escape) continue;
      const VcId to = target_of_head(id, route.link, route.vcs, room_needed(vc, route));
      if (to != kNone) offered_.push_back({to, route.state});
    }
    if (!offered_.empty()) break;
  }
  if (offered_.empty()) return kNone;
  const OfferedVc& picked = offered_[offered_.size() == 1 ? 0 : pick_offer(id)];
  // If the bid loses, the next one overwrites this.
  packet(vc.front).state = picked.state;
  return picked.vc;
}

template <class F>
void Partition<F>::keep_least_delay(std::vector<Route>& routes) {
  const auto delay = [&](const Route& route) {
    return (std::int64_t{buffer_} * setup().vcs - credits_beyond(route.link)) * route.weight;
  };
  routes.front() = *std::ranges::min_element(routes, {}, delay);
  routes.resize(1);
}

template <class F>
std::size_t Partition<F>::pick_offer(VcId id) {
  const Vc<F>& vc = vcs_[id];
  if (ejects(vc)) {
    const auto unused = [&](const OfferedVc& offered) {
      return std::popcount(output(link_of(offered.vc)).free_vcs);
    };
    return static_cast<std::size_t>(std::ranges::max_element(offered_, {}, unused) -
                                    offered_.begin());
  }
  const LinkId port_zero = fabric_.graph.channel(input(link_of(id)).vertex, Port{0}).index;
  offers_.clear();
  for (const OfferedVc& offered : offered_) {
    const LinkId link = link_of(offered.vc);
    const std::int64_t credits = credits_beyond(link);
    const bool medium_in_use = fabric_.graph.medium(Channel{link}) != kNoMedium &&
                               now_.tick > Tick{0} && wire(link).busy_until >= now_.tick;
    offers_.push_back({Port{link - port_zero}, credits, medium_in_use});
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
