#include "tests/switching/random_case.h"

#include <algorithm>
#include <initializer_list>
#include <utility>

#include "core/random.h"

namespace flitsim {
namespace {

/// Reads both the credits and the dice, so that an error in either shows.
class CreditsThenDice final : public Selection {
 public:
  std::size_t pick(std::span<const Offer> offers, std::uint64_t random) const override {
    const auto best = std::ranges::max_element(offers, {}, [&](const Offer& offer) {
      return std::pair(offer.credits, scramble(random + offer.port.index));
    });
    return static_cast<std::size_t>(best - offers.begin());
  }
};

class Dice {
 public:
  explicit Dice(std::uint64_t seed) : random_(seed, 0, Purpose::data) {}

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
Graph random_graph(Dice& dice, bool ring, std::uint32_t link_classes, bool shared_media) {
  const std::uint32_t routers = ring ? 5 : 2 + dice.below(dice.one_in(3) ? 14 : 6);
  const bool switched = !ring && dice.one_in(4);
  const std::uint32_t nodes = switched ? 2 + dice.below(8) : routers;
  const std::uint32_t first = switched ? nodes : 0;
  std::vector<ChannelSpec> channels;
  std::uint32_t media = 0;
  const auto join = [&](std::uint32_t a, std::uint32_t b) {
    if (a == b) return;
    Medium medium = kNoMedium;
    if (shared_media && dice.one_in(2)) medium = Medium{media > 0 && dice.one_in(2) ? 0 : media++};
    const std::uint32_t link_class = dice.below(link_classes);
    channels.push_back({Vertex{a}, Vertex{b}, link_class, medium});
    channels.push_back({Vertex{b}, Vertex{a}, link_class, medium});
  };
  const bool tree = !ring && dice.one_in(3);
  for (std::uint32_t i = 1; i < routers; ++i)
    join(first + i, first + (tree ? dice.below(i) : i - 1));
  if (ring || dice.one_in(2)) join(first, first + routers - 1);
  for (std::uint32_t extra = ring ? 0 : dice.below(2) * dice.below(routers * 2ULL); extra > 0;
       --extra) {
    const std::uint32_t a = dice.below(routers);
    join(first + a, first + dice.below(routers));
  }
  for (std::uint32_t node = 0; node < first; ++node) join(node, first + dice.below(routers));
  return {nodes, switched ? routers : 0, channels};
}

Timing random_timing(Dice& dice, std::uint32_t link_classes) {
  Timing timing{.ts = Tick{dice.among({0, 0, 5})}, .header_delay = Tick{dice.among({0, 0, 1, 2})}};
  for (std::uint32_t i = 0; i < link_classes; ++i) {
    const Tick th = timing.header_delay + Tick{dice.among({0, 1, 1, 2, 3, 7, 25})};
    timing.links.push_back({.th = th,
                            .tw = Tick{dice.among({1, 1, 1, 2, 3, 5})},
                            .credit_delay = Tick{dice.among({th.count, th.count, 0, 1, 2})}});
  }
  timing.base = timing.links.front();
  return timing;
}

void add_messages(Dice& dice, const CaseKind& kind, Case& made) {
  const std::uint32_t nodes = made.graph->nodes();
  const std::uint32_t count = 2 + dice.below(kind.most_messages);
  const auto span =
      static_cast<std::uint64_t>(dice.among({0, 1, 1, 4}) * count * kind.longest_message / nodes);
  const bool hotspot = dice.one_in(4);
  const bool closed_loop = dice.one_in(4);
  for (std::uint32_t id = 0; id < count; ++id) {
    const std::uint32_t source = dice.below(nodes);
    const std::uint32_t destination = hotspot && dice.one_in(2) ? 0 : dice.below(nodes);
    const std::int64_t longest = dice.one_in(3) ? 4 : kind.longest_message;
    const std::int64_t words = 1 + dice.below(static_cast<std::uint64_t>(longest));
    made.add(source, destination, words, dice.below(span + 1));
    if (closed_loop && id > 0 && dice.one_in(2)) made.lines.back().after = dice.below(id);
  }
}

Allocator random_allocator(Dice& dice) {
  return {.scheme = static_cast<Allocator::Scheme>(dice.below(4)),
          .iterations = static_cast<int>(dice.among({1, 1, 2, 4})),
          .skips_idle = dice.one_in(2)};
}

/// Also takes out of the case what a pipelined router lacks.
void add_pipeline(Dice& dice, Case& made) {
  NetworkSetup& setup = made.setup;
  const auto delay = [&] { return Tick{dice.among({0, 1, 1, 2, 7})}; };
  Pipeline stages{.vc_allocator = random_allocator(dice),
                  .switch_allocator = random_allocator(dice),
                  .oldest_first = dice.one_in(3),
                  .route_delay = delay(),
                  .vc_delay = delay(),
                  .switch_delay = delay(),
                  .credit_processing = delay(),
                  .node_credit_processing = delay(),
                  .speculative = dice.one_in(3),
                  .holds_switch = dice.one_in(3),
                  .waits_for_tail_credit = dice.one_in(4),
                  .input_speedup = static_cast<int>(dice.among({1, 1, 2, 3})),
                  .output_speedup = static_cast<int>(dice.among({1, 1, 2})),
                  .queues = 1 + dice.below(3)};
  if (stages.speculative) stages.switch_delay = std::max(stages.switch_delay, stages.vc_delay);
  if (dice.one_in(3)) {
    stages.switch_tw = Tick{dice.among({1, 2})};
    setup.timing.base.tw = Tick{dice.among({3, 4})};
    for (LinkTiming& link : setup.timing.links) link.tw = setup.timing.base.tw;
  }
  const int needed = made.routing->vc_classes();
  for (std::uint32_t count = 1 + dice.below(3); count > 0; --count) {
    const auto spare = static_cast<std::uint64_t>(setup.vcs - needed);
    const auto first = static_cast<int>(dice.below(spare + 1));
    stages.classes.push_back(
        {static_cast<int>(dice.below(2)), first, dice.one_in(2) ? needed : setup.vcs - first});
  }
  for (Script::Line& line : made.lines) {
    line.message.part = dice.below(stages.queues);
    line.message.traffic_class = dice.below(stages.classes.size());
  }
  setup.pipeline = stages;
  setup.mode = {};
  setup.ports = 1;
  setup.timing.header_delay = Tick{0};
}

void allow_bursts(Dice& dice, NetworkSetup& setup) {
  LinkTiming& link = setup.timing.base;
  link.th = std::max(link.th, setup.timing.header_delay + Tick{1});
  link.credit_delay = Tick{dice.among({1, 2, 9, link.th.count})};
  setup.timing.links = {link};
  setup.framing.flit = Words{1};
  setup.buffer = dice.among({2, 3, 4, 5, 6, 8, 12, 16});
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

Case make_case(Graph graph, ShortestPaths::Style style) {
  Case made;
  made.routing = std::make_unique<ShortestPaths>(graph, style);
  made.graph = std::make_unique<Graph>(std::move(graph));
  made.selection = std::make_unique<CreditsThenDice>();
  const LinkTiming link{Tick{1}, Tick{1}, Tick{1}};
  made.setup = {.graph = made.graph.get(),
                .routing = made.routing.get(),
                .selection = made.selection.get(),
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
  Dice dice(seed);
  const auto rarely = [&](std::uint64_t chances) {
    return kind.rare_options && dice.one_in(chances);
  };
  const std::uint32_t link_classes = rarely(2) ? 3 : 1;
  ShortestPaths::Style style{.choice = static_cast<Routing::Choice>(dice.below(3)),
                             .single = dice.one_in(2),
                             .classes = static_cast<int>(dice.among({1, 1, 2, 3}))};
  if (kind.bursts && !style.single) style.choice = Routing::Choice::oblivious;
  style.escape = !kind.bursts && style.choice == Routing::Choice::adaptive && dice.one_in(2);
  style.twins = kind.pipelined && seed % 3 == 0;
  style.threshold = seed % 2 == 0 ? 0 : 3;
  // Two hops the same way round a ring, from every node at once, invite a deadlock.
  const bool chase = dice.one_in(6);
  Graph graph = !chase && dice.one_in(4)
                    ? make_mesh(4, 1 + dice.below(4))
                    : random_graph(dice, chase, link_classes, !kind.pipelined && rarely(4));
  Case made = make_case(std::move(graph), style);

  NetworkSetup& setup = made.setup;
  setup.seed = seed;
  setup.timing = random_timing(dice, link_classes);
  setup.vcs += static_cast<int>(dice.among({0, 0, 1, 3}));
  setup.framing.flit = Words{dice.among({1, 1, 2, 3})};
  setup.framing.header = Words{dice.among({0, 0, 1})};
  if (dice.one_in(3)) setup.framing.packet = Words{kind.longest_message / 3 + dice.below(3)};
  if (rarely(4)) setup.timing.switch_latency = Tick{dice.among({1, 4, 30})};
  if (rarely(4)) setup.ports = static_cast<int>(dice.among({kAllPorts, 2, 3}));
  setup.record_paths = rarely(2);
  if (kind.rare_options) {
    const std::uint32_t mode = dice.below(6);
    setup.mode = {.whole_packets = mode == 0 || mode == 1,
                  .stores = mode == 1,
                  .holds_path = mode == 2 || mode == 3,
                  .acknowledges = mode == 3};
  }
  for (std::uint32_t node = 0; chase && node < 5; ++node) {
    made.add(node, (node + 2) % 5, kind.longest_message);
  }
  add_messages(dice, kind, made);
  if (kind.pipelined) add_pipeline(dice, made);

  setup.buffer = dice.among({1, 2, 3, 4, 8, 8, 16, 64});
  if (kind.bursts) allow_bursts(dice, setup);
  if (setup.mode.whole_packets) {
    const Words largest = setup.framing.first_packet(setup.largest_message);
    setup.buffer += setup.framing.flits(largest) * dice.among({1, 1, 2}) - 1;
  }
  return made;
}

}  // namespace flitsim
