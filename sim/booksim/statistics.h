#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <unordered_map>
#include <vector>

#include "sim/booksim/translation.h"
#include "sim/experiment/experiment.h"

namespace flitsim::booksim {

struct Figure {
  double min = 0;
  double mean = 0;
  double max = 0;
};

/// What BookSim reports of one class. Times are in cycles, and rates per node and cycle.
struct Figures {
  enum Name : std::uint8_t {
    packet_latency,
    network_latency,
    flit_latency,
    fragmentation,
    injected_packets,
    accepted_packets,
    injected_flits,
    accepted_flits,
    hops,
    batch_duration,
    count
  };

  std::array<Figure, count> of;
  /// How long the whole run took.
  double cycles = 0;
};

/// Measures a run as BookSim would, from the flits on the links to and from the nodes.
class Statistics {
 public:
  /// The scenario outlives it.
  Statistics(const Settings& settings, const Scenario& scenario, Mode mode);

  /// It must then stay where it is until the run has ended.
  void attach(RunOptions& options);
  /// By class.
  std::vector<Figures> figures(const RunResult& result) const;

 private:
  class Samples {
   public:
    void add(double sample);
    void add(const Samples& other);
    /// Not a number if there are none.
    Figure figure(double unit) const;

   private:
    double min_ = std::numeric_limits<double>::infinity();
    double max_ = -min_;
    double sum_ = 0;
    std::int64_t count_ = 0;
  };
  /// A packet in flight.
  struct Trip {
    std::uint64_t message = 0;
    /// When each flit entered the network, and when the source's packet before it had.
    std::vector<Tick> injected;
    Tick queue_free;
    std::size_t arrived = 0;
    Tick head_arrived;
    Samples flit_latency;
  };
  struct NodeCounts {
    /// From `injected_packets` to `accepted_flits`.
    std::array<std::int64_t, 4> counts{};
    Tick queue_free;
    std::int64_t sent_in_batch = 0;
    /// The packets of the last flits out and in, unless those were tails.
    Trip* sending = nullptr;
    Trip* receiving = nullptr;
  };
  struct Class {
    bool has_replies = false;
    std::array<Samples, Figures::count> samples;
    std::vector<NodeCounts> nodes;
  };

  Trip& trip_of(const Crossing& flit, Trip*& last);
  void injected(const Crossing& flit, Class& of);
  void ejected(const Crossing& flit, Class& of);
  void delivered(const Delivery& delivery);
  void follow_batch(const Delivery& delivery, Class& of, bool is_reply);
  void count(NodeCounts& node, Figures::Name name, Tick time) const;

  const Graph& graph_;
  Tick cycle_;
  /// Rates are counted up to `end_` or the end of the run, and packets created before `closed_`.
  Tick start_;
  Tick end_ = kNever;
  Tick closed_ = kNever;
  bool includes_queue_;
  std::vector<Class> classes_;
  std::unordered_map<std::uint64_t, Trip> trips_;

  /// 0 unless the run is of batches.
  std::int64_t batch_size_ = 0;
  Tick batch_start_;
  std::uint32_t nodes_done_ = 0;
  std::int64_t unanswered_ = 0;
};

}  // namespace flitsim::booksim
