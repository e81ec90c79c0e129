#pragma once

#include <string_view>
#include <vector>

#include "traffic/collective/collective.h"
#include "traffic/collective/rank_links.h"
#include "traffic/traffic.h"

namespace flitsim {

/// What each group of ranks is to do.
struct CollectiveCall {
  Op op = Op::all_reduce;
  /// One block, as in `Collective`.
  Words size{1};
  /// A component, or null. The default is the textbooks' where they have one for the network, and
  /// otherwise the one with the least estimated time for this size.
  Value algorithm = {};
  /// The time to combine a word, in the config's unit.
  double tc = 0;
  /// The time to receive a message, in the same unit.
  double tr = 0;
  /// Both count within a group.
  Rank root = 0;
  Rank shift = 0;
  /// About how often each group will do it.
  std::int64_t runs = 1;
};

struct Planned {
  SchedulePtr schedule;
  std::string_view algorithm;
  /// The algorithm with all its options.
  Value used;
  /// The slowest group's time in the config's unit, if no message delays another on its way.
  double estimate = 0;
  /// Only for a single group.
  std::optional<ClosedForm> form = {};
  // As in `Job`.
  Words largest_message = {};
  std::int64_t steps = 0;
  std::int64_t widest_step = 0;
  bool has_multicast = false;
  bool has_send_queues = false;
  /// As in `Plan`.
  bool one_sided = false;
};

/// A schedule for all of `nodes`, in which each group runs the call by itself and other ranks do
/// nothing. All groups take the algorithm that suits the slowest. It takes about the time to
/// produce a few ranks' steps for each algorithm that is tried.
Planned plan_on_groups(const CollectiveCall& call, const std::vector<Node>& nodes,
                       const RankGroups& groups, const Traffic::Context& context);

}  // namespace flitsim
