#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "core/topology/graph.h"
#include "traffic/injection/injection.h"
#include "traffic/pattern/pattern.h"
#include "traffic/sizes.h"

namespace flitsim {

inline constexpr Option kTrafficClass{"class", Option::Type::integer, Option::kOptional,
                                      "its place in router.classes, from 0"};
inline constexpr Option kReply{
    "reply", Option::Type::any, Option::kOptional,
    "the size of each message's reply; or {size, class, request_size, request_class, weight}, or a "
    "list of those"};
inline constexpr Option kOutstanding{"outstanding", Option::Type::integer, Option::kOptional,
                                     "the most messages that a node may have unanswered"};
inline constexpr Option kService{"service", Option::Type::time, Option::kOptional,
                                 "the time that a node takes to act on a delivery; 0 if not given"};
inline constexpr Option kBatches{"batches", Option::Type::integer, Option::kOptional,
                                 "with count: repeat it so often, each time after all has arrived"};
inline constexpr Option kCountReplies{"count_replies", Option::Type::flag, Option::kOptional,
                                      "the replies that a node sends use up its count too"};
inline constexpr std::array kTransactionOptions{kReply, kOutstanding, kService, kBatches,
                                                kCountReplies};

/// 0 if the value is null.
std::uint32_t read_traffic_class(const Value& value);

/// What makes a pattern's traffic wait for deliveries: replies, a limit on open requests, batches.
class Transactions {
 public:
  struct Leg {
    Sizes sizes;
    std::uint32_t traffic_class = 0;
  };
  struct Kind {
    Leg request;
    std::optional<Leg> reply;
    /// The share of the requests that are of this kind.
    double share = 1;
  };
  /// Who sends requests, and when. What it refers to outlives the run.
  struct Requests {
    const Pattern& pattern;
    const Graph& graph;
    std::uint64_t seed = 0;
    /// Per node and batch, or 0 for a load.
    std::uint32_t count = 0;
    /// Null for a count, or for no load at all.
    const Arrivals* arrivals = nullptr;
  };

  static bool are_wanted(const Options& options);
  /// `request` is what a kind of request is like unless it says otherwise.
  Transactions(const Options& options, const Leg& request, bool finite, const Setting& setting);

  std::unique_ptr<TrafficRun> start(const Requests& requests, const WorkloadSetup& setup) const;

  /// The mean words of one transaction, with packet headers.
  double request_words() const;
  double reply_words() const;
  /// Summed over the request and its reply.
  SizeMoments moments() const;
  bool throttles() const;
  Words largest_message() const;
  std::uint32_t classes() const;
  std::int64_t batches() const { return batches_; }

 private:
  class Run;

  std::vector<Leg> legs() const;

  std::vector<Kind> kinds_;
  std::int64_t outstanding_;
  std::int64_t batches_ = 1;
  bool counts_replies_ = false;
  Duration service_;
  Words flit_;
};

}  // namespace flitsim
