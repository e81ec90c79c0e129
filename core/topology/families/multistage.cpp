#include "core/topology/families/multistage.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "core/read.h"
#include "core/registry.h"
#include "core/topology/wiring.h"

namespace flitsim {
namespace {

constexpr Option kStageRadix{"radix", Option::Type::integer, "2",
                             "the inputs and outputs of a switch"};
constexpr Option kStages{"stages", Option::Type::integer, Option::kRequired,
                         "the stages of switches; there are radix^stages nodes"};
constexpr Option kN{"n", Option::Type::integer, Option::kRequired, "nodes per outer switch"};
constexpr Option kM{"m", Option::Type::integer, Option::kRequired, "middle switches"};
constexpr Option kR{"r", Option::Type::integer, Option::kRequired, "switches in each outer stage"};
constexpr Option kControl{"control", Option::Type::text, "switch",
                          "what one signal sets: a switch; a stage; or partial, a part of a stage"};
constexpr Option kBypassed{"bypassed_switches", Option::Type::list, Option::kOptional,
                           "2x2 switches that are fixed straight"};

/// Rotates the lowest `bits` bits one place to the left.
std::uint32_t shuffle(std::uint32_t line, std::uint32_t bits) {
  const std::uint32_t mask = (1U << bits) - 1;
  return (line & ~mask) | ((line << 1U) & mask) | ((line & mask) >> (bits - 1));
}

std::uint32_t unshuffle(std::uint32_t line, std::uint32_t bits) {
  const std::uint32_t mask = (1U << bits) - 1;
  return (line & ~mask) | ((line & mask) >> 1U) | ((line & 1U) << (bits - 1));
}

/// Stages that each settle one digit of the destination, the highest first.
std::vector<Multistage::Stage> digit_stages(std::uint32_t nodes, std::uint32_t radix) {
  std::vector<Multistage::Stage> stages;
  for (std::uint32_t divisor = nodes / radix; divisor > 0; divisor /= radix) {
    stages.push_back({nodes / radix, radix, radix, divisor});
  }
  return stages;
}

void read_control(const Options& options, Multistage& network, Topology& topology) {
  using Control = Multistage::Control;
  network.control =
      static_cast<Control>(read_choice(options[kControl], {"switch", "stage", "partial"}));
  if (network.control == Control::per_switch) return;
  if (!network.is_two_by_two()) options[kControl].reject("switch, unless all switches are 2x2");
  if (network.control == Control::partial && network.stages.front().divisor == 0) {
    options[kControl].reject("switch or stage, since partial needs one path between two nodes");
  }
  topology.description +=
      network.control == Control::stage ? " under stage control" : " under partial control";
}

void read_bypassed(const Options& options, Multistage& network, const Topology& topology) {
  if (!options.has(kBypassed)) return;
  const Graph& graph = topology.graph;
  for (const Value& item : read_list(options[kBypassed])) {
    const Vertex at = read_vertex(item, topology);
    if (graph.is_node(at)) {
      item.reject(fmt::format("a switch, from {} to {}", graph.nodes(), graph.vertices() - 1));
    }
    const Multistage::Stage& stage = network.stages[network.stage_of(at)];
    if (stage.inputs != 2 || stage.outputs != 2) item.reject("a switch that is 2x2");
    network.bypassed.push_back(at);
  }
  std::ranges::sort(network.bypassed);
}

std::unique_ptr<Topology> wire_stages(Multistage network, std::string description,
                                      const Options& options) {
  const double nodes = 1.0 * network.stages[0].switches * network.stages[0].inputs;
  double switches = 0;
  double channels = nodes;
  for (const Multistage::Stage& stage : network.stages) {
    switches += stage.switches;
    channels += 1.0 * stage.switches * stage.outputs;
  }
  Wiring wiring(std::move(description), options.place(), nodes, switches, channels);

  const auto count = static_cast<std::uint32_t>(network.stages.size());
  Multistage::Stage before{.switches = wiring.nodes(), .outputs = 1};
  for (std::uint32_t i = 0; i < count; ++i) {
    Multistage::Stage& stage = network.stages[i];
    stage.first_vertex = before.first_vertex + before.switches;
    for (std::uint32_t line = 0; line < before.switches * before.outputs; ++line) {
      wiring.one_way(before.first_vertex + line / before.outputs,
                     stage.first_vertex + network.feed(i, line) / stage.inputs, i);
    }
    before = stage;
  }
  for (std::uint32_t node = 0; node < wiring.nodes(); ++node)
    wiring.one_way(before.first_vertex + node / before.outputs, node);

  std::unique_ptr<Topology> topology = wiring.finish("destination_tag");
  topology->link_classes = level_classes(count);
  read_bypassed(options, network, *topology);
  read_control(options, network, *topology);
  topology->views.emplace_back(std::move(network));
  return topology;
}

std::unique_ptr<Topology> make_omega(Options& options, const Setting& /*setting*/) {
  const std::uint32_t bits = read_address_bits(options[kNodeCount]);
  const auto feed = [bits](std::uint32_t /*stage*/, std::uint32_t line) {
    return shuffle(line, bits);
  };
  return wire_stages({digit_stages(1U << bits, 2), feed, true},
                     fmt::format("{}-node omega network", 1U << bits), options);
}

std::unique_ptr<Topology> make_baseline(Options& options, const Setting& /*setting*/) {
  const std::uint32_t bits = read_address_bits(options[kNodeCount]);
  const auto feed = [bits](std::uint32_t stage, std::uint32_t line) {
    return stage == 0 ? line : unshuffle(line, bits - stage + 1);
  };
  return wire_stages({digit_stages(1U << bits, 2), feed},
                     fmt::format("{}-node baseline network", 1U << bits), options);
}

/// A baseline network and its mirror image, which share the middle stage.
std::unique_ptr<Topology> make_benes(Options& options, const Setting& /*setting*/) {
  const std::uint32_t bits = read_address_bits(options[kNodeCount]);
  std::vector<Multistage::Stage> stages = digit_stages(1U << bits, 2);
  stages.insert(stages.begin(), bits - 1, {.switches = stages[0].switches});
  const auto feed = [bits](std::uint32_t stage, std::uint32_t line) {
    if (stage == 0) return line;
    return stage < bits ? unshuffle(line, bits - stage + 1) : shuffle(line, stage - bits + 2);
  };
  return wire_stages({stages, feed}, fmt::format("{}-node Benes network", 1U << bits), options);
}

std::unique_ptr<Topology> make_butterfly(Options& options, const Setting& /*setting*/) {
  const std::uint32_t radix = read_count(options[kStageRadix], 2);
  const std::uint32_t count = read_count(options[kStages]);
  const double nodes = std::pow(radix, count);
  if (nodes > kMostNodes) {
    throw InputError(options.place(),
                     fmt::format("the butterfly would have {}^{} nodes, but the limit is {}", radix,
                                 count, kMostNodes));
  }
  const std::vector<Multistage::Stage> stages =
      digit_stages(static_cast<std::uint32_t>(nodes), radix);
  // The digit that the stage before has settled changes places with the lowest.
  const auto feed = [stages, radix](std::uint32_t stage, std::uint32_t line) {
    if (stage == 0) return line;
    const std::uint32_t weight = stages[stage - 1].divisor;
    const std::uint32_t difference = line % radix - line / weight % radix;
    return line + difference * weight - difference;
  };
  return wire_stages({stages, feed}, fmt::format("{}-ary {}-stage butterfly", radix, count),
                     options);
}

std::unique_ptr<Topology> make_clos(Options& options, const Setting& /*setting*/) {
  const std::uint32_t n = read_count(options[kN]);
  const std::uint32_t m = read_count(options[kM]);
  const std::uint32_t r = read_count(options[kR]);
  const auto feed = [m, r](std::uint32_t stage, std::uint32_t line) {
    if (stage == 0) return line;
    return stage == 1 ? line % m * r + line / m : line % r * m + line / r;
  };
  return wire_stages({{{r, n, m, 0}, {m, r, r, n}, {r, m, n, 1}}, feed},
                     fmt::format("Clos network (n {}, m {}, r {})", n, m, r), options);
}

}  // namespace

bool Multistage::is_two_by_two() const {
  return std::ranges::all_of(
      stages, [](const Stage& stage) { return stage.inputs == 2 && stage.outputs == 2; });
}

/// A stage that may take either port could only undo what its mirror image does.
bool Multistage::is_held_straight(Vertex at) const {
  return std::ranges::binary_search(bypassed, at) ||
         (control != Control::per_switch && stages[stage_of(at)].divisor == 0);
}

std::map<Vertex, std::string_view> Multistage::states(
    std::span<const std::vector<Vertex>> paths) const {
  std::map<Vertex, std::string_view> result;
  if (!is_two_by_two()) return result;
  for (const std::vector<Vertex>& path : paths) {
    if (path.size() != stages.size() + 2) return {};
    std::uint32_t line = path.front().index;
    for (std::uint32_t stage = 0; stage < stages.size(); ++stage) {
      const std::uint32_t input = feed(stage, line);
      const std::uint32_t next = stage + 1;
      const std::uint32_t straight_on =
          next == stages.size() ? input : stages[next].first_vertex + feed(next, input) / 2;
      const bool straight = path[stage + 2].index == straight_on;
      const std::string_view own = straight ? "straight" : "cross";
      std::string_view& state = result.try_emplace(path[next], own).first->second;
      if (state != own) state = input % 2 == 0 ? "upper broadcast" : "lower broadcast";
      line = straight ? input : input ^ 1U;
    }
  }
  return result;
}

std::uint32_t Multistage::signals() const {
  const auto count = static_cast<std::uint32_t>(stages.size());
  if (control == Control::partial) return count * (count + 1) / 2;
  return control == Control::stage ? count : count * stages.front().switches;
}

/// Under partial control, the stage that settles bit i has i + 1 signals. A switch's number holds
/// the i bits of the source that are yet to be replaced, and its group is the bit length of their
/// complement. Group 0 is then the switches that a carry reaches.
std::vector<Multistage::Signal> Multistage::signals_of(Node source, Node destination) const {
  std::vector<Signal> needed;
  std::uint32_t line = source.index;
  for (std::uint32_t position = 0; position < stages.size(); ++position) {
    const Stage& stage = stages[position];
    const std::uint32_t input = feed(position, line);
    line = stage.divisor == 0 ? input : (input & ~1U) | stage.port_to(destination).index;
    std::uint32_t number = position;
    if (control == Control::partial) {
      const auto bit = static_cast<std::uint32_t>(std::countr_zero(stage.divisor));
      const std::uint32_t rest = input >> (is_omega ? position + 1 : 1);
      number = (bit * (bit + 1) / 2) + std::bit_width(~rest & (stage.divisor - 1));
    }
    needed.push_back({number, line != input});
  }
  return needed;
}

void register_multistage(Registry& registry) {
  registry.add<Topology>({"omega",
                          "stages of 2x2 switches, each after a perfect shuffle",
                          {kNodeCount, kControl, kBypassed}},
                         make_omega);
  registry.add<Topology>({"baseline",
                          "stages of 2x2 switches that halve the network in turn",
                          {kNodeCount, kControl, kBypassed}},
                         make_baseline);
  registry.add<Topology>({"benes",
                          "two baseline networks back to back, which pass any permutation",
                          {kNodeCount, kControl, kBypassed},
                          {"beneš"}},
                         make_benes);
  registry.add<Topology>(
      {"butterfly", "a k-ary n-fly", {kStageRadix, kStages, kControl, kBypassed}, {"fly"}},
      make_butterfly);
  registry.add<Topology>({"clos",
                          "three stages: r switches of n x m, m of r x r, r of m x n",
                          {kN, kM, kR, kControl, kBypassed}},
                         make_clos);
}

}  // namespace flitsim
