#include "routing/adapters/switch_limits.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/topology/families/multistage.h"
#include "core/topology/families/one_hop.h"
#include "routing/adapters/hop_filter.h"
#include "routing/adapters/surviving_paths.h"

namespace flitsim {
namespace {

class HeldStraight final : public HopFilter {
 public:
  HeldStraight(std::unique_ptr<Routing> routing, const Multistage& network)
      : HopFilter(std::move(routing)), network_(network) {}

  void route(const Header& header, Candidates& out) const override {
    const std::size_t first = out.size();
    inner().route({header.at, header.destination, header.state & ~kLowerInput}, out);
    const bool is_held =
        header.at.index >= network_.stages[0].first_vertex && network_.is_held_straight(header.at);
    const Port straight_on{(header.state & kLowerInput) == 0 ? 0U : 1U};
    std::size_t kept = first;
    for (Candidate hop : out.all().subspan(first)) {
      if (is_held && hop.port != straight_on) continue;
      if (enters_held_switch_below(header.at, hop.port)) hop.state |= kLowerInput;
      out.all()[kept++] = hop;
    }
    if (kept == first && is_held) {
      throw InputError(fmt::format(
          "the route needs switch {} to cross, but {} holds it straight", header.at.index,
          std::ranges::binary_search(network_.bypassed, header.at) ? "topology.bypassed_switches"
                                                                   : "topology.control"));
    }
    out.keep_first(kept);
  }

 private:
  /// In the state of a packet at a held switch: whether it came in by input 1.
  static constexpr RouteState kLowerInput = kDetour >> 1U;

  bool enters_held_switch_below(Vertex at, Port port) const {
    std::uint32_t next = 0;
    std::uint32_t line = at.index;
    if (at.index >= network_.stages[0].first_vertex) {
      next = network_.stage_of(at) + 1;
      const Multistage::Stage& stage = network_.stages[next - 1];
      line = ((at.index - stage.first_vertex) * stage.outputs) + port.index;
    }
    if (next == network_.stages.size()) return false;
    const Multistage::Stage& stage = network_.stages[next];
    const std::uint32_t input = network_.feed(next, line);
    return input % stage.inputs == 1 &&
           network_.is_held_straight(Vertex{stage.first_vertex + (input / stage.inputs)});
  }

  const Multistage& network_;
};

class AcrossCrossbar final : public HopFilter {
 public:
  AcrossCrossbar(std::unique_ptr<Routing> routing, CrossbarSides sides)
      : HopFilter(std::move(routing)), sides_(sides) {}

  void route(const Header& header, Candidates& out) const override {
    const std::uint32_t nodes = sides_.inputs + sides_.outputs;
    if (header.at.index < nodes && !sides_.joins(header.at, header.destination)) {
      throw InputError(fmt::format(
          "both are on one side of the crossbar, which joins its inputs (nodes 0 to {}) only to "
          "its outputs (nodes {} to {})",
          sides_.inputs - 1, sides_.inputs, nodes - 1));
    }
    inner().route(header, out);
  }

 private:
  CrossbarSides sides_;
};

}  // namespace

bool has_limited_switches(const Topology& topology) {
  const auto* network = topology.view<Multistage>();
  if (network == nullptr) return topology.view<CrossbarSides>() != nullptr;
  return !network->bypassed.empty() ||
         network->is_held_straight(Vertex{network->stages[0].first_vertex});
}

std::unique_ptr<Routing> keep_to_switch_limits(std::unique_ptr<Routing> routing,
                                               const Topology& topology) {
  if (!has_limited_switches(topology)) return routing;
  if (const auto* sides = topology.view<CrossbarSides>()) {
    return std::make_unique<AcrossCrossbar>(std::move(routing), *sides);
  }
  const Multistage& network = *topology.view<Multistage>();
  routing = std::make_unique<HeldStraight>(std::move(routing), network);
  // Where a pair has several paths, a packet must not take one that a held switch will bar.
  if (network.stages[0].divisor != 0) return routing;
  return std::make_unique<SurvivingPaths>(std::move(routing), topology);
}

}  // namespace flitsim
