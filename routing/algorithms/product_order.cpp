#include "routing/algorithms/product_order.h"

#include <algorithm>
#include <deque>

#include "routing/tables/computed_table.h"

namespace flitsim {
namespace {

/// No packet returns to a dimension, so all of them can use the same VCs. The state is 0 on
/// entering a dimension, and then that of its table, plus 1.
class ProductOrder final : public Routing {
 public:
  ProductOrder(const CartesianProduct& product, const Context& context, const Place& place)
      : product_(product), graph_(context.topology.graph) {
    for (const Graph& factor : product.factors) {
      Topology& row = rows_.emplace_back(factor);
      row.description = context.topology.description;
      tables_.push_back(compute_table({context.setting, row}, {.vcs = context.vcs}, place));
      classes_ = std::max(classes_, tables_.back()->vc_classes());
      deterministic_ = deterministic_ && tables_.back()->deterministic();
    }
  }

  void route(const Header& header, Candidates& out) const override {
    const bool switched = product_.first_router > 0;
    if (switched && graph_.is_node(header.at)) {
      out.add({.port = Port{0}, .vc_class = kAnyVc});
      return;
    }
    const auto here = product_.coordinates_of(header.at);
    const auto there = product_.coordinates_of(
        switched ? graph_.neighbor(header.destination, Port{0}) : header.destination);
    Channel first_port = graph_.channel(header.at, Port{0});
    for (std::size_t i = 0; i < here.size(); ++i) {
      if (here[i] != there[i]) {
        add_hops(i, {Vertex{here[i]}, Node{there[i]}, header.state}, first_port, out);
        return;
      }
      first_port.index += product_.factors[i].degree(Vertex{here[i]});
    }
    out.add({.port = product_.terminals[header.destination.index], .vc_class = kAnyVc});
  }

  Choice choice() const override { return deterministic_ ? Choice::adaptive : Choice::oblivious; }
  bool deterministic() const override { return deterministic_; }
  int vc_classes() const override { return classes_; }

 private:
  void add_hops(std::size_t dimension, Header along, Channel first_port, Candidates& out) const {
    const Routing& table = *tables_[dimension];
    along.state = along.state == 0 ? table.start(along.at, along.destination, 0) : along.state - 1;
    const std::size_t first = out.size();
    table.route(along, out);
    for (Candidate& hop : out.all().subspan(first)) {
      const bool ends =
          product_.factors[dimension].neighbor(along.at, hop.port) == along.destination;
      hop.port = product_.ports[first_port.index + hop.port.index];
      hop.state = ends ? 0 : hop.state + 1;
      if (table.vc_classes() == 1) hop.vc_class = kAnyVc;
    }
  }

  const CartesianProduct& product_;
  const Graph& graph_;
  /// The tables refer to these.
  std::deque<Topology> rows_;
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
