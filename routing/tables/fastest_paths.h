#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "routing/tables/lanes.h"
#include "routing/tables/layers.h"
#include "routing/tables/packed_paths.h"
#include "routing/tables/router_graph.h"

namespace flitsim {

/// What a search is asked for.
struct PathQuery {
  const RouterGraph& routers;
  const Layers& layers;
  /// By lane. There is at least one.
  std::span<const RouterGraph::End> targets;
  int phases = 1;
  /// If set, the paths themselves are not kept, and no ample phase is followed beyond this one.
  std::optional<int> survey_to = std::nullopt;
};

/// The cheapest paths from every router to each target, within a number of phases and over links
/// that are no slower than a given speed. A packet that lacks the phases for those takes the
/// cheapest that it can. Paths of as many links whose costs are within 1% count as equal.
class CheapestPaths {
 public:
  /// Of the paths from one router. A target has some only if it is a host, which sends to itself
  /// through a switch.
  struct Summary {
    /// The lanes that have any.
    LaneMask found = 0;
    Shorts links{};
    /// The lowest phase that has a path, that has one of the cheapest, and that has all of those.
    Shorts any_phase{};
    Shorts cheapest_phase{};
    Shorts ample_phase{};
  };

  CheapestPaths(const PathQuery& query, std::uint8_t speed);

  const Summary& from(Vertex router) const { return summaries_[router.index]; }
  std::int64_t cost(Vertex router, std::size_t lane) const {
    return costs_.empty() ? arc_cost_ * from(router).links[lane]
                          : static_cast<std::int64_t>(costs_[router.index][lane]);
  }
  PackedPaths take_paths() { return std::move(packed_); }

 private:
  template <class Way>
  class Search;

  std::vector<Summary> summaries_;
  /// By router. Empty if every arc has the same cost.
  std::vector<Doubles::Array> costs_;
  std::int64_t arc_cost_ = 0;
  PackedPaths packed_;
};

/// A message's time is the sum of its links' costs plus a term for the slowest of them. So the
/// fastest paths are the cheapest for one of the speeds, and each source picks its own.
class FastestPaths {
 public:
  explicit FastestPaths(const PathQuery& query);

  /// The slowest speed that the fastest paths from there use.
  std::uint8_t speed_for(RouterGraph::End source, std::size_t lane) const {
    return has_one_speed() ? first_speed_ : compare_speeds(source, lane);
  }
  bool has_one_speed() const { return by_speed_.size() == 1; }
  /// From the speed of the fastest target on.
  const CheapestPaths& at(std::size_t speed) const { return by_speed_[speed - first_speed_]; }
  CheapestPaths& at(std::size_t speed) { return by_speed_[speed - first_speed_]; }

 private:
  std::uint8_t compare_speeds(RouterGraph::End source, std::size_t lane) const;

  const RouterGraph& routers_;
  std::span<const RouterGraph::End> targets_;
  std::uint8_t first_speed_;
  std::vector<CheapestPaths> by_speed_;
};

/// What a computed table knows of the targets of some lanes.
struct TableBlock {
  TableBlock() = default;
  explicit TableBlock(const PathQuery& query);

  std::size_t speed_for(RouterGraph::End source, std::size_t lane) const {
    if (speeds.empty()) return by_speed.size() - 1;
    return speeds[(source.router.index * by_speed.size() + source.speed) * kLanes + lane];
  }

  /// Empty for a speed that no source picks.
  std::vector<PackedPaths> by_speed;
  /// By router, by the speed of the link to it, and by lane: the speed picked. Empty if that is
  /// always the slowest.
  std::vector<std::uint8_t> speeds;
};

}  // namespace flitsim
