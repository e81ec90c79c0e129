#include "routing/adapters/concentrated.h"

#include "core/divisor.h"
#include "core/topology/link_timing.h"
#include "routing/adapters/adapt.h"
#include "routing/adapters/grouped_demand.h"
#include "routing/adapters/terminal_vcs.h"

namespace flitsim {
namespace {

class Concentrated final : public RoutingWrapper {
 public:
  Concentrated(std::unique_ptr<Routing> core, const Concentration& view, bool links_as_in_base)
      : RoutingWrapper(std::move(core)),
        view_(view),
        base_(view.base->graph),
        per_switch_(view.per_switch),
        nodes_(base_.nodes() * per_switch_),
        escape_(inner().has_escape()),
        links_as_in_base_(links_as_in_base) {}

  void route(const Header& header, Candidates& out) const override {
    Port terminal;
    if (header.at.index >= nodes_) {
      const Header between{Vertex{header.at.index - nodes_}, switch_of(header.destination),
                           header.state};
      if (!between.arrived()) {
        inner().route(between, out);
        return;
      }
      terminal = Port{base_.degree(between.at) + header.destination.index % per_switch_};
    }
    const std::uint8_t vc_class =
        terminal_vcs_ == nullptr ? kAnyVc : terminal_vcs_->terminal_class(header.state);
    out.add({.port = terminal, .vc_class = vc_class, .escape = escape_, .state = header.state});
  }

  std::uint64_t starts(Node source, Node destination) const override {
    const Node from = switch_of(source);
    const Node to = switch_of(destination);
    return stays(from, to) ? 1 : inner().starts(from, to);
  }

  RouteState start(Node source, Node destination, std::uint64_t which) const override {
    const Node from = switch_of(source);
    const Node to = switch_of(destination);
    return stays(from, to) ? 0 : inner().start(from, to, which);
  }
  bool deterministic() const override { return inner().deterministic(); }
  const BetweenSwitches* between_switches() const override {
    return inner().leaves_own_switch() || !links_as_in_base_ ? nullptr : &core_;
  }

 private:
  bool stays(Node from, Node to) const { return from == to && !inner().leaves_own_switch(); }
  Node switch_of(Node node) const { return Node{node.index / per_switch_}; }

  const Concentration& view_;
  const Graph& base_;
  Divisor per_switch_;
  std::uint32_t nodes_;
  bool escape_;
  bool links_as_in_base_;
  const TerminalVcs* terminal_vcs_ = dynamic_cast<const TerminalVcs*>(&inner());
  BetweenSwitches core_{view_, inner()};
};

}  // namespace

Channel BetweenSwitches::in_whole(Channel channel, const Graph& whole) const {
  const Graph& base = view.base->graph;
  const Vertex from = base.source(channel);
  return whole.channel(Vertex{whole.nodes() + from.index},
                       Port{channel.index - base.channel(from, Port{0}).index});
}

double BetweenSwitches::cost_of_gathering(const Demand& demand) const {
  double senders = 1;
  demand.senders_to(Node{0}, [&senders](Node /*source*/, double /*amount*/) { ++senders; });
  return senders * view.base->graph.nodes() * view.per_switch;
}

Registry::Built<Routing> build_concentrated(const Value& spec, const Routing::Context& context) {
  const Concentration& view = *context.topology.view<Concentration>();
  const GroupedDemand demand(context.demand, view.per_switch);
  Registry::Built<Routing> built = build_on_structure(
      spec, {context.setting, *view.base, context.vcs, demand.get(), context.timing});
  built.product = std::make_unique<Concentrated>(std::move(built.product), view,
                                                 context.topology.view<UsualLinks>() == nullptr);
  return built;
}

}  // namespace flitsim
