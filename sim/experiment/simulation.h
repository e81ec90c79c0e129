#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "sim/experiment/delivery_totals.h"
#include "sim/experiment/experiment.h"
#include "sim/experiment/forecast.h"
#include "sim/experiment/sources.h"
#include "sim/model/latency.h"
#include "sim/probes/span_buffer.h"
#include "sim/probes/subscribers.h"
#include "sim/stats/transient.h"
#include "traffic/protocol_layer.h"

namespace flitsim {

/// A network in motion with its instruments. Its driver decides what to measure and when to stop.
class Simulation final : private Observer {
 public:
  /// Both outlive it. Each replication has messages of its own.
  Simulation(const Scenario& scenario, const RunOptions& options, std::uint32_t replication = 0);

  const Scenario& scenario() const { return scenario_; }
  const RunOptions& options() const { return options_; }
  Network& network() { return *network_; }
  const Sources& sources() const { return sources_; }
  /// Open-ended traffic does at time t + ts what it would do at t with no startup. This makes every
  /// time here a time of creation, so that a long startup costs nothing. Called before all else.
  void skip_startup(Tick startup) { origin_ = startup; }
  /// Whether `restart_traffic` is possible: the traffic is open-ended and waits for no delivery.
  bool can_restart_traffic() const {
    return !scenario_.traffic()->finite() && !sources_.closed_loop() && !protocols_;
  }
  /// Starts the scenario's traffic, whose load may have changed, anew in the network as it stands.
  /// What waits at the sources is dropped, and time and the counts of messages start again from 0.
  /// The startup has been skipped, and no window has been opened.
  void restart_traffic(std::uint32_t replication);
  Tick now() const { return now_; }
  /// Words that have left the network since time 0. Linear in nodes.
  Words ejected();
  /// When the node's next message was or will be ready, in the time of `now`.
  Tick next_ready(Node node) const { return sources_.next_ready(node) - origin_; }
  /// The ticks for which the node's next message has been ready.
  double lag(Node node) const {
    return static_cast<double>(std::max(Tick{0}, now_ - next_ready(node)).count);
  }
  /// The longest that one flit takes over one link: the scale of the shortest useful step.
  Tick hop_time() const { return hop_time_; }

  /// Names what follows, for the progress report.
  void begin_phase(std::string_view name, std::optional<Tick> until = {});
  void advance_to(Tick time);
  /// From now on, `advance_to` warns or throws if the finite traffic is far from its end.
  void start_forecast() { forecast_.emplace(); }

  /// Looks for a deadlock if no flit has moved since the last call, or if enough have since the
  /// last look to hide its cost.
  void watch_for_deadlock();
  void look_for_deadlock();
  bool deadlocked() const { return deadlocked_; }

  /// Feeds deliveries to `transient()` until the window opens.
  void watch_transient() { watches_transient_ = true; }
  const TransientDetector& transient() const { return transient_; }
  /// Measures the messages created from now on.
  void open_window(Tick batch_width);
  /// Measures none created from now on.
  void close_window() { window_.end = now_; }
  /// No more messages leave the source queues.
  void stop_sources() { sources_.stop(); }
  /// Ends the run by counting the messages of the closed window that still wait at their sources.
  /// Returns false if they are too many.
  bool count_unsent() { return sources_.count_unsent(scenario_.timing().ts); }
  const Window& window() const { return window_; }
  /// Tells the probes that loads and links are measured from now on, or no longer.
  void set_metering(bool on) { metered_from_ = on ? now_ + origin_ : kNever; }
  /// Of the measured latencies less the startup, and of what they exceed their models by.
  BatchMeans& batches() { return totals_.front().batches; }
  const BatchMeans& waits() const { return totals().waits; }

  /// What the run has cost so far: its flit visits, or less where the router moves long packets
  /// whole. It depends on the config alone. Linear in VCs for such a router.
  std::int64_t work();
  std::int64_t deliveries() const { return totals().deliveries; }
  /// Linear in nodes.
  std::int64_t in_flight() const { return sources_.total().messages - deliveries(); }
  std::int64_t measured() const { return totals().measured.count(); }
  Tick last_delivery() const { return totals().last_delivery; }
  /// These are over the messages that were watched or measured, and 0 before the first. They leave
  /// out the startup.
  Tick typical_model() const;
  Tick longest_latency() const { return totals().longest_latency; }
  /// The most that one of them waited at its source.
  Tick longest_wait() const { return totals().longest_wait; }

  /// Empty unless the router has several classes.
  const std::vector<ClassTotals>& classes() const { return totals().classes; }

  /// What the messages say of a run that ended in this way, unless it deadlocked. Means get their
  /// intervals only if the caller has found the window long enough.
  RunResult result(Status status, Stop stop, bool with_intervals = false);
  /// Adds the traffic's schedules, which have finished.
  void add_jobs(RunResult& result) const;

 private:
  using WallClock = std::chrono::steady_clock;
  struct SourceLatency {
    __int128_t total = 0;
    std::int64_t messages = 0;
  };

  const DeliveryTotals& totals() const { return totals_.front(); }
  /// Also makes the network report what they want.
  void start_probes(NetworkSetup& setup);
  void advance_network(Tick time);
  void advance_between_samples(Tick time);
  /// When the traffic ended, if it has and nothing else is left to watch.
  std::optional<Tick> ended_at() const;
  Sample sample_at(Tick time, bool last);
  bool needs_order() const override;
  void delivered(const Delivery& delivery) override;
  void delivered_on(std::uint32_t thread, const Delivery& delivery) override;
  bool crossed(std::uint32_t thread, const Crossing& crossing) override;
  bool crossed_together(std::uint32_t thread, std::span<const Crossing> crossings) override;
  void forwarded(std::uint32_t thread, const PacketHop& hop) override;
  void count(std::uint32_t thread, const Delivery& delivery, std::optional<Tick> handshake);
  void measure(const Delivery& delivery, Tick model, DeliveryTotals& into);
  void measure_classes(const Delivery& delivery, DeliveryTotals& into) const;
  void report_progress();
  void update_forecast();
  std::optional<SourceSpread> source_spread() const;

  WallClock::time_point started_ = WallClock::now();
  const Scenario& scenario_;
  const RunOptions& options_;
  LatencyModel model_;
  Window window_;
  Sources sources_;
  /// Only with `timing.protocols`: what stands between the sources and the network, and the words
  /// that it has delivered, without padding or control messages.
  std::unique_ptr<ProtocolLayer> protocols_;
  Words unpadded_;
  /// Whether the traffic must hear of deliveries, to know its end, and the network does not tell
  /// it.
  bool counts_down_;
  /// Whether any message is a reply.
  bool has_round_trips_;
  /// The config's.
  std::vector<std::shared_ptr<Probe>> probes_;
  /// Only if the traffic has schedules.
  std::optional<ContentionProbe> contention_;
  Subscribers subscribers_;
  SpanBuffer spans_;
  /// Only where switches share control signals.
  std::unique_ptr<Workload> controller_;
  std::unique_ptr<Network> network_;
  /// The network's time when `now_` is 0.
  Tick origin_;
  Tick now_;
  Words ejected_earlier_;
  Tick hop_time_;
  Tick metered_from_ = kNever;

  /// By thread. Whenever the network stands still, the first has them all.
  std::vector<DeliveryTotals> totals_;
  bool watches_transient_ = false;
  TransientDetector transient_;
  std::vector<SourceLatency> by_source_;

  bool deadlocked_ = false;
  std::vector<Waiter> deadlock_;
  std::int64_t visits_at_last_watch_ = 0;
  std::int64_t visits_at_last_look_ = 0;

  std::optional<Forecast> forecast_;
  Progress progress_;
  WallClock::time_point last_report_ = started_;
  /// The simulated time between two looks at the wall clock.
  Tick slice_;
};

}  // namespace flitsim
