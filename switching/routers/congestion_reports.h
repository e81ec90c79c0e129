#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "core/event_heap.h"
#include "routing/selection.h"
#include "switching/kernel/features.h"
#include "switching/network.h"

namespace flitsim::engine {

/// What routers tell their neighbours for a selection policy that asks for reports. Reports are
/// worked out when the network next acts, so they keep no idle network running.
class CongestionReports {
 public:
  /// A link's port, credits and queued flits.
  using ReadPort = std::function<Offer(Vertex at, LinkId link)>;

  /// The set-up outlives it.
  CongestionReports(const NetworkSetup& setup, ReadPort read_port);

  /// Makes and delivers the reports up to `now`, before anything else happens at that time.
  void catch_up(Tick now);
  /// The last report that has come back along the link.
  std::int64_t heard(LinkId link) const { return heard_[link]; }

 private:
  struct Report {
    LinkId link = kNone;
    std::int64_t value = 0;
  };

  void deliver(Tick time);
  void report(Tick time);

  const NetworkSetup& setup_;
  ReadPort read_port_;
  Tick interval_;
  Tick next_report_;
  /// By channel.
  std::vector<Offer> ports_;
  std::vector<std::int64_t> sent_;
  std::vector<std::int64_t> heard_;
  /// Only the reports that differ from the one before.
  EventHeap<Report> on_the_way_;
};

}  // namespace flitsim::engine
