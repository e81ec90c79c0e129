#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "traffic/schedule/schedule.h"
#include "traffic/schedule/term.h"
#include "traffic/traffic.h"

namespace flitsim {

enum class Op : std::uint8_t;
struct Breakdown;

/// What is known of a parallel program apart from its schedule.
struct Theory {
  /// The problem's size. It splits evenly over the ranks if it is a multiple of `grain`.
  std::int64_t n = 0;
  std::int64_t grain = 1;
  /// The basic operations that solve it on one node. They grow as n^`degree`, logarithms aside.
  double serial_work = 0;
  int degree = 1;
  /// The textbook's time, which drops small terms. Empty where it depends on the data.
  Formula textbook = {};
  /// The order of the work that holds the efficiency, at this number of ranks.
  std::optional<Term> isoefficiency = {};
};

/// How a benchmark arrives at a job's time: each rank times itself, and a statistic is reported.
struct Stopwatch {
  enum class Statistic : std::uint8_t { max, mean, median };

  Statistic statistic = Statistic::max;
  /// A rank starts its watch when it comes to this step, and has its lead-in again there.
  std::int64_t first_step = 0;
  /// Whether it stops when its last send has ended, so that only senders have a time. Otherwise it
  /// stops after its last step.
  bool times_sends = false;
};

/// For how long a message holds its receiver's processor, apart from being combined.
struct ReceiveCost {
  /// The caller has noted it in the time base.
  Duration time = {};
  /// A message of up to this size also takes `timing.copy` for each word.
  Words copy_up_to = {};

  bool is_free() const { return time.numerator == 0 && copy_up_to == Words{0}; }
};

/// A schedule placed on a network, and what is known about it beforehand.
struct Job {
  /// For people: "all_reduce of 64 words by ring on 8 nodes".
  std::string title;
  SchedulePtr schedule;
  /// By rank, all different.
  std::vector<Node> nodes;
  /// One unit of computation. The caller has noted it in the time base.
  Duration tc;
  std::optional<ClosedForm> form = {};
  /// If it is not known, every step is produced once to find it.
  std::optional<Words> largest_message = {};
  bool has_multicast = false;
  /// Whether any send is a `rendezvous`.
  bool has_rendezvous = false;
  /// Whether one rank's messages to another must be matched in the order sent, as in MPI. It
  /// matters only where a receive could take either of two. Not with multicast.
  bool matches_in_order = false;
  /// Algorithm bandwidth is `volume` words over the time, and bus bandwidth is that times
  /// `bus_factor`. 0 where they mean nothing.
  double volume = 0;
  double bus_factor = 1;
  std::optional<Theory> theory = {};
  /// Set for a collective, whose blocks a picture can then follow.
  std::optional<Op> op = {};
  /// What each rank of a collective copies before it sends.
  Words own_block = {};
  ReceiveCost receive = {};
  std::optional<Stopwatch> stopwatch = {};
  /// Whether a send ends as soon as it is posted, so that no step waits for it.
  bool nonblocking = false;
  /// Whether any send has a `queue`.
  bool has_send_queues = false;
  /// The steps to report, if the schedule merges several of the algorithm's into one of its own.
  std::optional<std::int64_t> steps = {};
  /// The most operations in a rank's step, where that is more than a few.
  std::int64_t widest_step = 0;
  /// How many things a node does at once, as a GPU's streams do. The schedule has so many ranks in
  /// a row for each of `nodes`, of which only the first appears in results. A stream's messages go
  /// to the same stream of another node.
  Rank streams = 1;
  std::shared_ptr<const Breakdown> breakdown = {};
  /// Of a sort whose keys were given: those that each rank ends with.
  std::vector<std::vector<std::int64_t>> sorted_keys = {};

  /// Of a rank of the schedule.
  Node node_of(Rank rank) const { return nodes[rank / streams]; }
};

/// What a collective spends before its first message.
struct LeadIn {
  Tick launch;
  /// The words that take `timing.copy` each.
  Words copied;
  /// An all-to-all sends its own block to itself, which takes a startup as well.
  Tick startup;
  Tick total;
};
LeadIn lead_in(const Job& job, const Timing& timing);

/// A rank computes if any of its processors does. Otherwise it sends, from the start of `ts` until
/// the last word has left, or else it waits.
enum class Activity : std::uint8_t { computing, sending, waiting };

/// They add up to the time at which the rank finished.
struct RankTimes {
  Tick computing;
  Tick sending;
  Tick waiting;
};

/// What the steps of one phase took. Times are the mean node's, in ticks.
struct PhaseUse {
  /// Of the first stream, which computes nothing else meanwhile: all its time, and its waits.
  double time = 0;
  double waiting = 0;
  /// The time of the stream that spent most on it.
  double busy = 0;
  /// What the busiest node sent.
  Words words;
};

/// A job being run. A job that can never finish throws, as soon as that is certain, an InputError
/// that says who waits for what.
class ScheduleRun : public TrafficRun {
 public:
  using Watcher = std::function<void(Rank rank, Activity activity, Tick from, Tick to)>;

  virtual const Job& job() const = 0;
  virtual const WorkloadSetup& setup() const = 0;
  /// Set before the start, it hears of every span of every rank's timeline. It is called on
  /// the thread of that rank's node.
  virtual void watch(Watcher watcher) = 0;

  /// The step of the schedule, from 0, that sent the message. The run need not have started.
  virtual std::int64_t step_of(const Message& message) const = 0;

  /// Once `finished`: starts it again at `now`. All its totals count on.
  virtual void run_again(Tick now) = 0;
  virtual std::int64_t runs() const = 0;

  /// For each phase of the job's `breakdown`.
  virtual std::vector<PhaseUse> phases() const = 0;
  virtual RankTimes times(Rank rank) const = 0;
  /// Messages created so far.
  virtual std::uint64_t messages() const = 0;
  /// Computations begun so far.
  virtual std::uint64_t computations() const = 0;
  /// Once `finished`: what the job's `stopwatch` gives, summed over the runs, or else `completion`.
  virtual Tick reported_time() const = 0;

  std::vector<ScheduleRun*> schedules() final { return {this}; }
};

/// The job outlives the run. `nodes` counts all those of the network.
std::unique_ptr<ScheduleRun> start_job(const Job& job, std::uint32_t nodes,
                                       const WorkloadSetup& setup);

std::unique_ptr<Traffic> job_traffic(Job job, const Topology& topology);

}  // namespace flitsim
