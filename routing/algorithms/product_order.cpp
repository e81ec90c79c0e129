#include "routing/algorithms/product_order.h"

#include <algorithm>
#include <deque>

#include "routing/algorithms/ring_hop.h"
#include "routing/tables/computed_table.h"

namespace flitsim {
namespace {

/// No packet returns to a dimension, so all of them can use the same VCs. A ring is routed as that
/// of a torus is, and any other factor by a table.
///
/// The lowest bit of the state is the parity that breaks a ring's ties. The rest is 0 on entering a
/// dimension. It is then whether the way wraps round, or else the table's state plus 1.
class ProductOrder final : public Routing {
 public:
  ProductOrder(const CartesianProduct& product, const Context& context, const Place& place)
      : product_(product), graph_(context.topology.graph) {
    for (const auto& [factor, is_ring] : product.factors) {
      std::unique_ptr<Routing>& table = tables_.emplace_back();
      if (is_ring && context.vcs != 1) {
        if (ring_of(factor).needs_dateline()) classes_ = std::max(classes_, 2);
        continue;
      }
      Topology& row = rows_.emplace_back(factor);
      row.description = context.topology.description;
      table = compute_table({context.setting, row}, {.vcs = context.vcs}, place);
      classes_ = std::max(classes_, table->vc_classes());
      deterministic_ = deterministic_ && table->deterministic();
    }
  }

  void route(const Header& header, Candidates& out) const override {
    if (router_of(header.at) != header.at) {
      out.add({.port = Port{0}, .vc_class = kAnyVc, .state = header.state});
      return;
    }
    const auto here = product_.coordinates_of(header.at);
    const auto there = product_.coordinates_of(router_of(header.destination));
    Channel first_port = graph_.channel(header.at, Port{0});
    for (std::size_t i = 0; i < here.size(); ++i) {
      if (here[i] != there[i]) {
        const std::size_t first = out.size();
        const Header along{Vertex{here[i]}, Node{there[i]}, header.state >> 1U};
        if (tables_[i] == nullptr) {
          add_ring_hop(i, along, (header.state & 1U) != (there[i] & 1U), out);
        } else {
          add_table_hops(i, along, out);
        }
        for (Candidate& hop : out.all().subspan(first)) {
          hop.port = product_.ports[first_port.index + hop.port.index];
          hop.state = hop.state << 1U | (header.state & 1U);
        }
        return;
      }
      first_port.index += product_.factors[i].graph.degree(Vertex{here[i]});
    }
    out.add({.port = product_.terminals[header.destination.index], .vc_class = kAnyVc});
  }

  RouteState start(Node source, Node destination, std::uint64_t /*which*/) const override {
    RouteState sum = 0;
    for (const Node end : {source, destination}) {
      for (const std::uint32_t coordinate : product_.coordinates_of(router_of(end)))
        sum += coordinate;
    }
    return sum & 1U;
  }

  Choice choice() const override { return deterministic_ ? Choice::adaptive : Choice::oblivious; }
  bool deterministic() const override { return deterministic_; }
  int vc_classes() const override { return classes_; }

 private:
  static RingHop::Ring ring_of(const Graph& factor) {
    return {factor.vertices(), factor.degree(Vertex{0}) == 1};
  }

  Vertex router_of(Vertex vertex) const {
    return vertex.index < product_.first_router ? graph_.neighbor(vertex, Port{0}) : vertex;
  }

  void add_ring_hop(std::size_t dimension, Header along, bool tie_goes_down,
                    Candidates& out) const {
    const RingHop::Ring ring = ring_of(product_.factors[dimension].graph);
    const RingHop hop(ring, along.at.index, along.destination.index, tie_goes_down,
                      along.state != 0);
    out.add({.port = Port{hop.down ? 1U : 0U},
             .vc_class = ring.needs_dateline() ? hop.vc_class : kAnyVc,
             .state = hop.still_wrapping ? 1U : 0U});
  }

  void add_table_hops(std::size_t dimension, Header along, Candidates& out) const {
    const Routing& table = *tables_[dimension];
    along.state = along.state == 0 ? table.start(along.at, along.destination, 0) : along.state - 1;
    const std::size_t first = out.size();
    table.route(along, out);
    for (Candidate& hop : out.all().subspan(first)) {
      const bool ends =
          product_.factors[dimension].graph.neighbor(along.at, hop.port) == along.destination;
      hop.state = ends ? 0 : hop.state + 1;
      if (table.vc_classes() == 1) hop.vc_class = kAnyVc;
    }
  }

  const CartesianProduct& product_;
  const Graph& graph_;
  /// The tables refer to these.
  std::deque<Topology> rows_;
  /// By dimension. Null for a ring.
  std::vector<std::unique_ptr<Routing>> tables_;
  int classes_ = 1;
  bool deterministic_ = true;
};

}  // namespace

std::unique_ptr<Routing> make_product_order(const CartesianProduct& product,
                                            const Routing::Context& context, const Place& place) {
  return std::make_unique<ProductOrder>(product, context, place);
}

}  // namespace flitsim
