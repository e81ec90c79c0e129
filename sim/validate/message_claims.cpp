// One message on an empty network.

#include <fmt/core.h>

#include <array>
#include <cmath>

#include "sim/validate/catalogue.h"

namespace flitsim {
namespace {

/// `hops` is counted from the topology's definition, not taken from the routing.
struct Journey {
  const char* topology;
  const char* ends;
  double hops;
};

constexpr auto kJourneys = std::to_array<Journey>({
    {"line, nodes: 2", "src: 1, dst: 0", 1},
    {"ring, nodes: 9", "src: 7, dst: 1", 3},
    {"torus, dims: [3, 5, 7]", "src: [0, 0, 0], dst: [2, 2, 4]", 1 + 2 + 3},
    {"hypercube, dimension: 4", "src: 0b0110, dst: 0b1101", 3},
    {"crossbar, nodes: 5", "src: 4, dst: 1", 2},
    {"omega, nodes: 8", "src: 0b010, dst: 0b111", 4},
    {"fat_tree, arity: 2, levels: 3", "src: 0, dst: 7", 6},
    {"mesh, dims: [8, 8]", "src: [0, 7], dst: [4, 2]", 9},
    {"mesh, dims: [8, 8]", "src: [5, 4], dst: [2, 0]", 7},
    {"mesh, dims: [8, 8]", "src: [6, 3], dst: [1, 5]", 7},
    {"mesh, dims: [8, 8]", "src: [2, 1], dst: [7, 6]", 10},
});

constexpr std::array kModes{"store_and_forward", "cut_through", "circuit", "wormhole"};

void add_trials(Claim& claim, const Journey& journey, const std::string& settings,
                Variables symbols = {}, double least_words = 1) {
  symbols["l"] = journey.hops;
  for (const Machine& machine : machines()) {
    if (machine.m < least_words) continue;
    claim.trials.push_back(machine.trial(
        fmt::format(
            "topology: {{type: {}}}, {}, traffic: {{type: messages, list: [{{{}, size: {}}}]}}",
            journey.topology, settings, journey.ends, machine.m),
        symbols));
  }
}

Claim latency(const char* name, const char* formula) {
  return {name, formula, field("latency.mean")};
}

Claim of_mode(const char* name, const char* mode, const char* formula) {
  Claim claim = latency(name, formula);
  for (const Journey& journey : kJourneys) {
    add_trials(claim, journey, fmt::format("switching: {}", mode));
  }
  return claim;
}

Claim in_packets(const char* name, const char* mode, double header, const char* formula) {
  Claim claim = latency(name, formula);
  for (const Journey& journey : kJourneys) {
    for (const double packet : {1, 5, 8}) {
      add_trials(
          claim, journey,
          fmt::format("switching: {}, framing: {{packet: {}, header: {}}}", mode, packet, header),
          {{"P", packet}, {"h", header}}, packet);
    }
  }
  return claim;
}

Claim to_itself() {
  Claim claim = latency("message to its own node", "ts + m*tw");
  for (const char* mode : kModes) {
    add_trials(claim, {"mesh, dims: [4, 4]", "src: 5, dst: 5", 0},
               fmt::format("switching: {}", mode));
  }
  return claim;
}

/// Two links, of which the second has times of its own.
Claim over_unequal_links(const char* name, const char* settings, double least_words,
                         const char* formula) {
  Claim claim = latency(name, formula);
  for (const double tw2 : {0.25, 3.0, 11.0}) {
    const std::string topology =
        fmt::format("mesh, dims: [2, 2], links: {{dim_1: {{th: 9, tw: {}}}}}", tw2);
    add_trials(claim, {topology.c_str(), "src: 0, dst: 3", 2}, settings,
               {{"th2", 9}, {"tw2", tw2}, {"P", 4}}, least_words);
  }
  for (Trial& trial : claim.trials) {
    const double packets = trial.symbols["k"] = std::ceil(trial.symbols["m"] / 4);
    trial.symbols["r"] = trial.symbols["m"] - (4 * (packets - 1));
  }
  return claim;
}

/// Credits take th, so the loop is 2*th, and a flit is one word.
Claim short_buffers() {
  Claim claim =
      latency("wormhole, short buffers", "ts + l*th + m*tw + floor((m-1)/B)*max(0, 2*th - B*tw)");
  for (const Journey& journey : kJourneys) {
    for (const double slots : {1, 2, 3}) {
      add_trials(claim, journey, fmt::format("router: {{buffer: {}}}", slots), {{"B", slots}});
    }
  }
  return claim;
}

Claim longest_path(const char* name, const char* formula, const std::vector<Shape>& shapes) {
  Claim claim{name, formula, field("latency.max")};
  for (const Shape& shape : shapes) {
    // Each message leaves once the one before it has arrived, and its latency is its hops + 1.
    std::string list = "{src: 0, dst: 0}";
    for (int node = 1; node < shape.nodes; ++node) {
      list += fmt::format(", {{src: 0, dst: {}, after: {}}}", node, node - 1);
    }
    claim.trials.push_back(Machine{0, 1, 1, 1}.trial(
        fmt::format("{}, traffic: {{type: messages, list: [{}]}}", shape.setting, list),
        {{"p", shape.nodes}}));
  }
  return claim;
}

}  // namespace

std::vector<Claim> message_claims() {
  constexpr const char* kCutThrough = "ts + l*th + m*tw";
  constexpr const char* kStored = "store_and_forward";
  return {
      of_mode("store-and-forward", kStored, "ts + l*(th + m*tw)"),
      of_mode("cut-through", "cut_through", kCutThrough),
      of_mode("wormhole", "wormhole", kCutThrough),
      of_mode("circuit", "circuit", kCutThrough),
      of_mode("circuit, acknowledged", "{type: circuit, acknowledge: true}", "ts + 3*l*th + m*tw"),
      in_packets("store-and-forward, packets", kStored, 0, "ts + l*th + (m + (l-1)*P)*tw"),
      in_packets("store-and-forward, headers", kStored, 2,
                 "ts + l*th + (m + h*ceil(m/P) + (l-1)*(P+h))*tw"),
      in_packets("wormhole, headers", "wormhole", 2, "ts + l*th + (m + h*ceil(m/P))*tw"),
      short_buffers(),
      to_itself(),
      over_unequal_links("wormhole, unequal links", "switching: wormhole", 1,
                         "ts + th + th2 + m*max(tw, tw2)"),
      over_unequal_links("store-and-forward, unequal links", "switching: store_and_forward", 1,
                         "ts + th + th2 + m*(tw + tw2)"),
      over_unequal_links("store-and-forward, unequal, packets",
                         "switching: store_and_forward, framing: {packet: 4}", 5,
                         "ts + th + th2 + r*tw2 + max(m*tw, P*(tw + tw2) + (k-2)*P*max(tw, tw2))"),
      longest_path("longest path, ring", "ts + floor(p/2)*th + m*tw",
                   {Shape::ring(7), Shape::ring(16)}),
      longest_path("longest path, torus", "ts + 2*floor(sqrt(p)/2)*th + m*tw",
                   {Shape::torus(5), Shape::torus(6)}),
      longest_path("longest path, hypercube", "ts + log2(p)*th + m*tw",
                   {Shape::hypercube(2), Shape::hypercube(5)}),
  };
}

}  // namespace flitsim
