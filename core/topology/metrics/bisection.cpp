#include <metis.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <csignal>
#include <map>
#include <new>
#include <stdexcept>
#include <vector>

#include "core/topology/metrics/metrics.h"

namespace flitsim {
namespace {

/// By vertex, 0 or 1.
using Sides = std::vector<idx_t>;

struct Problem {
  const Graph& graph;
  const Links& links;
  std::span<const double> weights;
};

double weight_of_cut(const Problem& problem, const Sides& sides) {
  double weight = 0;
  for (std::uint32_t link = 0; link < problem.links.size(); ++link) {
    const std::span<const Vertex> ends = problem.links.ends(link);
    const auto across = [&](Vertex end) { return sides[end.index] != sides[ends[0].index]; };
    if (std::ranges::any_of(ends, across)) weight += problem.weights[link];
  }
  return weight;
}

/// A graph as METIS takes it: two-way, without parallel links, and with whole weights.
class MetisGraph {
 public:
  explicit MetisGraph(const Problem& problem) : nodes_(problem.graph.nodes()) {
    constexpr double kMostTotalWeight = 1e9;
    constexpr double kFinestWeight = 1000;
    const double scale =
        std::clamp(kMostTotalWeight / 2 / problem.graph.channels(), 1.0, kFinestWeight) /
        std::ranges::max(problem.weights);
    for (Vertex at; at.index < problem.graph.vertices(); ++at.index) {
      std::map<Vertex, double> around;
      for (const std::uint32_t link : problem.links.at(at)) {
        const std::span<const Vertex> ends = problem.links.ends(link);
        for (const Vertex end : ends) {
          if (end != at)
            around[end] += problem.weights[link] / static_cast<double>(ends.size() - 1);
        }
      }
      for (const auto& [neighbor, weight] : around) {
        neighbors_.push_back(static_cast<idx_t>(neighbor.index));
        weights_.push_back(std::max<idx_t>(1, static_cast<idx_t>(std::lround(weight * scale))));
      }
      first_.push_back(static_cast<idx_t>(neighbors_.size()));
    }
  }

  Sides bisect(idx_t seed) {
    auto vertices = static_cast<idx_t>(first_.size() - 1);
    std::vector<idx_t> sizes(vertices);
    std::fill_n(sizes.begin(), nodes_, 1);
    std::array<idx_t, METIS_NOPTIONS> options{};
    METIS_SetDefaultOptions(options.data());
    options[METIS_OPTION_SEED] = seed;
    idx_t constraints = 1;
    idx_t parts = 2;
    idx_t cut = 0;
    Sides sides(vertices);
    // METIS catches SIGTERM and jumps out of the handler, which hangs if that interrupted malloc.
    sigset_t held;
    sigset_t before;
    sigemptyset(&held);
    sigaddset(&held, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &held, &before);
    const int status = METIS_PartGraphRecursive(
        &vertices, &constraints, first_.data(), neighbors_.data(), sizes.data(), nullptr,
        weights_.data(), &parts, nullptr, nullptr, options.data(), &cut, sides.data());
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
    if (status == METIS_ERROR_MEMORY) throw std::bad_alloc();
    if (status != METIS_OK) throw std::runtime_error("METIS found no bisection");
    even_out(sides);
    return sides;
  }

 private:
  /// METIS balances only roughly, so the nodes that cost least to move make up the difference.
  void even_out(Sides& sides) const {
    const auto ones =
        static_cast<std::size_t>(std::count(sides.begin(), sides.begin() + nodes_, 1));
    const idx_t larger = 2 * ones > nodes_ ? 1 : 0;
    std::vector<std::pair<idx_t, std::uint32_t>> costs;
    for (std::uint32_t node = 0; node < nodes_; ++node) {
      if (sides[node] != larger) continue;
      idx_t cost = 0;
      for (idx_t i = first_[node]; i < first_[node + 1]; ++i)
        cost += sides[neighbors_[i]] == larger ? weights_[i] : -weights_[i];
      costs.emplace_back(cost, node);
    }
    std::ranges::sort(costs);
    costs.resize(costs.size() - (nodes_ + 1) / 2);
    for (const auto& [cost, node] : costs) sides[node] = 1 - larger;
  }

  std::uint32_t nodes_;
  std::vector<idx_t> first_ = {0};
  std::vector<idx_t> neighbors_;
  std::vector<idx_t> weights_;
};

/// Branch and bound over the side of every vertex.
class FullSearch {
 public:
  static constexpr std::uint32_t kMostVertices = 128;

  FullSearch(const Problem& problem, double known)
      : problem_(problem), best_(known), ends_on_(problem.links.size()) {
    // A vertex is placed when it has most links to those before it, so a bad start shows early.
    std::vector<int> pull(problem.graph.vertices());
    while (order_.size() < pull.size()) {
      const Vertex next{std::ranges::max_element(pull) - pull.begin()};
      order_.push_back(next);
      pull[next.index] = -1;
      for (const std::uint32_t link : problem.links.at(next)) {
        for (const Vertex end : problem.links.ends(link))
          pull[end.index] += pull[end.index] < 0 ? 0 : 1;
      }
    }
  }

  Cut run() {
    place(0, 0);
    return {best_, steps_left_ > 0};
  }

 private:
  void place(std::size_t placed, double weight) {
    if (weight >= best_ || steps_left_ <= 0) return;
    if (placed == order_.size()) {
      best_ = weight;
      return;
    }
    const std::span<const std::uint32_t> links = problem_.links.at(order_[placed]);
    const std::uint32_t size = problem_.graph.is_node(order_[placed]) ? 1 : 0;
    for (std::size_t side = 0; side < (placed == 0 ? 1 : 2); ++side) {
      if (nodes_on_[side] + size > (problem_.graph.nodes() + 1) / 2) continue;
      steps_left_ -= std::ssize(links) + 1;
      double added = 0;
      for (const std::uint32_t link : links) {
        if (ends_on_[link][side]++ == 0 && ends_on_[link][1 - side] > 0)
          added += problem_.weights[link];
      }
      nodes_on_[side] += size;
      place(placed + 1, weight + added);
      nodes_on_[side] -= size;
      for (const std::uint32_t link : links) --ends_on_[link][side];
    }
  }

  const Problem& problem_;
  double best_;
  /// The search seldom ends on a larger graph, so it gives up sooner there.
  std::int64_t steps_left_ = problem_.graph.vertices() <= 48 ? 100'000'000 : 5'000'000;
  std::vector<Vertex> order_;
  std::vector<std::array<std::uint32_t, 2>> ends_on_;
  std::array<std::uint32_t, 2> nodes_on_{};
};

}  // namespace

Cut find_bisection(const Graph& graph, const Links& links, std::span<const double> weights) {
  constexpr std::uint32_t kChannelsTried = 1'000'000;
  constexpr std::uint32_t kMostTries = 32;
  if (graph.nodes() == 1) return {};
  const Problem problem{graph, links, weights};

  // Most families are numbered so that the first half of the nodes is a good side.
  Sides halves(graph.vertices());
  std::fill_n(halves.begin(), graph.nodes() / 2, 1);
  double best = weight_of_cut(problem, halves);
  MetisGraph metis(problem);
  for (std::uint32_t seed = std::clamp(kChannelsTried / graph.channels(), 1U, kMostTries); seed > 0;
       --seed) {
    best = std::min(best, weight_of_cut(problem, metis.bisect(static_cast<idx_t>(seed))));
  }
  return graph.vertices() <= FullSearch::kMostVertices ? FullSearch(problem, best).run()
                                                       : Cut{best, false};
}

}  // namespace flitsim
