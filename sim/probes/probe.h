#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "core/clock.h"
#include "core/setting.h"
#include "sim/fields/field.h"
#include "sim/probes/measurement.h"
#include "switching/network.h"
#include "traffic/schedule/job.h"

namespace flitsim {

/// A run that stands still, having simulated everything before `time`.
struct Sample {
  Tick time;
  /// To be read, and not advanced.
  Network& network;
  /// When the span began over which loads and links are being measured. `kNever` outside it.
  Tick measured_from;
  /// What the source queues have taken so far, packet headers included.
  Words injected;
  /// The messages that were taken and have not arrived.
  std::int64_t in_flight = 0;
  /// The nodes with open-ended traffic, or all if there are none.
  std::int64_t senders = 0;
  /// Whether the run ends here.
  bool last = false;
};

/// Watches one run, and changes nothing in it. An event that no probe wants costs nothing.
///
/// `crossed` and `forwarded` come from several threads at once, and in no order between routers.
/// What is kept for each `thread`, or for each router or link out of it, needs no lock. `fields`
/// and `write_rows` merge it, and give the same answer for any number of threads. The other events
/// come one at a time, in order of time. Any of them may throw to abandon the run.
class Probe {
 public:
  /// Each of the first six asks for the calls of its name.
  struct Events {
    bool measured = false;
    bool delivered = false;
    bool spent = false;
    bool forwarded = false;
    bool crossed = false;
    /// Implies `in_order`.
    bool taken = false;
    /// Fills the `path` of what is measured or delivered.
    bool paths = false;
    /// Makes all events come in order of time, by running the network on one thread.
    bool in_order = false;
    /// Asks for `sampled` at each `next_sample`, and when the run ends.
    bool sampled = false;
    /// Lets one call of `forwarded` serve several packets of a message that follow each other
    /// at equal intervals and without a wait, and span the gaps between them. That is much faster.
    bool merged_hops = false;
    /// `crossed` needs only the links that start or end at a node, though it may be shown others.
    bool only_at_nodes = false;
    /// With `in_order`: `delivered` needs no order of ids within a tick, which spares a sort.
    bool any_order_in_tick = false;
  };
  using RowWriter = std::function<void(const std::vector<Field>& cells)>;
  /// From `time` on, the counter of that name has that value: a router's, or else the network's.
  using CounterWriter = std::function<void(std::string_view name, std::optional<Vertex> router,
                                           Tick time, double value)>;

  virtual ~Probe() = default;
  /// Asked once, before the run.
  virtual Events events() const = 0;

  /// Asked now and then. Once it is true, `measured` and `delivered` need no longer be called,
  /// which spares the run the sorting of its deliveries on one thread.
  virtual bool has_enough() const { return false; }

  /// A measured message has arrived.
  virtual void measured(const MessageRecord& /*record*/) {}
  /// Any message has arrived, measured or not.
  virtual void delivered(const Delivery& /*delivery*/) {}
  /// A span of a node's timeline in a schedule has ended.
  virtual void spent(Node /*node*/, Activity /*activity*/, Tick /*from*/, Tick /*to*/) {}
  /// A packet's tail leaves a router. One call serves a packet of any length.
  virtual void forwarded(std::uint32_t /*thread*/, const PacketHop& /*hop*/) {}
  /// A flit starts across a link. Returns whether the probe wants more: while any does, every flit
  /// is simulated by itself. A probe that has declined may still be called.
  virtual bool crossed(std::uint32_t /*thread*/, const Crossing& /*flit*/) { return false; }
  /// The same for flits that start together, which a probe may take faster in a loop of its own.
  virtual bool crossed_together(std::uint32_t thread, std::span<const Crossing> flits) {
    return std::ranges::all_of(flits, [&](const Crossing& flit) { return crossed(thread, flit); });
  }
  /// A message has reached the front of its source queue.
  virtual void taken(const Message& /*message*/) {}
  /// Asked before the run and after each sample, which it must then be later than.
  virtual Tick next_sample() const { return kNever; }
  virtual void sampled(const Sample& /*sample*/) {}

  /// After the run: the result's `probes.NAME`.
  virtual Field fields() const { return {}; }
  /// After the run: the rows of NAME.csv, if the class has a `kColumns`.
  virtual void write_rows(const RowWriter& /*write*/) const {}
  /// After the run: what `run --trace` shows as counters, each in order of time.
  virtual void write_counters(const CounterWriter& /*write*/) const {}
};

/// What a registered probe starts from. All that it refers to outlives the probe's last event, and
/// all but the window outlives the probe.
struct ProbeSetup {
  const NetworkSetup& network;
  const Clock& clock;
  /// It opens and closes as the run goes.
  const Window& window;
  /// Every `thread` is below this.
  std::uint32_t threads = 1;
};

/// A probe as a config names it, with its options read. It starts a new `Probe` for each run.
struct ProbeType {
  static constexpr std::string_view kKind = "probe";
  using Context = Setting;

  std::function<std::unique_ptr<Probe>(const ProbeSetup&)> start;
  /// The header of its table, such as "node,count". Empty if it has none.
  std::string_view columns;
};

/// The type whose probes are made by `Class(setup, arguments...)`.
template <class Class, class... Arguments>
std::unique_ptr<ProbeType> probe_type(const Arguments&... arguments) {
  auto type = std::make_unique<ProbeType>();
  type->start = [=](const ProbeSetup& setup) -> std::unique_ptr<Probe> {
    return std::make_unique<Class>(setup, arguments...);
  };
  if constexpr (requires { Class::kColumns; }) type->columns = Class::kColumns;
  return type;
}

/// Hands each measured message to a function.
class MessageProbe final : public Probe {
 public:
  explicit MessageProbe(std::function<void(const MessageRecord&)> take, bool paths = false)
      : take_(std::move(take)), paths_(paths) {}

  Events events() const override { return {.measured = true, .paths = paths_}; }
  bool has_enough() const override { return left_ == 0; }
  void measured(const MessageRecord& record) override {
    if (has_enough()) return;
    --left_;
    take_(record);
  }
  /// Leaves out all but the first so many.
  void limit(std::uint64_t messages) { left_ = messages; }

 private:
  std::function<void(const MessageRecord&)> take_;
  bool paths_;
  std::uint64_t left_ = ~std::uint64_t{0};
};

}  // namespace flitsim
