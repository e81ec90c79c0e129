#include "traffic/program/luby.h"

#include <algorithm>
#include <numeric>

#include "core/random.h"
#include "core/read.h"
#include "traffic/program/sorting.h"
#include "traffic/program/transfers.h"

namespace flitsim {
namespace {

constexpr Option kDegree{"degree", Option::Type::integer, "8",
                         "the mean degree of the random graph"};
constexpr std::int64_t kMostDegree = 1 << 16;
/// An edge may be a message of its own in several steps.
constexpr double kBytesPerNeighbor = 400;

using Vertices = std::vector<std::uint32_t>;

/// The algorithm on the whole graph, noting what each rank does. Ranks own runs of vertices.
class Luby {
 public:
  Luby(const Problem& problem, Adjacency graph)
      : problem_(problem), graph_(std::move(graph)), alive_(graph_.size(), true) {
    program_.theory.n = std::ssize(graph_);
    program_.answer.resize(static_cast<std::size_t>(problem.ranks()));
  }

  Program run() && {
    const Plan any_left = problem_.collective(Op::all_reduce, problem_.layout, Words{1});
    Vertices left(graph_.size());
    std::iota(left.begin(), left.end(), 0);
    for (std::uint64_t round = 1; !left.empty(); ++round) {
      tell_neighbors(left);
      const Vertices chosen = local_minima(left, Random(problem_.seed, round, Purpose::data));
      tell_neighbors(chosen);
      tell_neighbors(remove_with_neighbors(chosen));
      std::erase_if(left, [&](std::uint32_t vertex) { return !alive_[vertex]; });
      parts_.push_back(any_left.schedule);
    }
    program_.schedule = sequence(problem_.ranks(), std::move(parts_));
    return std::move(program_);
  }

 private:
  Rank owner(std::uint32_t vertex) const { return vertex * problem_.ranks() / std::ssize(graph_); }

  /// A word about each vertex goes to every rank that has a living neighbour of it. Looking at a
  /// vertex or an edge is one operation.
  void tell_neighbors(const Vertices& vertices) {
    Transfers transfers;
    std::vector<std::int64_t> work(static_cast<std::size_t>(problem_.ranks()));
    for (const std::uint32_t vertex : vertices) {
      work[owner(vertex)] += 1 + std::ssize(graph_[vertex]);
      Rank told = kAny;
      for (const std::uint32_t neighbor : graph_[vertex]) {
        if (!alive_[neighbor] || owner(neighbor) == told) continue;
        told = owner(neighbor);
        transfers.add(owner(vertex), told, Words{1});
      }
    }
    program_.theory.serial_work += std::accumulate(work.begin(), work.end(), 0.0);
    parts_.push_back(computation(problem_.ranks(), [work](Rank rank) { return work[rank]; }));
    parts_.push_back(transfers.schedule(problem_.ranks()));
  }

  /// A stream never repeats a draw, so there are no ties.
  Vertices local_minima(Vertices vertices, const Random& priority) const {
    std::erase_if(vertices, [&](std::uint32_t vertex) {
      return std::ranges::any_of(graph_[vertex], [&](std::uint32_t neighbor) {
        return alive_[neighbor] && priority.at(neighbor) < priority.at(vertex);
      });
    });
    return vertices;
  }

  /// Returns the neighbours.
  Vertices remove_with_neighbors(const Vertices& chosen) {
    Vertices removed;
    for (const std::uint32_t vertex : chosen) {
      program_.answer[owner(vertex)].push_back(vertex);
      alive_[vertex] = false;
      for (const std::uint32_t neighbor : graph_[vertex]) {
        if (alive_[neighbor]) removed.push_back(neighbor);
        alive_[neighbor] = false;
      }
    }
    return removed;
  }

  const Problem& problem_;
  Adjacency graph_;
  std::vector<bool> alive_;
  std::vector<SchedulePtr> parts_;
  Program program_;
};

std::unique_ptr<Program> luby(Options& options, const Problem& problem) {
  const std::int64_t degree = read_integer(options[kDegree], 0, kMostDegree);
  const std::int64_t size =
      problem.n(kMostData, kBytesPerNeighbor * static_cast<double>(degree + 1));
  return std::make_unique<Program>(Luby(problem, random_graph(size, degree, problem.seed)).run());
}

}  // namespace

Adjacency random_graph(std::int64_t vertices, std::int64_t degree, std::uint64_t seed) {
  Adjacency graph(static_cast<std::size_t>(vertices));
  Random random(seed, 0, Purpose::data);
  for (std::int64_t edge = 0; edge < vertices * degree / 2; ++edge) {
    const auto from = static_cast<std::uint32_t>(random.below(graph.size()));
    const auto to = static_cast<std::uint32_t>(random.below(graph.size()));
    if (from == to) continue;
    graph[from].push_back(to);
    graph[to].push_back(from);
  }
  for (Vertices& neighbors : graph) {
    std::ranges::sort(neighbors);
    neighbors.erase(std::ranges::unique(neighbors).begin(), neighbors.end());
  }
  return graph;
}

void register_luby(Registry& registry) {
  registry.add<Program>(
      {"luby", "maximal independent set: rounds of neighbour exchange", {kDegree}}, luby);
}

}  // namespace flitsim
