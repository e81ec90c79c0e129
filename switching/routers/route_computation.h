#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <limits>
#include <new>
#include <optional>
#include <span>
#include <vector>

#include "core/random.h"
#include "routing/routing.h"
#include "routing/selection.h"
#include "switching/flow_control.h"
#include "switching/kernel/kernel.h"
#include "switching/routers/congestion_reports.h"

namespace flitsim::engine {

/// A way on for a head: some VCs of one link.
template <class F>
struct Route {
  LinkId link = kNone;
  F::Mask vcs = 0;
  /// The credits that one of them must have, and whether that is more than the mode needs.
  F::Count room = 1;
  bool extra_room = false;
  bool escape = false;
  std::uint16_t weight = 1;
  /// From `only_route`: whether it was drawn at random.
  bool is_drawn = false;
  /// The packet's state once it has taken the route.
  RouteState state = 0;
};

/// A VC that a head could take, and the packet's state if it does.
struct OpenVc {
  VcId vc = kNone;
  RouteState state = 0;
};

/// Leaves out the routes whose links another head has asked for, unless that is all of them.
template <class Item, class IsWanted>
std::span<Item> pass_over_wanted(std::span<Item> open, const IsWanted& is_wanted) {
  std::size_t kept = 0;
  for (const Item item : open) {
    if (!is_wanted(item)) open[kept++] = item;
  }
  return kept == 0 ? open : open.first(kept);
}

/// The routes of one head. It is valid until another head is routed.
template <class F>
struct RouteList {
  const Route<F>* begin() const { return several.empty() ? &only : several.data(); }
  const Route<F>* end() const { return begin() + size(); }
  std::size_t size() const { return std::max<std::size_t>(several.size(), 1); }
  const Route<F>& operator[](std::size_t position) const { return begin()[position]; }

  Route<F> only;
  std::span<const Route<F>> several;
};

/// Asks the routing, the switching mode and the flow control where a head may go and what it needs
/// there, and asks the selection policy to choose. Every router uses it.
///
/// A head with one route has that in its `Vc`. A head with several has the number of a list there.
template <class F>
class RouteComputation {
  using Mask = F::Mask;
  using Count = F::Count;

 public:
  explicit RouteComputation(Kernel<F>& kernel);

  /// Routes the packet at the front of the buffer.
  void compute(VcId id, Vc<F>& vc, Packet<F>& head, const Input<F>& in);
  /// Whether no head is ever left to choose between routes, so that `only_route` serves.
  bool leaves_no_choice() const {
    const auto ports = kernel_.setup().ports;
    return !has_escape_ && (ports == 1 || ports == kAllPorts) &&
           (choice_ == Routing::Choice::oblivious || routing_.deterministic());
  }
  /// The route of any packet in the buffer, whose record it leaves alone.
  Route<F> only_route(VcId id, const Packet<F>& head);
  /// Makes a list for any packet in the buffer, even if it has one route. `adopt` gives a list to
  /// the front packet.
  std::uint32_t make_list(VcId id, const Packet<F>& head);
  void adopt(VcId id, std::uint32_t number) {
    kernel_.vc(id).out = number;
    kernel_.vc(id).vc_class = VcClass{kListed};
  }
  std::vector<Route<F>>& list(std::uint32_t number) { return lists_[number]; }
  /// Gives the front packet this one route, in place of any that it had.
  void assign(VcId id, const Route<F>& route);
  /// The same for any VC of the packet's class on a link that the caller has chosen.
  void assign_link(VcId id, LinkId link);
  /// Raises the route's room to what the flow control asks of a packet that sets out here.
  void enter_anew(Route<F>& route, const Packet<F>& head) const {
    if (adds_room_) ask_for_room(route, head, std::nullopt, false);
  }
  /// Whether the flow control makes short packets take more slots than they have flits, and how
  /// many more in the buffer of this link.
  bool pads() const { return F::kGeneral && pads_; }
  Count padding(LinkId link, Count flits) const {
    if (!pads() || flits == kernel_.layout().longest || kernel_.is_terminal(link)) return 0;
    if (!kernel_.setup().flow_control->next_in_ring(Channel{link})) return 0;
    return static_cast<Count>(kernel_.layout().longest) - flits;
  }
  /// The head is about to take a VC.
  void release(VcId id) {
    if (is_listed(kernel_.vc(id))) lists_.give_back(kernel_.vc(id).out);
  }

  /// Random bits that are fixed for this packet at this router.
  static std::uint64_t bits_for_hop(const Packet<F>& head) {
    return scramble(head.random_bits + head.hops + 1);
  }
  static bool is_listed(const Vc<F>& vc) { return vc.vc_class == VcClass{kListed}; }
  bool has_lists() const { return lists_.used(); }
  bool has_escape() const { return has_escape_; }
  /// Those of the packet's class of traffic.
  Mask all_vcs(const Packet<F>& head) const { return vcs_of(head, kAnyVc); }

  // These are about a routed head that holds no VC yet.
  RouteList<F> of(VcId id) const;
  bool ejects(const Vc<F>& vc) const {
    return kernel_.is_terminal(is_listed(vc) ? lists_[vc.out].front().link : vc.out);
  }
  /// Of a head with one route.
  Route<F> only_of(const Vc<F>& vc) const {
    Route<F> only{.link = vc.out, .vcs = allowed(vc), .room = room(vc)};
    if constexpr (F::kGeneral) only.extra_room = vc.extended.extra_room;
    return only;
  }
  Mask allowed(const Vc<F>& vc) const {
    if constexpr (F::kGeneral) return vc.extended.allowed;
    return vcs_by_class_[static_cast<std::size_t>(vc.vc_class)];
  }
  Count room(const Vc<F>& vc) const {
    if constexpr (F::kGeneral) return vc.extended.room;
    if (!F::kAnyMode || longest_room_ == 1) return 1;
    return vc.stage == Stage::active ? kernel_.packet(vc.front).flits : vc.remaining;
  }

  /// Under a routing that chooses by least delay, keeps only that route. `credits(link)` gives the
  /// free slots beyond a link.
  template <class Credits>
  void keep_least_delay(std::vector<Route<F>>& routes, const Packet<F>& head,
                        const Credits& credits);
  /// The position of the route that the head takes, of two or more that are open to it.
  template <class Links, class Credits>
  std::size_t select(VcId id, const Links& open, const Credits& credits);
  /// Heads that choose together would all break a tie the same way, so each sees its open routes
  /// from a random one on. Returns whether this head is such a one, given that it has company.
  bool chooses_by_chance(VcId id) const {
    return kernel_.setup().take_turns && !ejects(kernel_.vc(id));
  }
  template <class Item>
  void rotate_by_chance(VcId id, std::span<Item> open) const {
    const std::uint64_t first = scale_below(scramble(bits_for_hop(kernel_.front(id))), open.size());
    std::ranges::rotate(open, open.begin() + static_cast<std::ptrdiff_t>(first));
  }
  /// Called at the start of each instant.
  void hear_reports() {
    if (reports_) reports_->catch_up(kernel_.now());
  }

 private:
  /// As `Vc::vc_class`: `Vc::out` is a list of routes. No routing has this many classes.
  static constexpr std::uint8_t kListed = kAnyVc - 1;
  /// About what a core's own cache can keep of the routers.
  static constexpr std::size_t kCacheBytes = std::size_t{1} << 19U;

  static const Candidate& draw_by_weight(std::span<const Candidate> found, const Packet<F>& head);
  bool has_arrived(const Packet<F>& head, Vertex at) const {
    return Header{at, head.destination, head.state}.arrived() &&
           (head.hops > 0 || !kernel_.graph().hangs_off_switch(at));
  }
  std::span<const Candidate> ask_routing(const Packet<F>& head, Vertex at);
  /// Of an oblivious routing's candidates, only one.
  std::span<const Candidate> drawn(std::span<const Candidate> found, const Packet<F>& head) const {
    if (found.size() == 1 || choice_ != Routing::Choice::oblivious) return found;
    return {&draw_by_weight(found, head), 1};
  }
  /// A head will soon ask for the link, and nothing may have used it for long.
  [[gnu::always_inline]] void fetch_link(LinkId link) const {
    kernel_.prefetch(kernel_.vc_of(link, 0));
    fetch_early(kernel_.vc(kernel_.vc_of(link + 1, 0) - 1));
  }
  void route_to_ejection(VcId id, Vc<F>& vc, const Input<F>& in);
  std::uint32_t list_candidates(VcId id, const Packet<F>& head, std::span<const Candidate> found);
  std::uint32_t list_ejection_ports(VcId id, const Packet<F>& head);
  Route<F> route_of(VcId id, const Packet<F>& head, const Candidate& candidate) const;
  Route<F> route_on(LinkId link, VcId id, const Packet<F>& head, const Candidate& candidate) const;
  void ask_for_room(Route<F>& route, const Packet<F>& head, std::optional<Channel> from,
                    bool same_vcs) const;
  Mask vcs_of(const Packet<F>& head, std::uint8_t vc_class) const {
    if constexpr (F::kVaried) {
      if (!class_vcs_.empty()) return class_vcs_[head.traffic_class][vc_class];
    }
    return kernel_.fabric().class_vcs[vc_class];
  }
  /// Outside a general network: the position of those VCs in `vcs_by_class_`.
  VcClass number_of(const Packet<F>& head, std::uint8_t vc_class) const {
    if constexpr (F::kVaried) {
      if (!class_vcs_.empty()) {
        return static_cast<VcClass>(head.traffic_class * (vc_classes_ + 1) +
                                    std::min<std::uint32_t>(vc_class, vc_classes_));
      }
    }
    return VcClass{vc_class};
  }
  Offer offer_of(LinkId link, LinkId port_zero, std::int64_t credits) const;
  template <class Credits>
  std::int64_t queued_on_path(const Route<F>& route, Node destination, const Credits& credits);
  std::int64_t slots_of(LinkId link) const {
    return std::int64_t{kernel_.buffer_slots(link)} * kernel_.setup().vcs;
  }

  Kernel<F>& kernel_;
  const Routing& routing_;
  Routing::Choice choice_;
  bool has_escape_;
  bool adds_room_;
  /// What the switching mode needs for the longest packet.
  std::int64_t longest_room_;
  bool sees_whole_paths_;
  bool pads_;
  /// Whether prefetching pays.
  bool outgrows_cache_;
  Candidates candidates_;
  Slots<std::vector<Route<F>>> lists_;
  /// By traffic class, and then by the routing's class. Empty if there are no classes.
  std::vector<std::array<Mask, kAnyVc + 1>> class_vcs_;
  std::uint32_t vc_classes_;
  std::array<Mask, kAnyVc + 1> vcs_by_class_;
  std::vector<Offer> offers_;
  std::optional<CongestionReports> reports_;
};

template <class F>
RouteComputation<F>::RouteComputation(Kernel<F>& kernel)
    : kernel_(kernel),
      routing_(*kernel.setup().routing),
      choice_(routing_.choice()),
      has_escape_(routing_.has_escape()),
      adds_room_(kernel.setup().flow_control->adds_room()),
      longest_room_(kernel.setup().mode->room(kernel.layout().longest)),
      sees_whole_paths_(routing_.sees_whole_paths()),
      pads_(kernel.setup().flow_control->protects_rings()),
      outgrows_cache_(Fabric<F>::bytes_needed(kernel.setup(), kernel.layout()) > kCacheBytes),
      vc_classes_(static_cast<std::uint32_t>(routing_.vc_classes())),
      vcs_by_class_(kernel.fabric().class_vcs) {
  const NetworkSetup& setup = kernel.setup();
  for (const TrafficClass& traffic : setup.classes) {
    const auto shifted = [&](VcMask vcs) {
      return static_cast<Mask>(vcs << static_cast<unsigned>(traffic.first_vc));
    };
    auto& masks = class_vcs_.emplace_back();
    masks.fill(shifted(Routing::first_vcs(traffic.vcs)));
    for (int vc_class = 0; vc_class < routing_.vc_classes(); ++vc_class) {
      masks[static_cast<std::size_t>(vc_class)] = shifted(routing_.vcs_of(vc_class, traffic.vcs));
    }
    // The position after the routing's classes stands for any VC, as `kAnyVc` does.
    for (std::uint32_t own = 0; !F::kGeneral && own <= vc_classes_; ++own) {
      vcs_by_class_.at((class_vcs_.size() - 1) * (vc_classes_ + 1) + own) = masks.at(own);
    }
  }
  if (setup.selection->report_interval() == 0) return;
  reports_.emplace(setup, [this](Vertex at, LinkId link) {
    std::int64_t credits = 0;
    for (std::uint32_t index = 0; std::cmp_less(index, kernel_.setup().vcs); ++index) {
      credits += kernel_.vc(kernel_.vc_of(link, index)).credits;
    }
    return offer_of(link, kernel_.graph().channel(at, Port{0}).index, credits);
  });
}

template <class F>
inline std::span<const Candidate> RouteComputation<F>::ask_routing(const Packet<F>& head,
                                                                   Vertex at) {
  candidates_.clear();
  routing_.route({at, head.destination, head.state}, candidates_);
  return candidates_.all();
}

template <class F>
[[gnu::noinline]] const Candidate& RouteComputation<F>::draw_by_weight(
    std::span<const Candidate> found, const Packet<F>& head) {
  std::uint64_t total = 0;
  std::uint64_t bits = 0;
  for (const Candidate& candidate : found) {
    total += candidate.weight;
    bits |= candidate.weight;
  }
  std::uint64_t point = scale_below(bits_for_hop(head), total);
  // Usually every weight is 1.
  if (bits == 1 && total == found.size()) return found[point];
  for (const Candidate& candidate : found) {
    if (point < candidate.weight) return candidate;
    point -= candidate.weight;
  }
  return found.back();
}

template <class F>
inline void RouteComputation<F>::compute(VcId id, Vc<F>& vc, Packet<F>& head, const Input<F>& in) {
  if (has_arrived(head, in.vertex)) {
    route_to_ejection(id, vc, in);
    return;
  }
  std::span<const Candidate> found = ask_routing(head, in.vertex);
  if constexpr (F::kVaried) head.has_choice = found.size() > 1 || has_escape_;
  if (found.size() > 1 || has_escape_) [[unlikely]] {
    found = drawn(found, head);
    if (found.size() > 1 || has_escape_) {
      adopt(id, list_candidates(id, head, found));
      return;
    }
  }
  const Candidate& only = found.front();
  if constexpr (F::kGeneral) {
    vc.vc_class = {};
    assign(id, route_of(id, head, only));
  } else {
    vc.out = in.port_zero + only.port.index;
    vc.vc_class = number_of(head, only.vc_class);
  }
  head.state = only.state;
  if (outgrows_cache_) fetch_link(vc.out);
}

template <class F>
inline Route<F> RouteComputation<F>::only_route(VcId id, const Packet<F>& head) {
  const Input<F>& in = kernel_.input(kernel_.link_of(id));
  if (has_arrived(head, in.vertex)) return {.link = in.extended.ejection, .vcs = all_vcs(head)};
  const std::span<const Candidate> found = ask_routing(head, in.vertex);
  Route<F> route = route_of(id, head, drawn(found, head).front());
  route.is_drawn = found.size() > 1;
  return route;
}

template <class F>
inline void RouteComputation<F>::assign(VcId id, const Route<F>& route) {
  Vc<F>& vc = kernel_.vc(id);
  release(id);
  vc.out = route.link;
  vc.vc_class = VcClass{kAnyVc};
  if constexpr (F::kGeneral) {
    vc.extended.allowed = route.vcs;
    vc.extended.room = route.room;
    vc.extended.extra_room = route.extra_room;
  }
}

template <class F>
void RouteComputation<F>::assign_link(VcId id, LinkId link) {
  assign(id, kernel_.is_terminal(link)
                 ? Route<F>{.link = link, .vcs = all_vcs(kernel_.front(id))}
                 : route_on(link, id, kernel_.front(id), {.vc_class = kAnyVc, .escape = true}));
}

/// With a port for every link, each input has its own.
template <class F>
inline void RouteComputation<F>::route_to_ejection(VcId id, Vc<F>& vc, const Input<F>& in) {
  vc.vc_class = VcClass{kAnyVc};
  if constexpr (F::kVaried) kernel_.front(id).has_choice = kernel_.setup().ports > 1;
  if constexpr (!F::kGeneral) {
    if constexpr (F::kVaried) vc.vc_class = number_of(kernel_.front(id), kAnyVc);
    vc.out = kernel_.layout().channels + in.vertex.index;
  } else if (kernel_.setup().ports > 1) {
    adopt(id, list_ejection_ports(id, kernel_.front(id)));
  } else {
    assign(id, {.link = in.extended.ejection, .vcs = all_vcs(kernel_.front(id))});
  }
}

template <class F>
std::uint32_t RouteComputation<F>::make_list(VcId id, const Packet<F>& head) {
  const Vertex at = kernel_.input(kernel_.link_of(id)).vertex;
  if (has_arrived(head, at)) return list_ejection_ports(id, head);
  return list_candidates(id, head, drawn(ask_routing(head, at), head));
}

template <class F>
[[gnu::noinline]] std::uint32_t RouteComputation<F>::list_candidates(
    VcId id, const Packet<F>& head, std::span<const Candidate> found) {
  const std::uint32_t number = lists_.take();
  std::vector<Route<F>>& routes = lists_[number];
  routes.resize(found.size());
  Route<F>* next = routes.data();
  // A route that was put together elsewhere would be read back whole, which stalls the processor.
  for (const Candidate& candidate : found) new (next++) Route<F>(route_of(id, head, candidate));
  for (std::size_t i = 0; outgrows_cache_ && i < routes.size(); ++i) fetch_link(routes[i].link);
  return number;
}

template <class F>
std::uint32_t RouteComputation<F>::list_ejection_ports(VcId id, const Packet<F>& head) {
  const std::uint32_t number = lists_.take();
  lists_[number].clear();
  const Input<F>& in = kernel_.input(kernel_.link_of(id));
  const LinkId first = kernel_.fabric().first_terminal(in.vertex);
  const std::uint32_t ports = kernel_.fabric().end_terminal(in.vertex) - first;
  std::uint32_t own = 0;
  if constexpr (F::kGeneral) own = in.extended.ejection - first;
  for (std::uint32_t i = 0; i < (kernel_.setup().ports == kAllPorts ? 1 : ports); ++i) {
    lists_[number].push_back({.link = first + (own + i) % ports, .vcs = all_vcs(head)});
  }
  return number;
}

template <class F>
[[gnu::always_inline]] inline Route<F> RouteComputation<F>::route_of(
    VcId id, const Packet<F>& head, const Candidate& candidate) const {
  Port port = candidate.port;
  if constexpr (F::kGeneral) {
    if (!class_vcs_.empty() && head.hops == 0) {
      port = kernel_.setup().classes[head.traffic_class].link.value_or(port);
    }
  }
  return route_on(kernel_.input(kernel_.link_of(id)).port_zero + port.index, id, head, candidate);
}

template <class F>
[[gnu::always_inline]] inline Route<F> RouteComputation<F>::route_on(
    LinkId link, VcId id, const Packet<F>& head, const Candidate& candidate) const {
  Route<F> route{.link = link,
                 .vcs = vcs_of(head, candidate.vc_class),
                 .escape = candidate.escape,
                 .weight = candidate.weight,
                 .state = candidate.state};
  Count own_room = 1;
  if (F::kAnyMode && longest_room_ > 1) {
    own_room = route.room = static_cast<Count>(head.flits == kernel_.layout().longest
                                                   ? longest_room_
                                                   : kernel_.setup().mode->room(head.flits));
  }
  if (has_escape_ && !candidate.escape) route.room = kernel_.buffer_slots(link);
  route.extra_room = route.room > own_room;
  if constexpr (F::kGeneral) {
    if (adds_room_) {
      const bool same_vcs = !kernel_.is_terminal(kernel_.link_of(id)) &&
                            (route.vcs & kernel_.bit(kernel_.index_of(id))) != 0;
      ask_for_room(route, head, kernel_.channel_of(id), same_vcs);
    }
  }
  return route;
}

template <class F>
inline void RouteComputation<F>::ask_for_room(Route<F>& route, const Packet<F>& head,
                                              std::optional<Channel> from, bool same_vcs) const {
  const NetworkSetup& setup = kernel_.setup();
  const std::int64_t own_room = setup.mode->room(head.flits);
  const std::int64_t slots = kernel_.buffer_slots(route.link);
  const std::int64_t asked =
      setup.flow_control->room({kernel_.graph(), from, Channel{route.link}, head.flits, own_room,
                                slots, kernel_.layout().longest, same_vcs});
  route.room = std::max(route.room, std::min(asked, slots));
  route.extra_room = route.room > own_room;
}

template <class F>
[[gnu::always_inline]] inline RouteList<F> RouteComputation<F>::of(VcId id) const {
  const Vc<F>& vc = kernel_.vc(id);
  if (is_listed(vc)) return {.several = lists_[vc.out]};
  return {.only = only_of(vc)};
}

template <class F>
template <class Credits>
inline void RouteComputation<F>::keep_least_delay(std::vector<Route<F>>& routes,
                                                  const Packet<F>& head, const Credits& credits) {
  if (choice_ != Routing::Choice::least_delay || routes.size() == 1) return;
  if (kernel_.is_terminal(routes.front().link)) return;
  const auto delay = [&](const Route<F>& route) {
    if (sees_whole_paths_) return queued_on_path(route, head.destination, credits);
    return (slots_of(route.link) - credits(route.link)) * route.weight;
  };
  std::int64_t least = delay(routes.front()) - routing_.threshold();
  for (std::size_t i = 1; i < routes.size() && least > 0; ++i) {
    const std::int64_t other = delay(routes[i]);
    if (other >= least) continue;
    least = other;
    routes.front() = routes[i];
  }
  routes.resize(1);
}

template <class F>
template <class Credits>
[[gnu::noinline]] std::int64_t RouteComputation<F>::queued_on_path(const Route<F>& route,
                                                                   Node destination,
                                                                   const Credits& credits) {
  std::int64_t total = slots_of(route.link) - credits(route.link);
  Header header{kernel_.input(route.link).vertex, destination, route.state};
  while (!header.arrived()) {
    candidates_.clear();
    routing_.route(header, candidates_);
    const LinkId port_zero = kernel_.graph().channel(header.at, Port{0}).index;
    std::int64_t least = std::numeric_limits<std::int64_t>::max();
    for (const Candidate& hop : candidates_.all()) {
      const LinkId link = port_zero + hop.port.index;
      const std::int64_t queued = slots_of(link) - credits(link);
      if (queued >= least) continue;
      least = queued;
      header = {kernel_.input(link).vertex, destination, hop.state};
    }
    total += least;
  }
  return total;
}

/// Of several ejection ports, a head takes the one with the most free VCs.
template <class F>
template <class Links, class Credits>
inline std::size_t RouteComputation<F>::select(VcId id, const Links& open, const Credits& credits) {
  if (kernel_.is_terminal(open.front())) {
    const auto unused = [&](LinkId port) { return std::popcount(kernel_.output(port).free_vcs); };
    return static_cast<std::size_t>(std::ranges::max_element(open, {}, unused) - open.begin());
  }
  const Input<F>& in = kernel_.input(kernel_.link_of(id));
  const Packet<F>& head = kernel_.front(id);
  if (offers_.size() < open.size()) offers_.resize(open.size());
  const std::span<Offer> offers(offers_.data(), open.size());
  std::ranges::transform(open, offers.begin(),
                         [&](LinkId link) { return offer_of(link, in.port_zero, credits(link)); });
  return kernel_.setup().selection->choose(
      {kernel_.graph(), in.vertex, head.destination, kernel_.now()}, offers, bits_for_hop(head));
}

template <class F>
inline Offer RouteComputation<F>::offer_of(LinkId link, LinkId port_zero,
                                           std::int64_t credits) const {
  return {.port = Port{link - port_zero},
          .credits = credits,
          .queued = slots_of(link) - credits,
          .congestion = reports_ ? reports_->heard(link) : 0};
}

}  // namespace flitsim::engine
