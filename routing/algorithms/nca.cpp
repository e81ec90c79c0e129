// Up to the nearest common ancestor, then down. No path turns up again, so none closes a cycle.

#include "core/registry.h"
#include "core/topology/families/rail.h"
#include "core/topology/families/switch_tree.h"
#include "core/topology/families/tree.h"
#include "routing/algorithms/require_view.h"
#include "routing/algorithms/spread.h"

namespace flitsim {
namespace {

constexpr Option kCrossRail{
    "cross_rail", Option::Type::text, Option::kOptional,
    "on a rail network, the way to another rail: spines, the default; or scale_up, which moves to "
    "the destination's rail inside the source's server"};

class SwitchTreeNca : public Routing {
 public:
  SwitchTreeNca(const SwitchTree& tree, const Graph& graph, Spread spread)
      : tree_(tree), graph_(graph), spread_(spread) {
    for (const SwitchTree::Level& level : tree.levels)
      links_up_.emplace_back(level.parents * level.width);
  }

  void route(const Header& header, Candidates& out) const override {
    if (graph_.is_node(header.at)) {
      out.add(Port{0});
    } else {
      route_at_switch(header.at, header.destination.index, out);
    }
  }

  /// Where each switch has one parent, the only choice is among parallel links.
  Choice choice() const override {
    return tree_.levels.back().tops == 1 ? Choice::adaptive : spread_.choice();
  }
  bool deterministic() const override {
    return std::ranges::all_of(tree_.levels, [this](const SwitchTree::Level& level) {
      return level.parents == 0 ||
             (level.width == 1 &&
              (level.parents == 1 || spread_.kind() == Spread::Kind::destination));
    });
  }
  bool knows_links() const override { return !graph_.has_failures(); }

 protected:
  /// `to` is a position at the bottom of the tree.
  void route_at_switch(Vertex at, std::uint32_t to, Candidates& out) const {
    const std::size_t height = tree_.height_of(at);
    const SwitchTree::Level& level = tree_.levels[height];
    const SwitchTree::Level& below = tree_.levels[height - 1];
    if (const std::uint32_t offset = level.offset(at, to); offset < level.span) {
      Spread::offer_all(Port{offset / below.span * below.width}, below.width, to, out);
      return;
    }
    const Divisor& links = links_up_[height];
    const Port first{graph_.degree(at) - links};
    if (spread_.kind() == Spread::Kind::destination) {
      const std::uint32_t parent = to / level.tops % level.parents;
      Spread::offer_all(Port{first.index + parent * level.width}, level.width, to, out);
    } else {
      Spread::offer_all(first, links, to / level.tops, out);
    }
  }

 private:
  const SwitchTree& tree_;
  const Graph& graph_;
  Spread spread_;
  /// By level.
  std::vector<Divisor> links_up_;
};

/// A packet may cross its own server before it enters the tree, but no server after it has left the
/// tree, so the two kinds of link close no cycle either.
class RailNca final : public SwitchTreeNca {
 public:
  RailNca(const Rails& rails, const Graph& graph, Spread spread, bool crosses_in_server)
      : SwitchTreeNca(rails.tree, graph, spread),
        rails_(rails),
        crosses_in_server_(crosses_in_server) {}

  void route(const Header& header, Candidates& out) const override {
    const std::uint32_t at = header.at.index;
    const std::uint32_t to = header.destination.index;
    const Divisor& gpus = rails_.gpus;
    if (at < rails_.tree.levels[1].first_vertex) {
      const bool inside = at / gpus == to / gpus || (crosses_in_server_ && at % gpus != to % gpus);
      out.add(inside ? Rails::kScaleUpPort : Rails::kNicPort);
    } else if (at >= rails_.first_scale_up()) {
      out.add(Port{to % gpus});
    } else {
      route_at_switch(header.at, rails_.nic_of(header.destination), out);
    }
  }

 private:
  const Rails& rails_;
  bool crosses_in_server_;
};

/// A ring link that leads to an ancestor of the destination is taken as the top of the path.
class TreeNca final : public Routing {
 public:
  TreeNca(Tree tree, const Graph& graph) : arity_(tree.arity), graph_(graph) {}

  void route(const Header& header, Candidates& out) const override {
    const std::uint32_t ports = graph_.degree(header.at);
    const bool is_leaf = std::uint64_t{header.at.index} * arity_ + 1 >= graph_.nodes();
    const std::uint32_t first_child_port = is_leaf ? ports : ports - arity_;
    std::uint32_t child = 0;
    if (descends_from(header.at, header.destination, child)) {
      out.add(Port{first_child_port + (child - 1) % arity_});
      return;
    }
    Port port{first_child_port - 1};
    while (port.index > 0 &&
           !descends_from(graph_.neighbor(header.at, port), header.destination, child))
      --port.index;
    out.add(port);
  }
  bool deterministic() const override { return true; }

 private:
  /// If so, and the two differ, `child` is the ancestor's child on the way.
  bool descends_from(Node ancestor, Node node, std::uint32_t& child) const {
    for (; node > ancestor; node.index = (node.index - 1) / arity_) child = node.index;
    return node == ancestor;
  }

  Divisor arity_;
  const Graph& graph_;
};

std::unique_ptr<Routing> make_nca(Options& options, const Routing::Context& context) {
  const Spread spread(options[kSpread]);
  const Graph& graph = context.topology.graph;
  if (const Rails* rails = context.topology.view<Rails>()) {
    const bool in_server =
        options.has(kCrossRail) && read_choice(options[kCrossRail], {"spines", "scale_up"}) == 1;
    return std::make_unique<RailNca>(*rails, graph, spread, in_server);
  }
  if (options.has(kCrossRail)) options[kCrossRail].reject("no cross_rail without a rail network");
  if (const Tree* tree = context.topology.view<Tree>())
    return std::make_unique<TreeNca>(*tree, graph);
  return std::make_unique<SwitchTreeNca>(
      require_view<SwitchTree>(context, "nca", "a tree, switch tree or fat tree", options.place()),
      graph, spread);
}

}  // namespace

void register_nca(Registry& registry) {
  registry.add<Routing>({"nca",
                         "up a tree to the nearest common ancestor, then down",
                         {kSpread, kCrossRail},
                         {"nearest_common_ancestor"}},
                        make_nca);
}

}  // namespace flitsim
