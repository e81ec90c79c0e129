#include "core/registry.h"
#include "core/topology/families/multistage.h"
#include "routing/algorithms/require_view.h"
#include "routing/algorithms/spread.h"

namespace flitsim {
namespace {

/// Each stage reads its port from one digit of the destination.
class DestinationTag final : public Routing {
 public:
  DestinationTag(const Multistage& network, Spread spread) : network_(network), spread_(spread) {}

  void route(const Header& header, Candidates& out) const override {
    if (header.at.index < network_.stages[0].first_vertex) {
      out.add(Port{0});
      return;
    }
    const std::uint32_t position = network_.stage_of(header.at);
    const Multistage::Stage& stage = network_.stages[position];
    if (stage.divisor == 0) {
      spread_.offer(Port{0}, stage.outputs, header.destination.index >> position, out);
    } else {
      out.add(stage.port_to(header.destination));
    }
  }

  Choice choice() const override { return spread_.choice(); }

 private:
  const Multistage& network_;
  Spread spread_;
};

/// The tag is the source XOR the destination. A 1 sets its stage's switch to cross, and a 0 to
/// straight. The state holds the tag, and below it the input by which the packet came in.
class XorTag final : public Routing {
 public:
  explicit XorTag(const Multistage& network) : network_(network) {}

  void route(const Header& header, Candidates& out) const override {
    const RouteState tag = header.state >> 1U;
    Port port;
    std::uint32_t line = header.at.index;
    std::uint32_t next_stage = 0;
    if (header.at.index >= network_.stages[0].first_vertex) {
      const std::uint32_t position = network_.stage_of(header.at);
      const Multistage::Stage& stage = network_.stages[position];
      port = Port{(header.state ^ (tag / stage.divisor)) & 1U};
      line = 2 * (header.at.index - stage.first_vertex) + port.index;
      next_stage = position + 1;
    }
    const std::uint32_t input =
        next_stage < network_.stages.size() ? network_.feed(next_stage, line) % 2 : 0;
    out.add({.port = port, .state = tag << 1U | input});
  }

  RouteState start(Node source, Node destination, std::uint64_t /*which*/) const override {
    return RouteState{source.index ^ destination.index} << 1U;
  }
  bool deterministic() const override { return true; }

 private:
  const Multistage& network_;
};

std::unique_ptr<Routing> make_destination_tag(Options& options, const Routing::Context& context) {
  return std::make_unique<DestinationTag>(
      require_view<Multistage>(context, "destination_tag",
                               "an omega, butterfly, baseline, Benes or Clos network",
                               options.place()),
      Spread(options[kSpread]));
}

std::unique_ptr<Routing> make_xor_tag(Options& options, const Routing::Context& context) {
  const auto* network = context.topology.view<Multistage>();
  if (network == nullptr || !network->is_omega)
    refuse_topology(context.topology, "xor_tag", "an omega network", options.place());
  return std::make_unique<XorTag>(*network);
}

}  // namespace

void register_destination_tag(Registry& registry) {
  registry.add<Routing>(
      {"destination_tag", "each stage follows one digit of the destination", {kSpread}},
      make_destination_tag);
  registry.add<Routing>(
      {"xor_tag", "each stage is straight or cross by one bit of source XOR destination"},
      make_xor_tag);
}

}  // namespace flitsim
