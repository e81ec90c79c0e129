#pragma once

#include <array>
#include <boost/container/small_vector.hpp>
#include <cstdint>
#include <limits>
#include <unordered_set>
#include <vector>

#include "sim/booksim/settings.h"
#include "sim/config/scenario.h"
#include "sim/probes/probe.h"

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
};

/// Measures a run as BookSim would, from the flits on the links to and from the nodes.
///
/// During the warm-up every packet that arrives counts. After it only *recorded* packets do: those
/// that reach the front of their source queue between `start_recording` and `stop_recording`, those
/// that were still waiting behind it then, and the replies to both.
class Statistics final : public Probe {
 public:
  /// The scenario outlives it, and has passed `require_measurable`. `batch_size` is 0 unless the
  /// run is of batches.
  Statistics(const Settings& settings, const Scenario& scenario, std::int64_t batch_size);

  Events events() const override {
    return {.delivered = true,
            .crossed = true,
            .taken = true,
            .only_at_nodes = true,
            .any_order_in_tick = true};
  }
  void taken(const Message& message) override;
  bool crossed_together(std::uint32_t thread, std::span<const Crossing> flits) override;
  void delivered(const Delivery& delivery) override;

  /// Forgets what has been measured.
  void clear(Tick now);
  void start_recording() { warming_up_ = false; }
  /// Also ends the time over which rates are taken.
  void stop_recording(Tick now) { end_ = now; }
  std::int64_t recorded_in_flight() const { return recorded_in_flight_; }

  /// Since the last `clear`. Linear in nodes.
  Figures figures(std::size_t traffic_class, Tick now) const;
  /// The mean packet latency in cycles, with each flit under way counted as a packet that arrives
  /// now. BookSim compares this with `latency_thres`.
  double latency_with_backlog(std::size_t traffic_class, Tick now) const;

 private:
  class Samples {
   public:
    void add(std::int64_t sample);
    __int128_t sum() const { return sum_; }
    std::int64_t count() const { return count_; }
    /// Not a number if there are none.
    Figure figure(double unit) const;

   private:
    std::int64_t min_ = std::numeric_limits<std::int64_t>::max();
    std::int64_t max_ = std::numeric_limits<std::int64_t>::min();
    std::int64_t count_ = 0;
    __int128_t sum_ = 0;
  };
  struct NodeCounts {
    /// From `injected_packets` to `accepted_flits`.
    std::array<std::int64_t, 4> counts{};
    Tick queue_free;
    std::int64_t sent_in_batch = 0;
  };
  struct Class {
    bool has_replies = false;
    bool measured = true;
    std::array<Samples, Figures::count> samples;
    std::vector<NodeCounts> nodes;
    /// The flits under way, and the sum of their times of creation.
    std::int64_t backlog = 0;
    __int128_t backlog_created = 0;
  };

  /// A message that has reached the front of its source queue.
  struct Taken {
    std::uint64_t id = 0;
    Tick created;
    std::uint32_t traffic_class = 0;
    bool recorded = false;
  };
  /// One whose head has left.
  struct Packet : Taken {
    Tick head_arrived;
    std::size_t arrived = 0;
    /// When each flit entered the network.
    boost::container::small_vector<Tick, 6> injected;
  };

  bool is_reply(const Message& message) const;
  void start_packet(std::uint32_t slot, std::uint64_t id, Node source);
  void injected(const Crossing& flit);
  void ejected(const Crossing& flit, Node node);
  void follow_batch(const Delivery& delivery, Class& of);
  void count(NodeCounts& node, Figures::Name name, bool wanted = true) const;

  const Graph& graph_;
  /// By channel out of a node. Nodes come first, and so do their channels.
  std::vector<Node> sources_;
  Framing framing_;
  Tick cycle_;
  bool includes_queue_;
  bool warming_up_ = true;
  Tick start_;
  Tick end_ = kNever;
  std::vector<Class> classes_;
  /// By node, and by `Crossing::slot`.
  std::vector<boost::container::small_vector<Taken, 1>> taken_;
  std::vector<Packet> packets_;
  std::int64_t in_flight_ = 0;
  std::int64_t recorded_in_flight_ = 0;
  /// The ids that the replies to recorded requests will have.
  std::unordered_set<std::uint64_t> recorded_replies_;

  std::int64_t batch_size_;
  Tick batch_start_;
  std::uint32_t nodes_done_ = 0;
  std::int64_t unanswered_ = 0;
};

}  // namespace flitsim::booksim
