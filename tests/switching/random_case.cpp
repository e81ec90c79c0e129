#include "tests/switching/random_case.h"

#include <algorithm>
#include <array>
#include <initializer_list>
#include <utility>

#include "core/random.h"
#include "switching/routers/single_stage/single_stage.h"
#include "tests/switching/reference/reference.h"

namespace flitsim {
namespace {

/// Reads both the credits and the random bits, so that an error in either shows.
class CreditsThenChance final : public Selection {
 public:
  std::size_t pick(std::span<const Offer> offers, std::uint64_t random) const override {
    const auto best = std::ranges::max_element(offers, {}, [&](const Offer& offer) {
      return std::pair(offer.credits, scramble(random + offer.port.index));
    });
    return static_cast<std::size_t>(best - offers.begin());
  }
};

/// Reads everything that a policy is shown.
class Regional final : public Selection {
 public:
  explicit Regional(std::int64_t interval) : interval_(interval) {}

  std::size_t choose(const Situation& where, std::span<const Offer> offers,
                     std::uint64_t /*random*/) const override {
    const auto salt =
        static_cast<std::uint64_t>(where.now.count + where.at.index + where.destination.index);
    const auto best = std::ranges::min_element(offers, {}, [&](const Offer& offer) {
      return std::pair(offer.congestion, scramble(salt + offer.port.index));
    });
    return static_cast<std::size_t>(best - offers.begin());
  }
  std::int64_t report_interval() const override { return interval_; }
  std::int64_t report(const Graph& /*graph*/, Channel incoming,
                      std::span<const Offer> ports) const override {
    std::int64_t total = incoming.index % 2;
    for (const Offer& port : ports) total += 8 * port.queued + port.congestion;
    return total / (2 * std::ssize(ports) + 1);
  }

 private:
  std::int64_t interval_;
};

class Chance {
 public:
  explicit Chance(std::uint64_t seed) : random_(seed, 0, Purpose::data) {}

  std::uint32_t below(std::uint64_t bound) {
    return static_cast<std::uint32_t>(random_.below(bound));
  }
  bool one_in(std::uint64_t chances) { return below(chances) == 0; }
  std::int64_t among(std::initializer_list<std::int64_t> values) {
    return values.begin()[below(values.size())];
  }

 private:
  Random random_;
};

/// A ring, a line or a tree with some extra links. The nodes may hang off it as off switches.
Graph random_graph(Chance& chance, bool ring, std::uint32_t link_classes, bool shared_media) {
  const std::uint32_t routers = ring ? 5 : 2 + chance.below(chance.one_in(3) ? 14 : 6);
  const bool switched = !ring && chance.one_in(4);
  const std::uint32_t nodes = switched ? 2 + chance.below(8) : routers;
  const std::uint32_t first = switched ? nodes : 0;
  std::vector<ChannelSpec> channels;
  std::uint32_t media = 0;
  const auto join = [&](std::uint32_t a, std::uint32_t b) {
    if (a == b) return;
    Medium medium = kNoMedium;
    if (shared_media && chance.one_in(2))
      medium = Medium{media > 0 && chance.one_in(2) ? 0 : media++};
    const std::uint32_t link_class = chance.below(link_classes);
    channels.push_back({Vertex{a}, Vertex{b}, link_class, medium});
    channels.push_back({Vertex{b}, Vertex{a}, link_class, medium});
  };
  const bool tree = !ring && chance.one_in(3);
  for (std::uint32_t i = 1; i < routers; ++i)
    join(first + i, first + (tree ? chance.below(i) : i - 1));
  if (ring || chance.one_in(2)) join(first, first + routers - 1);
  for (std::uint32_t extra = ring ? 0 : chance.below(2) * chance.below(routers * 2ULL); extra > 0;
       --extra) {
    const std::uint32_t a = chance.below(routers);
    join(first + a, first + chance.below(routers));
  }
  for (std::uint32_t node = 0; node < first; ++node) join(node, first + chance.below(routers));
  return {nodes, switched ? routers : 0, channels};
}

Timing random_timing(Chance& chance, std::uint32_t link_classes) {
  Timing timing{.ts = Tick{chance.among({0, 0, 5})},
                .header_delay = Tick{chance.among({0, 0, 1, 2})}};
  for (std::uint32_t i = 0; i < link_classes; ++i) {
    const Tick th = timing.header_delay + Tick{chance.among({0, 1, 1, 2, 3, 7, 25})};
    timing.links.push_back({.th = th,
                            .tw = Tick{chance.among({1, 1, 1, 2, 3, 5})},
                            .credit_delay = Tick{chance.among({th.count, th.count, 0, 1, 2})}});
  }
  timing.base = timing.links.front();
  return timing;
}

void add_messages(Chance& chance, const CaseKind& kind, Case& made) {
  const std::uint32_t nodes = made.graph->nodes();
  const std::uint32_t count = 2 + chance.below(kind.most_messages);
  const auto span =
      static_cast<std::uint64_t>(chance.among({0, 1, 1, 4}) * count * kind.longest_message / nodes);
  const bool hotspot = chance.one_in(4);
  const bool closed_loop = chance.one_in(4);
  for (std::uint32_t id = 0; id < count; ++id) {
    const std::uint32_t source = chance.below(nodes);
    const std::uint32_t destination = hotspot && chance.one_in(2) ? 0 : chance.below(nodes);
    const std::int64_t longest = chance.one_in(3) ? 4 : kind.longest_message;
    const std::int64_t words = 1 + chance.below(static_cast<std::uint64_t>(longest));
    made.add(source, destination, words, chance.below(span + 1));
    if (closed_loop && id > 0 && chance.one_in(2)) made.lines.back().after = chance.below(id);
  }
}

const Allocator* random_allocator(Chance& chance, Case& made) {
  const auto scheme = static_cast<KnownAllocator::Scheme>(chance.below(4));
  const auto iterations = static_cast<int>(chance.among({1, 1, 2, 4}));
  made.allocators.push_back(std::make_unique<KnownAllocator>(scheme, iterations, chance.one_in(2)));
  return made.allocators.back().get();
}

void add_classes(Chance& chance, Case& made, bool with_priorities) {
  NetworkSetup& setup = made.setup;
  setup.queues = 1 + chance.below(3);
  setup.oldest_first = with_priorities && chance.one_in(3);
  const int needed = made.routing->vc_classes();
  for (std::uint32_t count = 1 + chance.below(3); count > 0; --count) {
    const auto spare = static_cast<std::uint64_t>(setup.vcs - needed);
    const auto first = static_cast<int>(chance.below(spare + 1));
    setup.classes.push_back({static_cast<int>(chance.below(with_priorities ? 2 : 1)), first,
                             chance.one_in(2) ? needed : setup.vcs - first});
  }
  for (Script::Line& line : made.lines) {
    line.message.part = chance.below(setup.queues);
    line.message.traffic_class = chance.below(setup.classes.size());
  }
}

/// Answers most messages, and some of the answers in turn.
void add_answers(Chance& chance, Case& made) {
  made.setup.endpoint_queues = true;
  made.slots = 1 + chance.below(3);
  for (Script::Line& line : made.lines) line.after = -1;
  const std::size_t requests = made.lines.size();
  for (std::size_t asked = 0; asked < std::min(made.lines.size(), 2 * requests); ++asked) {
    if (asked > 0 && chance.one_in(asked < requests ? 4 : 2)) continue;
    const Message request = made.lines[asked].message;
    const Message other = made.lines[chance.below(requests)].message;
    made.add(request.destination.index, other.source.index, other.size.count);
    made.lines.back().after = static_cast<std::int64_t>(request.id);
  }
}

/// Also takes out of the case what a pipelined router lacks.
void add_pipeline(Chance& chance, Case& made) {
  NetworkSetup& setup = made.setup;
  const auto delay = [&] { return Tick{chance.among({0, 1, 1, 2, 7})}; };
  Pipeline stages{.vc_allocator = random_allocator(chance, made),
                  .switch_allocator = random_allocator(chance, made),
                  .route_delay = delay(),
                  .vc_delay = delay(),
                  .switch_delay = delay(),
                  .credit_processing = delay(),
                  .node_credit_processing = delay(),
                  .speculative = chance.one_in(3),
                  .holds_switch = chance.one_in(3),
                  .waits_for_tail_credit = chance.one_in(4),
                  .credit_before_vc = chance.one_in(6),
                  .input_speedup = static_cast<int>(chance.among({1, 1, 2, 3})),
                  .output_speedup = static_cast<int>(chance.among({1, 1, 2})),
                  .output_buffer = chance.among({0, 0, 0, 1, 3})};
  if (stages.speculative) stages.switch_delay = std::max(stages.switch_delay, stages.vc_delay);
  if (chance.one_in(3)) {
    stages.switch_tw = Tick{chance.among({1, 2})};
    setup.timing.base.tw = Tick{chance.among({3, 4})};
    for (LinkTiming& link : setup.timing.links) link.tw = setup.timing.base.tw;
  }
  made.use_pipeline(stages);
  setup.timing.header_delay = Tick{0};
}

void add_multicasts(Chance& chance, const CaseKind& kind, Case& made) {
  const std::uint32_t nodes = made.graph->nodes();
  for (std::uint32_t count = 1 + chance.below(8); count > 0; --count) {
    const std::uint32_t source = chance.below(nodes);
    std::vector<Node> group{Node{(source + 1) % nodes}};
    for (std::uint32_t step = 2; step < nodes; ++step) {
      if (!chance.one_in(3)) group.emplace_back((source + step) % nodes);
    }
    const std::int64_t words = 1 + chance.below(static_cast<std::uint64_t>(kind.longest_message));
    made.add(source, group.front().index, words, chance.below(40));
    made.make_multicast(std::move(group));
  }
}

const SwitchingMode* random_mode(Chance& chance, bool with_circuits) {
  const std::array modes{wormhole(),          wormhole(),    cut_through(),
                         store_and_forward(), awaits_some(), interleaved_cut_through(),
                         circuit(false),      circuit(true)};
  return modes.at(chance.below(modes.size() - (with_circuits ? 0 : 2)));
}

void allow_bursts(Chance& chance, NetworkSetup& setup) {
  LinkTiming& link = setup.timing.base;
  link.th = std::max(link.th, setup.timing.header_delay + Tick{1});
  link.credit_delay = Tick{chance.among({1, 2, 9, link.th.count})};
  setup.timing.links = {link};
  setup.framing.flit = Words{1};
  setup.buffer = chance.among({2, 3, 4, 5, 6, 8, 12, 16});
}

void allow_convoys(Chance& chance, NetworkSetup& setup) {
  if (chance.one_in(2)) setup.timing.header_delay = Tick{0};
  const bool equal_speeds = !chance.one_in(4);
  for (LinkTiming& link : setup.timing.links) {
    link.th = std::max(link.th, setup.timing.header_delay + Tick{1});
    link.credit_delay = std::max(link.credit_delay, Tick{1});
    if (equal_speeds) link.tw = setup.timing.base.tw;
  }
  setup.timing.base = setup.timing.links.front();
  Words packet = setup.framing.flit * chance.among({1, 2, 3, 5, 16});
  if (chance.one_in(3)) packet += Words{1};
  if (packet <= setup.framing.header) setup.framing.header = Words{0};
  setup.framing.packet = packet - setup.framing.header;
  setup.buffer = chance.among({2, 5, 8, 16, 30, 64});
}

/// Leaves the case its mode, and nothing else that needs a general network.
void make_uniform(NetworkSetup& setup) {
  setup.timing.base.th = std::max(setup.timing.base.th, setup.timing.header_delay + Tick{1});
  setup.timing.base.credit_delay = std::max(setup.timing.base.credit_delay, Tick{1});
  setup.timing.links = {setup.timing.base};
}

}  // namespace

ShortestPaths::ShortestPaths(Graph graph, Style style)
    : graph_(std::move(graph)), style_(style), distance_(graph_.vertices()) {
  for (std::uint32_t from = 0; from < graph_.vertices(); ++from) {
    std::vector<std::uint32_t>& distance = distance_[from];
    distance.assign(graph_.vertices(), graph_.vertices());
    distance[from] = 0;
    std::vector<Vertex> reached{Vertex{from}};
    for (std::size_t i = 0; i < reached.size(); ++i) {
      for (std::uint32_t port = 0; port < graph_.degree(reached[i]); ++port) {
        const Vertex next = graph_.neighbor(reached[i], Port{port});
        if (distance[next.index] != graph_.vertices()) continue;
        distance[next.index] = distance[reached[i].index] + 1;
        reached.push_back(next);
      }
    }
  }
}

void ShortestPaths::route(const Header& header, Candidates& out) const {
  const auto to_go = [&](Vertex from) { return distance_[from.index][header.destination.index]; };
  const auto hops = static_cast<int>(header.state);
  for (std::uint32_t port = 0; port < graph_.degree(header.at); ++port) {
    if (!header.arrived() && to_go(graph_.neighbor(header.at, Port{port})) >= to_go(header.at)) {
      continue;
    }
    Candidate candidate{.port = Port{port},
                        .vc_class = static_cast<std::uint8_t>(std::min(hops, style_.classes - 1)),
                        .weight = static_cast<std::uint16_t>(1 + port % 3),
                        .state = header.state + 1};
    if (style_.escape) {
      if (out.size() == 0) out.add({.port = Port{port}, .escape = true, .state = candidate.state});
      candidate.vc_class = static_cast<std::uint8_t>(style_.classes - 1);
    }
    out.add(candidate);
    if (style_.twins) {
      out.add({.port = Port{port},
               .vc_class = static_cast<std::uint8_t>(style_.classes - 1),
               .state = header.state + static_cast<RouteState>(style_.classes)});
    }
    if (style_.single) return;
  }
}

void Case::add(std::uint32_t source, std::uint32_t destination, std::int64_t words,
               std::int64_t at) {
  lines.push_back({{.id = lines.size(),
                    .source = Node{source},
                    .destination = Node{destination},
                    .size = Words{words},
                    .created = Tick{at},
                    .ready = Tick{at} + setup.timing.ts}});
  setup.largest_message = std::max(setup.largest_message, Words{words});
}

void Case::make_multicast(std::vector<Node> group) {
  lines.back().message.group = &groups.emplace_back(std::move(group));
  setup.multicast = true;
}

void Case::use_pipeline(const Pipeline& stages) {
  router = std::make_unique<PipelinedType>(stages);
  setup.router = router.get();
}

Case make_case(Graph graph, ShortestPaths::Style style) {
  Case made;
  made.routing = std::make_unique<ShortestPaths>(graph, style);
  made.graph = std::make_unique<Graph>(std::move(graph));
  made.selection = std::make_unique<CreditsThenChance>();
  made.router = std::make_unique<SingleStageType>();
  const LinkTiming link{Tick{1}, Tick{1}, Tick{1}};
  made.setup = {.graph = made.graph.get(),
                .routing = made.routing.get(),
                .selection = made.selection.get(),
                .mode = wormhole(),
                .flow_control = credit_flow_control(),
                .router = made.router.get(),
                .timing = {.base = link, .links = {link}},
                .vcs = style.classes};
  return made;
}

Graph make_mesh(std::uint32_t columns, std::uint32_t rows) {
  std::vector<ChannelSpec> channels;
  for (std::uint32_t at = 0; at < columns * rows; ++at) {
    if (at % columns + 1 < columns) channels.push_back({Vertex{at}, Vertex{at + 1}});
    if (at % columns > 0) channels.push_back({Vertex{at}, Vertex{at - 1}});
    if (at / columns + 1 < rows) channels.push_back({Vertex{at}, Vertex{at + columns}});
    if (at / columns > 0) channels.push_back({Vertex{at}, Vertex{at - columns}});
  }
  return {columns * rows, 0, channels};
}

Case random_case(std::uint64_t seed, const CaseKind& kind) {
  Chance chance(seed);
  const auto rarely = [&](std::uint64_t chances) { return kind.general && chance.one_in(chances); };
  const std::uint32_t link_classes = rarely(2) ? 3 : 1;
  ShortestPaths::Style style{.choice = static_cast<Routing::Choice>(chance.below(3)),
                             .single = chance.one_in(2),
                             .classes = static_cast<int>(chance.among({1, 1, 2, 3}))};
  if (kind.reports) style = {.single = false, .classes = style.classes};
  if (kind.bursts && !style.single) style.choice = Routing::Choice::oblivious;
  style.escape = !kind.bursts && style.choice == Routing::Choice::adaptive && chance.one_in(2);
  if (kind.convoys && !chance.one_in(4)) style = {.classes = style.classes};
  style.twins = kind.pipelined && seed % 3 == 0;
  // Pipelined cases are reused with direct injection, where nodes choose one after another.
  style.whole_paths =
      style.choice == Routing::Choice::least_delay && !kind.pipelined && seed % 4 < 2;
  style.threshold = seed % 2 == 0 ? 0 : 3;
  // Two hops the same way round a ring, from every node at once, invite a deadlock.
  const bool chase = chance.one_in(6);
  Graph graph = !chase && chance.one_in(4)
                    ? make_mesh(4, 1 + chance.below(4))
                    : random_graph(chance, chase, link_classes, !kind.pipelined && rarely(4));
  Case made = make_case(std::move(graph), style);

  NetworkSetup& setup = made.setup;
  setup.seed = seed;
  setup.timing = random_timing(chance, link_classes);
  setup.vcs += static_cast<int>(chance.among({0, 0, 1, 3}));
  setup.framing.flit = Words{chance.among({1, 1, 2, 3})};
  setup.framing.header = Words{chance.among({0, 0, 1})};
  if (chance.one_in(3)) setup.framing.packet = Words{kind.longest_message / 3 + chance.below(3)};
  if (rarely(4)) setup.timing.switch_latency = Tick{chance.among({1, 4, 30})};
  if (rarely(4)) setup.ports = static_cast<int>(chance.among({kAllPorts, 2, 3}));
  setup.record_paths = rarely(2);
  setup.take_turns = !chance.one_in(8);
  if (kind.general || kind.uniform)
    setup.mode = random_mode(chance, !kind.pipelined && !kind.multicast && !kind.endpoint_queues);
  if (rarely(5) && !setup.mode->holds_path()) setup.flow_control = empty_at_source();
  if (kind.reports) {
    made.selection = std::make_unique<Regional>(chance.among({1, 2, 9}));
    setup.selection = made.selection.get();
  }
  for (std::uint32_t node = 0; chase && node < 5; ++node) {
    made.add(node, (node + 2) % 5, kind.longest_message);
  }
  add_messages(chance, kind, made);
  if (kind.multicast) add_multicasts(chance, kind, made);
  if (kind.endpoint_queues) add_answers(chance, made);
  const bool has_allocator = kind.pipelined || kind.allocated;
  if (has_allocator || rarely(4)) add_classes(chance, made, has_allocator);
  // Without an allocator this changes nothing, but it takes the general instance.
  if (kind.general && !has_allocator && seed % 2 == 1) setup.oldest_first = true;
  if (kind.allocated) setup.allocator = random_allocator(chance, made);
  if (kind.pipelined) add_pipeline(chance, made);

  setup.buffer = chance.among({1, 2, 3, 4, 8, 8, 16, 64});
  if (kind.bursts) allow_bursts(chance, setup);
  if (kind.convoys) allow_convoys(chance, setup);
  if (kind.uniform) make_uniform(setup);
  const std::int64_t longest = setup.longest_packet();
  const std::int64_t needed = std::max(setup.mode->room(longest), setup.mode->awaited(longest));
  if (needed > 1) setup.buffer += needed * chance.among({1, 1, 2}) - 1;
  for (std::uint32_t i = 0; link_classes > 1 && seed % 3 != 1 && i < link_classes; ++i) {
    setup.link_buffers.push_back(std::max<std::int64_t>(needed, 1) + chance.among({0, 1, 3, 20}));
  }
  return made;
}

}  // namespace flitsim
