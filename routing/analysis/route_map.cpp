#include "routing/analysis/route_map.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/topology/reach.h"

namespace flitsim {
namespace {

constexpr std::size_t kFirstTable = 64;

template <class Item>
void make_room(std::vector<Item>& items, std::size_t count) {
  if (count > items.size()) [[unlikely]]
    items.resize(count + (count / 2));
}

/// The links of the first path, as far as it leads.
double first_path_length(const Graph& graph, const Routing& routing, Node source,
                         Node destination) {
  Candidates candidates;
  std::uint32_t links = 0;
  try {
    Header header{source, destination, routing.start(source, destination, 0)};
    for (; !header.arrived() && links < graph.vertices(); ++links) {
      candidates.clear();
      routing.route(header, candidates);
      if (candidates.size() == 0) break;
      const Candidate& hop = candidates.all().front();
      if (hop.port.index >= graph.degree(header.at)) break;
      header = {graph.neighbor(header.at, hop.port), destination, hop.state};
    }
  } catch (const InputError&) {
    return links + 1;
  }
  return links;
}

}  // namespace

RouteMap::RouteMap(const Topology& topology, const Routing& routing)
    : topology_(topology),
      routing_(routing),
      low_stops_(topology.graph.vertices() * kLowStates, kUnknown),
      slots_(kFirstTable) {}

void RouteMap::reset(Node destination) {
  const auto set = [this](Vertex at, StopId id) {
    std::fill_n(&low_stops_[at.index * kLowStates], kLowStates, id);
  };
  if (2 * size_ > topology_.graph.vertices()) {
    std::ranges::fill(low_stops_, kUnknown);
  } else {
    for (const Stop& stop : stops()) set(stop.at, kUnknown);
  }
  set(std::exchange(destination_, destination), kUnknown);
  set(destination, kArrived);
  for (const std::uint32_t slot : used_slots_) slots_[slot].stop = kUnknown;
  used_slots_.clear();
  size_ = hop_count_ = 0;
  backwards_.clear();
  marks_.clear();
  faults_.clear();
}

inline RouteMap::StopId RouteMap::add_stop(Vertex at, RouteState state) {
  Stop& stop = stops_[size_];
  stop.state = state;
  stop.injected = 0;
  stop.at = at;
  stop.fault = kNoFault;
  return static_cast<StopId>(size_++);
}

inline std::uint32_t RouteMap::slot_of(Vertex at, RouteState state) const {
  // Fibonacci hashing. A product's low bits are poor, so the state's high half is folded in first.
  constexpr std::uint64_t kGolden = 0x9E3779B97F4A7C15;
  const std::uint64_t mixed = state * kGolden;
  const std::size_t mask = slots_.size() - 1;
  for (std::size_t hash = ((mixed ^ (mixed >> 32U)) + at.index) * kGolden >> 32U;; ++hash) {
    const Slot& slot = slots_[hash & mask];
    if (slot.stop == kUnknown || (slot.state == state && slot.at == at))
      return static_cast<std::uint32_t>(hash & mask);
  }
}

[[gnu::noinline]] void RouteMap::grow_table() {
  const std::vector<Slot> old = std::exchange(slots_, std::vector<Slot>(2 * slots_.size()));
  for (std::uint32_t& used : used_slots_) {
    const Slot& slot = old[used];
    used = slot_of(slot.at, slot.state);
    slots_[used] = slot;
  }
}

[[gnu::noinline]] RouteMap::StopId RouteMap::hashed_stop(Vertex at, RouteState state) {
  const std::uint32_t slot = slot_of(at, state);
  if (slots_[slot].stop != kUnknown) return slots_[slot].stop;
  const StopId id = add_stop(at, state);
  slots_[slot] = {state, at, id};
  used_slots_.push_back(slot);
  if (4 * used_slots_.size() > slots_.size()) grow_table();
  return id;
}

inline RouteMap::StopId RouteMap::stop_at(Vertex at, RouteState state) {
  if (state >= kLowStates) [[unlikely]]
    return Header{at, destination_, state}.arrived() ? kArrived : hashed_stop(at, state);
  StopId& id = low_stops_[(at.index * kLowStates) + state];
  if (id == kUnknown) id = add_stop(at, state);
  return id;
}

inline RouteMap::StopId RouteMap::first_stop(Node source, std::uint64_t which) {
  const RouteState state = routing_.start(source, destination_, which);
  const StopId id = stop_at(source, state);
  // A packet that starts at its destination has not arrived.
  return id == kArrived ? hashed_stop(source, state) : id;
}

RouteMap::StopId RouteMap::enter(Node source, std::uint64_t which) {
  if (stays_home(source)) return kArrived;
  make_room(stops_, size_ + 1);
  const StopId id = first_stop(source, which);
  if (id == backwards_.size()) {
    add_hops(id);
    put_in_order();
  }
  return id;
}

void RouteMap::enter_all(const Demand& demand) {
  survey(demand);
  put_in_order();
}

RouteMap::Entered RouteMap::survey(const Demand& demand, std::span<const double> scale) {
  senders_.clear();
  demand.senders_to(destination_, [this](Node source, double amount) {
    // Filled in place, because copying a record that was just written stalls the processor.
    Sender& sender = senders_.emplace_back();
    sender.source = source;
    sender.amount = amount;
  });
  if (!scale.empty()) {
    for (Sender& sender : senders_) sender.amount *= scale[sender.source.index];
  }
  Entered entered{.senders = senders_.size()};
  const auto first = static_cast<StopId>(size_);
  make_room(stops_, size_ + senders_.size());
  for (const auto& [source, amount] : senders_) {
    if (stays_home(source)) [[unlikely]] {
      entered.unrouted += amount;
    } else if (const std::uint64_t count = routing_.starts(source, destination_); count == 1) {
      stops_[first_stop(source, 0)].injected += amount;
    } else {
      make_room(stops_, size_ + count + senders_.size());
      for (std::uint64_t which = 0; which < count; ++which)
        stops_[first_stop(source, which)].injected += amount / static_cast<double>(count);
    }
  }
  add_hops(first);
  return entered;
}

/// Breadth first. The calls of the routing then need not wait for each other, and the loop that
/// follows their answers makes no calls.
void RouteMap::add_hops(StopId first) {
  while (first < size_) {
    const auto end = static_cast<StopId>(size_);
    const std::size_t answers = ask_routing(first, end);
    make_room(stops_, size_ + answers);
    make_room(hops_, hop_count_ + answers);
    follow_answers(std::exchange(first, end), end);
  }
}

[[gnu::noinline]] std::size_t RouteMap::ask_routing(StopId first, StopId end) {
  const Routing& routing = routing_;
  // There is always room for one answer at each stop that is left.
  make_room(answers_, end - first);
  Candidate* answer = answers_.data();
  Header header{{}, destination_};
  for (Stop& stop : std::span(stops_).subspan(first, end - first)) {
    const auto id = [&] { return static_cast<StopId>(&stop - stops_.data()); };
    header.at = stop.at;
    header.state = stop.state;
    candidates_.clear();
    try {
      routing.route(header, candidates_);
    } catch (const InputError& error) {
      add_fault(id(), error.what());
      candidates_.clear();
    }
    stop.hop_count = static_cast<std::uint32_t>(candidates_.size());
    if (candidates_.size() == 0) {
      add_dead_end(id());
    } else if (candidates_.size() > 1) {
      const auto used = static_cast<std::size_t>(answer - answers_.data());
      make_room(answers_, used + candidates_.size() + (end - first));
      answer = answers_.data() + used;
    }
    for (const Candidate& candidate : candidates_.all()) {
      *answer++ = {candidate.port, candidate.vc_class, candidate.escape, candidate.weight,
                   candidate.state};
    }
  }
  return static_cast<std::size_t>(answer - answers_.data());
}

[[gnu::noinline]] void RouteMap::follow_answers(StopId first, StopId end) {
  const Graph& graph = topology_.graph;
  const bool has_failures = graph.has_failures();
  const Candidate* answer = answers_.data();
  Hop* const hops = hops_.data();
  std::size_t count = hop_count_;
  for (Stop& stop : std::span(stops_).subspan(first, end - first)) {
    const std::uint32_t first_channel = graph.channel(stop.at, Port{0}).index;
    const std::uint32_t ports = graph.degree(stop.at);
    stop.first_hop = static_cast<std::uint32_t>(count);
    for (const Candidate* const last = answer + stop.hop_count; answer != last; ++answer) {
      const Channel channel{first_channel + answer->port.index};
      if (answer->port.index >= ports || (has_failures && graph.failed(channel))) [[unlikely]] {
        reject(static_cast<StopId>(&stop - stops_.data()), answer->port);
        --stop.hop_count;
        continue;
      }
      const StopId to = stop_at(graph.target(channel), answer->state);
      hops[count++] = {channel, answer->vc_class, answer->escape, answer->weight, to};
    }
  }
  hop_count_ = count;
}

/// Depth first. Boost's search would need the graph in its own form, and take longer.
[[gnu::flatten, gnu::noinline]] void RouteMap::put_in_order() {
  const auto first = static_cast<StopId>(backwards_.size());
  const auto count = static_cast<StopId>(size_);
  backwards_.resize(count);
  marks_.resize(count + 1);
  Mark* const marks = marks_.data();
  marks[entry_of(kArrived)] = Mark::finished;
  const Stop* const stops = stops_.data();
  const Hop* const hops = hops_.data();
  StopId* finished = backwards_.data() + first;
  for (StopId root = first; root < count; ++root) {
    if (marks[entry_of(root)] != Mark::unseen) continue;
    StopId id = root;
    std::uint32_t hop = stops[id].first_hop;
    while (true) {
      const std::uint32_t end = stops[id].first_hop + stops[id].hop_count;
      while (hop < end && marks[entry_of(hops[hop].to)] == Mark::finished) ++hop;
      if (hop == end) {
        marks[entry_of(id)] = Mark::finished;
        *finished++ = id;
        if (id == root) break;
        id = path_.back().stop;
        hop = path_.back().hop;
        path_.pop_back();
        continue;
      }
      marks[entry_of(id)] = Mark::open;
      const StopId to = hops[hop++].to;
      if (marks[entry_of(to)] == Mark::open) {
        add_loop(id, to);
        continue;
      }
      path_.push_back({id, hop});
      id = to;
      hop = stops[id].first_hop;
    }
  }
  if (all_arrive()) return;
  for (const StopId id : backwards().subspan(first)) {
    for (const Hop& hop : this->hops(id)) {
      if (arrives(id) && !arrives(hop.to)) stops_[id].fault = stops_[hop.to].fault;
    }
  }
}

[[gnu::noinline]] void RouteMap::add_dead_end(StopId id) {
  if (!arrives(id)) return;
  add_fault(id, fmt::format("the routing offers no hop at {}", describe(stops_[id].at, topology_)));
}

[[gnu::noinline]] void RouteMap::reject(StopId id, Port port) {
  const Graph& graph = topology_.graph;
  const Vertex at = stops_[id].at;
  add_fault(id, port.index < graph.degree(at)
                    ? explain_failed_link(topology_, graph.channel(at, port))
                    : fmt::format("the routing names port {} at {}, which has {} ports", port.index,
                                  describe(at, topology_), graph.degree(at)));
}

[[gnu::noinline]] void RouteMap::add_fault(StopId id, std::string reason) {
  stops_[id].fault = static_cast<std::uint32_t>(faults_.size());
  faults_.push_back(std::move(reason));
}

[[gnu::noinline]] void RouteMap::add_loop(StopId id, StopId again) {
  constexpr std::ptrdiff_t kShown = 12;
  if (!arrives(id)) return;
  path_.push_back({id, 0});
  std::string text = "the route loops: ";
  const auto first = std::ranges::find(path_, again, &Visit::stop);
  for (auto visit = first; visit != path_.end() && visit - first < kShown; ++visit) {
    text += describe(stops_[visit->stop].at, topology_) + " -> ";
  }
  if (path_.end() - first > kShown) text += "... -> ";
  path_.pop_back();
  add_fault(id, text + describe(stops_[again].at, topology_));
}

std::string explain_failed_link(const Topology& topology, Channel channel) {
  return fmt::format(
      "the route takes the failed link from {} to {}{}",
      describe(topology.graph.source(channel), topology),
      describe(topology.graph.target(channel), topology),
      nodes_may_relay(topology)
          ? "; routing 'fault_tolerant', with this one as its 'base', goes round failures"
          : "");
}

double estimate_stops(const Topology& topology, const Routing& routing, const Demand& demand) {
  constexpr int kSamples = 4;
  const Graph& graph = topology.graph;
  Random random(0, 0, Purpose::route);
  const Living living(topology);
  double stops = 0;
  for (int sample = 0; sample < kSamples; ++sample) {
    const Node destination = living.at(random.below(living.count()));
    std::uint64_t senders = 0;
    Node sampled = destination;
    demand.senders_to(destination, [&](Node source, double /*amount*/) {
      if (random.below(++senders) == 0 || sampled == destination) sampled = source;
    });
    stops += 1;
    if (sampled == destination) continue;
    const double walked =
        static_cast<double>(senders) * first_path_length(graph, routing, sampled, destination);
    stops += static_cast<double>(routing.starts(sampled, destination)) *
             (static_cast<double>(senders) + std::min<double>(walked, graph.vertices()));
  }
  return stops / kSamples * living.count();
}

}  // namespace flitsim
