#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/clock.h"
#include "core/config/options.h"
#include "core/config/value.h"
#include "core/demand.h"
#include "core/framing.h"
#include "core/timing.h"
#include "core/units.h"
#include "core/workload.h"
#include "traffic/fluctuation.h"

namespace flitsim {

class Registry;
class ScheduleRun;
struct Setting;
struct Topology;

/// What a workload needs to know of the run, once the tick is chosen.
struct WorkloadSetup {
  Clock clock;
  Timing timing;
  /// This is entry `part` of `parts` that run together. Its ids are `part` modulo `parts`, and its
  /// random streams are its own.
  std::uint32_t part = 0;
  std::uint32_t parts = 1;
  /// Runs that differ in this draw independent messages from the same traffic.
  std::uint32_t replication = 0;
  /// The network's time when the entry's own clock reads 0.
  Tick start = {};
};

/// A request and all that answered it.
struct RoundTrip {
  /// When the request was created.
  Tick began;
  /// Of its messages, each once.
  std::span<const std::uint32_t> classes;
};

/// An entry of finite traffic that its `until` stopped before it was done.
struct CutEntry {
  /// Its position in the traffic's list.
  std::uint32_t part = 0;
  Tick until;
};

/// When a finite entry of a list ran.
struct EntryTimes {
  /// Its position in the traffic's list.
  std::uint32_t part = 0;
  Tick start;
  Tick end;
  /// Its `at`, and the positions of the entries that it is `after`.
  Tick earliest;
  std::vector<std::uint32_t> after;
};

/// An amount of traffic. A multicast is a message for each destination, but has its words once.
struct Work {
  double messages = 0;
  double words = 0;
  /// The operations of schedules that only take time.
  double computations = 0;

  Work operator*(double factor) const {
    return {messages * factor, words * factor, computations * factor};
  }
  Work& operator+=(const Work& more) {
    messages += more.messages;
    words += more.words;
    computations += more.computations;
    return *this;
  }
};

/// A workload that can say how it ended.
class TrafficRun : public Workload {
 public:
  /// Whether every message of the finite traffic has been delivered and every computation has
  /// ended. Never, if all the traffic is open-ended. Finite traffic hears of every delivery for
  /// this, though perhaps late unless it is `closed_loop`.
  virtual bool finished() const { return false; }
  /// Once `finished`: when the last operation ended or the last message arrived. Only a schedule,
  /// and finite traffic that `is_local`, need know.
  virtual Tick completion() const { return Tick{0}; }
  /// Once `finished`: the entries that were not done.
  virtual std::vector<CutEntry> cut_entries() const { return {}; }
  /// Once `finished`: the finite entries, if the traffic is a list.
  virtual std::vector<EntryTimes> entry_times() const { return {}; }
  /// For a list: the `Traffic::work` of the entries that have started, and what the network has
  /// taken of the entries that this leaves out.
  virtual std::optional<Work> work_begun() const { return {}; }
  /// Tells an entry that has waited for others, just before `start`, the network's time.
  virtual void set_start(Tick /*time*/) {}
  /// The network is empty and idle, yet the traffic has not finished: throws an InputError that
  /// says who waits for what.
  virtual void explain_stall() const {}
  /// The collectives, programs and GOAL files among the traffic.
  virtual std::vector<ScheduleRun*> schedules() { return {}; }
  /// The node whose load the message is part of: for a reply, the one that asked.
  virtual Node originator(const Message& message) const { return message.source; }
  /// The longest from a delivery until open-ended traffic has a message ready in response.
  virtual Tick reaction_time() const { return Tick{0}; }
  /// The round trip that this message ends, if it is a reply. Any thread may ask.
  virtual std::optional<RoundTrip> round_trip(const Message& /*message*/) const { return {}; }
  /// Asks it, before the start, to begin nothing from `time` on but to finish what it has begun. If
  /// it returns false, the caller drops the messages that are created from then on.
  virtual bool stop_at(Tick /*time*/) { return false; }
};

/// Some of the traffic's messages, all of one class, and the queues that they wait in at their
/// nodes. Each node has its own of every queue, and the queues of a kind are numbered from 0.
struct Leg {
  /// Who sends them to whom. It lives as long as the traffic.
  const Demand* demand = nullptr;
  std::uint32_t traffic_class = 0;
  std::uint32_t source_queue = 0;
  /// If they need a slot at their destination, and keep it until their answer has left: the queue
  /// of that slot, and the source queue of the answer.
  std::optional<std::uint32_t> endpoint_queue = {};
  std::uint32_t answer_queue = 0;
  /// Whether they answer other messages.
  bool answers = false;
  bool is_answered = false;
  /// Whether they need a slot at their destination, even one that no answer keeps.
  bool needs_slot = false;
  bool multicast = false;
  /// Of the entry that sends them. It may be empty.
  std::string_view name = {};
};

/// When an open-ended load changes.
struct LoadChanges {
  /// The last `at` of an entry that has no `until`.
  Tick last_start;
  /// The last `at` or `until` of any.
  Tick last;
  /// The first `at` of an entry that has an `until`.
  Tick first_burst = kNever;
  /// The last `until`.
  Tick last_burst_end = {};
};

inline constexpr Option kEntryClass{"class", Option::Type::integer, Option::kOptional,
                                    "its messages' place in router.classes, from 0"};
inline constexpr Option kEntryName{"name", Option::Type::text, Option::kOptional,
                                   "what results call this entry"};
inline constexpr Option kEntryAt{"at", Option::Type::time, Option::kOptional,
                                 "when it starts; 0 if not given"};
inline constexpr Option kEntryUntil{"until", Option::Type::time, Option::kOptional,
                                    "from this time on it begins nothing new"};
inline constexpr Option kEntryAfter{"after", Option::Type::any, Option::kOptional,
                                    "for finite traffic: the names of entries that must end first"};
inline constexpr Option kEntryRepeat{
    "repeat", Option::Type::integer, Option::kOptional,
    "for finite traffic: how many times it runs, one after another"};

/// The config's `timing` in its own unit, for choices that are made before the tick is.
struct NominalTimes {
  double ts = 0;
  double th = 1;
  double tw = 1;
  double switch_latency = 0;
  double copy = 0;
};

/// Checked traffic, from which any number of identical runs can start.
class Traffic : public Demand {
 public:
  static constexpr std::string_view kKind = "traffic";
  static constexpr std::array kCommonOptions{kEntryClass, kEntryName,  kEntryAt,
                                             kEntryUntil, kEntryAfter, kEntryRepeat};
  struct Context {
    const Setting& setting;
    /// Outlives the traffic.
    const Topology& topology;
    /// Whether routers store and forward, which changes the best default for a collective.
    bool store_and_forward = false;
    /// `(ts + th) / tw`: the words that could be sent in the time it takes to start a message.
    double startup_words = 1;
    NominalTimes times = {};
    /// Whether the config says for how long to measure.
    bool fixed_window = false;
    /// How many messages a node can send at once; 0 for one on each of its links.
    int ports = 1;
  };

  /// The traffic outlives the run.
  virtual std::unique_ptr<TrafficRun> start(const WorkloadSetup& setup) const = 0;

  /// Whether it ends. Open-ended traffic offers a load for as long as the run lasts.
  virtual bool finite() const = 0;
  virtual Words largest_message() const = 0;
  /// The share of its injection bandwidth that the node offers; 0 if it is silent or all is finite.
  /// That bandwidth is one word per `tw` of the node's fastest link, packet headers included.
  virtual double load(Node /*node*/) const { return 0; }
  /// For a node with a load. By default, that of independent arrivals of the largest message.
  virtual Fluctuation fluctuation(Node node) const;
  /// Whether sources hold back their load while they wait for the network.
  virtual bool throttled() const { return false; }
  /// The part of `senders_to` that is offered for ever, whatever the network does.
  virtual void open_loop_senders_to(Node destination, const Visitor& visit) const;
  virtual bool has_multicast() const { return false; }
  /// Whether it shares its data among a node's links itself, by sending to their far ends.
  virtual bool plans_links() const { return false; }
  /// About the bytes that a run takes, beyond a few dozen for each node.
  virtual std::uint64_t extra_memory() const { return 0; }
  /// About all that finite traffic sends. None if that is not known, or `until` may cut it short.
  virtual Work work() const { return {}; }
  /// How many messages it has, if their ids are their positions in a list. Otherwise 0.
  virtual std::uint64_t listed() const { return 0; }
  /// One more than the highest `traffic_class` of its messages.
  virtual std::uint32_t classes() const { return 1; }
  /// The part of the node's load that is of this class, for as long as it is offered.
  virtual double class_load(Node node, std::uint32_t traffic_class) const {
    return traffic_class + 1 == classes() ? load(node) : 0;
  }
  /// Together they hold all its messages.
  virtual std::vector<Leg> legs() const;
  /// How many source queues it can use at each node.
  virtual std::uint32_t source_queues() const { return 1; }
  /// Whether a node may refuse a message while its queue is full.
  virtual bool has_endpoint_queues() const { return false; }
  /// Whether it is finite only because it offers a load until a given time.
  virtual bool temporary() const { return false; }
  virtual LoadChanges load_changes(const Clock& /*clock*/) const { return {}; }
};

/// The factory of a kind of traffic whose constructor reads its options.
template <class Kind>
std::unique_ptr<Traffic> make_traffic(Options& options, const Traffic::Context& context) {
  return std::make_unique<Kind>(options, context);
}

/// 0 if the value is null.
std::uint32_t read_traffic_class(const Value& value);

/// From the settings that an entry used: its name, or its program's. It may be empty.
std::string entry_name(const Value& used);

/// Builds the config's `traffic`: one component, or a list of them that run together. `used`
/// receives the settings used, in the same form.
std::unique_ptr<Traffic> build_traffic(const Value& spec, const Traffic::Context& context,
                                       Value& used);

/// Adds the kinds of traffic and their parts.
void add_traffic_components(Registry& registry);

}  // namespace flitsim
