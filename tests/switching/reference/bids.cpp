#include <algorithm>

#include "core/random.h"
#include "routing/selection.h"
#include "tests/switching/reference/engine.h"

namespace flitsim::reference {
namespace {

std::uint64_t hop_dice(const Packet& packet) {
  return scramble(packet.dice + packet.path.size() + 1);
}

std::int64_t all_credits(const Output& output) {
  std::int64_t credits = 0;
  for (const OutputVc& vc : output.vcs) credits += vc.credits;
  return credits;
}

}  // namespace

/// Inputs with a choice make it last, in order, and avoid wires that somebody has bid for.
std::vector<Bid> Engine::collect_bids() {
  std::vector<Bid> bids;
  std::vector<std::vector<Bid>> choices;
  for (Input& input : inputs_) {
    const std::vector<Bid> possible = possible_bids(input);
    if (possible.size() == 1) bids.push_back(possible.front());
    if (possible.size() > 1) choices.push_back(possible);
  }
  for (std::vector<Bid>& possible : choices) {
    const auto is_wanted = [&](const Bid& own) {
      return std::ranges::any_of(
          bids, [&](const Bid& other) { return other.to.output->wire == own.to.output->wire; });
    };
    if (!std::ranges::all_of(possible, is_wanted)) std::erase_if(possible, is_wanted);
    const Input& input = *possible.front().input;
    const Packet& packet = *input.buffers[possible.front().vc].flits.front().packet;
    bids.push_back(possible[select(input, packet, possible)]);
  }
  return bids;
}

std::vector<Bid> Engine::possible_bids(Input& input) {
  if (input.free_at > now_) return {};
  for (std::size_t step = 0; step < input.buffers.size(); ++step) {
    const std::size_t vc = (input.next_vc + step) % input.buffers.size();
    const Buffer& buffer = input.buffers[vc];
    if (buffer.flits.empty() || input.kept_by.value_or(vc) != vc) continue;
    std::vector<Bid> possible = buffer.held ? bid_for_body(input, vc) : bid_for_head(input, vc);
    if (!possible.empty()) return possible;
  }
  return {};
}

std::vector<Bid> Engine::bid_for_body(Input& input, std::size_t vc) {
  const Buffer& buffer = input.buffers[vc];
  const Hop to = buffer.held.value_or(Hop{});
  const Flit& flit = buffer.flits.front();
  // A head that finds its VC held is following its own probe.
  if (flit.head && to.output->downstream != nullptr) {
    if (flit.packet->replied == kNever) return {};
    const Tick ready =
        std::max(flit.leading_edge, flit.packet->replied) + setup_.timing.header_delay;
    wake_at(ready);
    if (ready > now_) return {};
  }
  if (to.output->vcs[to.vc].credits == 0 || to.output->wire->busy_until > now_) return {};
  return {Bid{&input, vc, to}};
}

std::vector<Bid> Engine::bid_for_head(Input& input, std::size_t vc) {
  Buffer& buffer = input.buffers[vc];
  const Packet& packet = *buffer.flits.front().packet;
  if (buffer.routes.empty()) buffer.routes = routes(input, packet);
  const bool ejects = buffer.routes.front().output->downstream == nullptr;

  Tick ready = std::max(head_arrival(input, buffer), buffer.vacated);
  if (ready != kNever && !ejects) ready += setup_.timing.header_delay;
  wake_at(ready);
  if (ready > now_) return {};

  if (!ejects) keep_least_delay(buffer.routes);
  for (const bool escape : {false, true}) {
    std::vector<Bid> possible;
    for (const Route& route : buffer.routes) {
      if (route.candidate.escape != escape) continue;
      if (const std::optional<Hop> to = free_vc(route, packet)) {
        possible.push_back({&input, vc, *to, route.candidate.state});
      }
    }
    if (!possible.empty()) return possible;
  }
  return {};
}

void Engine::keep_least_delay(std::vector<Route>& routes) const {
  if (setup_.routing->choice() != Routing::Choice::least_delay) return;
  routes = {*std::ranges::min_element(routes, {}, [&](const Route& route) {
    return (setup_.buffer * setup_.vcs - all_credits(*route.output)) * route.candidate.weight -
           (&route == &routes.front() ? setup_.routing->threshold() : 0);
  })};
}

std::vector<Route> Engine::routes(const Input& input, const Packet& packet) {
  const Header header{input.vertex, packet.journey->record.message.destination, packet.state};
  std::vector<Route> found;
  if (header.arrived() && !(packet.path.empty() && graph_.hangs_off_switch(header.at))) {
    const std::vector<Output*>& ports = ejection_ports_[header.at.index];
    for (std::size_t i = 0; i < (setup_.ports == kAllPorts ? 1 : ports.size()); ++i) {
      found.push_back({ports[(input.ejection + i) % ports.size()], ~VcMask{0}});
    }
    return found;
  }

  Candidates candidates;
  setup_.routing->route(header, candidates);
  const bool draws = setup_.routing->choice() == Routing::Choice::oblivious;
  for (const Candidate& candidate : candidates.all()) {
    const TrafficClass own = setup_.pipeline ? class_of(packet) : TrafficClass{.vcs = setup_.vcs};
    const VcMask vcs =
        (candidate.vc_class == kAnyVc ? Routing::first_vcs(own.vcs)
                                      : setup_.routing->vcs_of(candidate.vc_class, own.vcs))
        << own.first_vc;
    const Route route{&outputs_[graph_.channel(header.at, candidate.port).index], vcs, candidate};
    found.insert(found.end(), draws ? candidate.weight : 1, route);
  }
  if (draws) return {found[scale_below(hop_dice(packet), found.size())]};
  return found;
}

/// Under store-and-forward, a head counts as having arrived when all of its packet has.
Tick Engine::head_arrival(const Input& input, const Buffer& buffer) const {
  const bool passes =
      input.upstream != nullptr && buffer.routes.front().output->downstream != nullptr;
  if (!setup_.mode.stores || !passes) return buffer.flits.front().leading_edge;
  const auto flits = static_cast<std::size_t>(buffer.flits.front().packet->flits);
  return buffer.flits.size() < flits ? kNever : buffer.flits[flits - 1].trailing_edge;
}

std::optional<Hop> Engine::free_vc(const Route& route, const Packet& packet) const {
  Output& output = *route.output;
  if (output.wire->kept || output.wire->busy_until > now_) return std::nullopt;
  std::int64_t room = setup_.mode.whole_packets ? packet.flits : 1;
  if (setup_.routing->has_escape() && !route.candidate.escape) room = setup_.buffer;
  for (std::size_t step = 0; step < output.vcs.size(); ++step) {
    const std::size_t vc = (output.next_vc + step) % output.vcs.size();
    const bool allowed = (route.vcs >> vc & 1U) != 0;
    if (allowed && !output.vcs[vc].taken && output.vcs[vc].credits >= room) return Hop{&output, vc};
  }
  return std::nullopt;
}

std::size_t Engine::select(const Input& input, const Packet& packet,
                           const std::vector<Bid>& bids) const {
  if (bids.size() == 1) return 0;
  if (bids.front().to.output->downstream == nullptr) {
    const auto least_used = std::ranges::min_element(bids, {}, [](const Bid& bid) {
      return std::ranges::count(bid.to.output->vcs, true, &OutputVc::taken);
    });
    return static_cast<std::size_t>(least_used - bids.begin());
  }
  std::vector<Offer> offers;
  for (const Bid& bid : bids) {
    const Port port{bid.to.output->channel.index - graph_.channel(input.vertex, Port{0}).index};
    offers.push_back({port, all_credits(*bid.to.output)});
  }
  return setup_.selection->pick(offers, hop_dice(packet));
}

}  // namespace flitsim::reference
