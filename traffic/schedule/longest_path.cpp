#include "traffic/schedule/longest_path.h"

#include <algorithm>
#include <vector>

#include "core/event_heap.h"
#include "traffic/origin.h"
#include "traffic/schedule/cpu_times.h"
#include "traffic/schedule/envelope_table.h"

namespace flitsim {
namespace {

/// All that a rank sends and computes in a step follows from when the step starts. So once every
/// rank has started a step, all its arrivals are known, and with them when each rank ends it.
class LongestPath {
 public:
  using TransitOf = std::function<IdealNetwork::Transit(const Message&)>;

  LongestPath(const Job& job, const WorkloadSetup& setup, bool one_port, const TransitOf& transit)
      : job_(job),
        origin_(setup),
        cpu_times_(job, setup.clock, setup.timing),
        one_port_(one_port),
        transit_(transit),
        ranks_(job.nodes.size(), {.cpu_free = lead_in(job, setup.timing).total}) {}

  std::optional<Tick> find() && {
    for (std::uint32_t rank = 0; rank < ranks_.size(); ++rank) {
      if (!start_step(rank)) return std::nullopt;
    }
    while (under_way_.next() != kNever) {
      if (!take_arrivals(under_way_.next().count)) return std::nullopt;
      for (const std::uint32_t rank : under_way_.pop()) {
        if (ranks_[rank].unmatched != 0 || !start_step(rank)) return std::nullopt;
      }
    }
    return latest_;
  }

 private:
  struct Progress {
    std::int64_t step = -1;
    /// When all of the step that is known so far has ended.
    Tick end = {};
    Tick cpu_free;
    Tick port_free = {};
    std::uint64_t operations = 0;
    /// The hashes of the envelopes that the step awaits, less those of its arrivals.
    std::uint64_t unmatched = 0;
    std::uint32_t receives = 0;
    Merge merge = Merge::replace;
  };
  struct Arrival {
    Tick time;
    Words size;
    std::uint64_t envelope = 0;
    std::uint32_t rank = 0;
  };

  /// Takes the rank to its next step that has messages. False if that is not of the simple kind.
  bool start_step(std::uint32_t rank) {
    Progress& own = ranks_[rank];
    for (bool has_messages = false; !has_messages;) {
      own.step = job_.schedule->produce_next(rank, own.step + 1, step_);
      if (step_.operations.empty()) {
        latest_ = std::max(latest_, own.end);
        return true;
      }
      if (!step_.dependencies.empty()) return false;
      own.cpu_free = std::max(own.cpu_free, own.end);
      own.receives = 0;
      for (const Operation& operation : step_.operations) {
        if (!start(rank, own, operation)) return false;
        has_messages = has_messages || operation.kind != Operation::Kind::compute;
        ++own.operations;
      }
    }
    under_way_.push_at(Tick{own.step}, rank);
    return true;
  }

  bool start(std::uint32_t rank, Progress& own, const Operation& operation) {
    if (operation.cpu != 0 || operation.queue != 0) return false;
    if (operation.kind == Operation::Kind::receive) {
      if (own.receives++ == 0) own.merge = operation.merge;
      own.unmatched += Envelope{1, operation.peer, operation.tag}.hash();
      return operation.peer != kAny && operation.tag != kAny &&
             (own.merge == Merge::replace) == (operation.merge == Merge::replace);
    }
    // Whether it gets the processor first would depend on whether that message is already there.
    if (own.receives > 0 && cpu_times_.needs_cpu(own.merge)) return false;
    own.cpu_free = checked_sum(own.cpu_free, cpu_times_.of(operation));
    if (operation.kind == Operation::Kind::compute) {
      own.end = std::max(own.end, own.cpu_free);
      return true;
    }
    if (operation.kind != Operation::Kind::send || operation.rendezvous) return false;
    send(rank, own, operation);
    return true;
  }

  void send(std::uint32_t rank, Progress& own, const Operation& operation) {
    const Words size{operation.amount};
    const IdealNetwork::Transit transit =
        transit_(origin_.message((own.operations * ranks_.size()) + rank, job_.nodes[rank],
                                 job_.nodes[operation.peer], size, own.cpu_free));
    const Tick leaves = one_port_ ? std::max(own.cpu_free, own.port_free) : own.cpu_free;
    own.port_free = checked_sum(leaves, transit.sent);
    own.end = std::max(own.end, own.port_free);
    const Arrival arrival{checked_sum(leaves, transit.delivered), size,
                          Envelope{1, rank, operation.tag}.hash(),
                          static_cast<std::uint32_t>(operation.peer)};
    const Progress& receiver = ranks_[arrival.rank];
    if (arrival.rank != rank && receiver.step == own.step && !takes_turns(receiver)) {
      receive(arrival);
    } else {
      arrivals_.push_at(Tick{own.step}, arrival);
    }
  }

  /// Whether several of the step's messages want the processor.
  bool takes_turns(const Progress& receiver) const {
    return receiver.receives > 1 && cpu_times_.needs_cpu(receiver.merge);
  }

  /// False if a message has no receive.
  bool take_arrivals(std::int64_t step) {
    if (arrivals_.next() != Tick{step}) return true;
    in_turn_.clear();
    for (const Arrival& arrival : arrivals_.pop()) {
      if (ranks_[arrival.rank].step != step) return false;
      takes_turns(ranks_[arrival.rank]) ? in_turn_.push_back(arrival) : receive(arrival);
    }
    std::ranges::sort(in_turn_, {}, &Arrival::time);
    for (const Arrival& arrival : in_turn_) receive(arrival);
    return true;
  }

  /// The order of messages that wait together does not change when the last of them is done.
  void receive(const Arrival& arrival) {
    Progress& receiver = ranks_[arrival.rank];
    receiver.unmatched -= arrival.envelope;
    Tick end = arrival.time;
    if (cpu_times_.needs_cpu(receiver.merge)) {
      end = receiver.cpu_free = checked_sum(std::max(receiver.cpu_free, arrival.time),
                                            cpu_times_.of_receive(receiver.merge, arrival.size));
    }
    receiver.end = std::max(receiver.end, end);
  }

  const Job& job_;
  Origin origin_;
  CpuTimes cpu_times_;
  bool one_port_;
  const TransitOf& transit_;
  std::vector<Progress> ranks_;
  /// Both have steps in place of times: the ranks that have started each, and its messages that
  /// could not be received at once.
  EventHeap<std::uint32_t> under_way_;
  EventHeap<Arrival> arrivals_;
  std::vector<Arrival> in_turn_;
  Step step_;
  Tick latest_;
};

}  // namespace

std::optional<Tick> longest_path(
    const Job& job, const WorkloadSetup& setup, bool one_port,
    const std::function<IdealNetwork::Transit(const Message&)>& transit) {
  if (job.streams > 1 || job.nonblocking || job.stopwatch || job.breakdown || job.has_send_queues ||
      !setup.timing.protocols.empty()) {
    return std::nullopt;
  }
  return LongestPath(job, setup, one_port, transit).find();
}

}  // namespace flitsim
