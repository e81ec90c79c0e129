#include "routing/tables/dependency_order.h"

#include "routing/analysis/search.h"

namespace flitsim {

DependencyOrder::DependencyOrder(const Graph& graph, std::uint32_t classes)
    : graph_(graph), classes_(classes), order_(std::size_t{graph.channels()} * classes) {
  for (Lane from = 0; from < order_.size(); ++from) {
    channels_.emplace_back(from / classes);
    first_turn_.push_back(first_turn_.back() +
                          std::size_t{graph.degree(graph.target(channel(from)))} * classes);
  }
  turns_.resize(first_turn_.back());
}

template <class Visitor>
void DependencyOrder::for_each_taken(Lane from, Visitor visit) const {
  Lane to = first_after(from);
  for (std::size_t at = first_turn_[from]; at < first_turn_[from + 1]; ++at, ++to) {
    if (turns_[at] == Turn::taken) visit(to);
  }
}

bool DependencyOrder::sort() {
  std::vector<ChannelSpec> edges;
  for (Lane from = 0; from < order_.size(); ++from) {
    for_each_taken(from, [&](Lane to) { edges.push_back({Vertex{from}, Vertex{to}}); });
  }
  auto ranks = topological_ranks(Graph(static_cast<std::uint32_t>(order_.size()), 0, edges));
  if (!ranks) return false;
  ranks_ = std::move(*ranks);
  for (Lane each = 0; each < order_.size(); ++each) order_[ranks_[each]] = each;
  return true;
}

bool DependencyOrder::take(std::span<const Lane> path) {
  std::vector<std::size_t> added;
  for (std::size_t i = 1; i < path.size(); ++i) {
    const std::size_t at = slot(path[i - 1], path[i]);
    if (turns_[at] == Turn::taken) continue;
    if (!put_before(path[i - 1], path[i])) {
      turns_[at] = Turn::closed;
      for (const std::size_t earlier : added) turns_[earlier] = Turn::open;
      return false;
    }
    turns_[at] = Turn::taken;
    added.push_back(at);
  }
  return true;
}

/// What `to` leads to moves behind `from` (Marchetti-Spaccamela, Nanni and Rohnert, 1996). False if
/// it leads to `from` itself.
bool DependencyOrder::put_before(Lane from, Lane to) {
  const std::uint32_t first = ranks_[to];
  const std::uint32_t last = ranks_[from];
  if (last < first) return true;
  const std::size_t count = last - first + 1;
  reached_.assign(count, 0);
  reached_.front() = 1;
  for (moved_.assign(1, to); !moved_.empty();) {
    const Lane at = moved_.back();
    moved_.pop_back();
    for_each_taken(at, [&](Lane next) {
      if (ranks_[next] > last || reached_[ranks_[next] - first] != 0) return;
      reached_[ranks_[next] - first] = 1;
      moved_.push_back(next);
    });
    if (reached_.back() != 0) return false;
  }
  // A stable partition, which writes each lane to both sides and so needs no branch.
  moved_.resize(count);
  std::uint32_t staying = first;
  std::size_t moving = 0;
  for (std::size_t at = 0; at < count; ++at) {
    const Lane each = order_[staying] = moved_[moving] = order_[first + at];
    ranks_[each] = staying;
    staying += 1U - reached_[at];
    moving += reached_[at];
  }
  for (const Lane each : std::span(moved_).first(moving)) {
    order_[staying] = each;
    ranks_[each] = staying++;
  }
  return true;
}

}  // namespace flitsim
