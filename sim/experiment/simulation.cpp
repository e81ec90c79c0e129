#include "sim/experiment/simulation.h"

#include <algorithm>
#include <cmath>
#include <span>
#include <utility>

#include "core/real.h"
#include "sim/config/buffers.h"
#include "sim/config/protocol_settings.h"
#include "sim/experiment/word_count.h"
#include "traffic/shared_signals.h"

namespace flitsim {
namespace {

using namespace std::chrono_literals;

/// A scan reads each VC once, which is far cheaper than this many flit visits.
constexpr std::int64_t kVisitsPerVcBetweenLooks = 16;
constexpr auto kReportEvery = 200ms;
constexpr auto kShortSlice = 25ms;

/// A slice that grew while packets moved as convoys must still end soon once they move one by one.
Tick longest_slice(const NetworkSetup& network) {
  constexpr double kMostPacketHops = 1 << 20;
  if (!network.framing.packet || network.graph->channels() == 0) return kLastTick;
  const Tick tw = std::ranges::max(network.timing.links, {}, &LinkTiming::tw).tw;
  const double packets = std::max(1.0, kMostPacketHops / network.graph->channels());
  const double ticks =
      packets * static_cast<double>(tw.count) * static_cast<double>(network.framing.packet->count);
  return Tick{std::llround(std::clamp(ticks, 1.0, static_cast<double>(kLastTick.count) / 2))};
}

/// The engine counts each flit at each router in 64 bits. A link's own count is bounded by time.
void require_countable_flits(const NetworkSetup& setup, Network& network) {
  // It would take days to simulate enough messages of this size.
  constexpr Words kHarmless{1 << 24};
  if (setup.framing.on_wire(setup.largest_message) <= kHarmless) return;
  double words = 0;
  for (Channel channel; channel.index < setup.graph->channels(); ++channel.index) {
    words += real(network.carried(channel));
  }
  for (Node node; node.index < setup.graph->nodes(); ++node.index) {
    words += real(network.ejected(node));
  }
  require_countable(words);
}

}  // namespace

Simulation::Simulation(const Scenario& scenario, const RunOptions& options,
                       std::uint32_t replication)
    : scenario_(scenario),
      options_(options),
      model_(scenario.network()),
      sources_(scenario, window_, replication),
      counts_down_(scenario.traffic()->finite() && !sources_.closed_loop()),
      has_round_trips_(std::ranges::any_of(scenario.traffic()->legs(), &Leg::answers)),
      totals_(static_cast<std::size_t>(options.threads)),
      by_source_(scenario.topology().graph.nodes()) {
  NetworkSetup setup = scenario.network();
  if (setup.classes.size() > 1) {
    for (DeliveryTotals& own : totals_) own.classes.resize(setup.classes.size());
  }
  start_probes(setup);
  setup.threads = options.threads;
  setup.spares_threads = options.spares_threads;
  protocols_ = protocol_layer(sources_, scenario, /*observed=*/true);
  Workload& workload = protocols_ ? static_cast<Workload&>(*protocols_) : sources_;
  controller_ = control_signals(workload, scenario.topology(), setup.queues);
  network_ = make_network(setup, controller_ ? *controller_ : workload, *this);
  for (const LinkTiming& link : setup.timing.links) {
    hop_time_ = std::max(hop_time_, checked_sum(link.th, link.tw * setup.framing.flit.count));
  }
  slice_ = hop_time_;
}

void Simulation::start_probes(NetworkSetup& setup) {
  for (const NamedProbe& named : scenario_.probes()) {
    probes_.push_back(named.type->start({scenario_.network(), scenario_.clock(), window_,
                                         static_cast<std::uint32_t>(options_.threads)}));
    subscribers_.add(*probes_.back(), setup);
  }
  for (Probe* probe : options_.probes) subscribers_.add(*probe, setup);
  sources_.watch(subscribers_.taken);
  if (setup.report_in_order) sources_.keep_order();

  std::vector<std::uint32_t> job_parts;
  bool sends = false;
  for (ScheduleRun* run : sources_.schedules()) {
    job_parts.push_back(run->setup().part);
    sends = sends || run->job().largest_message != Words{0};
    if (subscribers_.spent.empty()) continue;
    const bool at_once = setup.report_in_order;
    run->watch([this, run, at_once](Rank rank, Activity activity, Tick from, Tick to) {
      const Tick start = run->setup().start;
      spans_.add({start + to, run->job().nodes[rank], run->setup().part, activity, start + from});
      if (at_once) spans_.report_before(kNever, subscribers_.spent);
    });
  }
  if (!sends) return;
  subscribers_.add(contention_.emplace(scenario_.network(), std::move(job_parts)), setup);
}

void Simulation::restart_traffic(std::uint32_t replication) {
  // The messages under way were taken before 0, so they must arrive before any counts.
  totals_.front().deliveries = -in_flight();
  ejected_earlier_ += ejected();
  origin_ += std::exchange(now_, Tick{0});
  sources_.restart(scenario_, replication, origin_ - scenario_.timing().ts);
}

Words Simulation::ejected() {
  if (protocols_) return unpadded_;
  Words words;
  const std::uint32_t nodes = scenario_.topology().graph.nodes();
  for (Node node{0}; node.index < nodes; ++node.index) words += network_->ejected(node);
  return words - ejected_earlier_;
}

void Simulation::begin_phase(std::string_view name, std::optional<Tick> until) {
  progress_.phase = name;
  progress_.until = until;
}

void Simulation::advance_to(Tick time) {
  const Tick target = checked_sum(time, origin_);
  const bool watched = options_.on_progress || forecast_;
  const Tick longest = std::max(hop_time_, longest_slice(scenario_.network()));
  while (watched && network_->next_event() < target - slice_) {
    const WallClock::time_point before = WallClock::now();
    now_ = std::max(now_, network_->next_event() + slice_ - origin_);
    advance_network(now_ + origin_);
    const WallClock::time_point after = WallClock::now();
    if (after - before < kShortSlice) slice_ = std::min(slice_ * 2, longest);
    if (after - before > kReportEvery) slice_ = Tick{divide_up(slice_.count, 2)};
    report_progress();
  }
  advance_network(target);
  require_countable_flits(scenario_.network(), *network_);
  now_ = time;
  if (watched) report_progress();
}

std::optional<Tick> Simulation::ended_at() const {
  return sources_.senders().empty() ? sources_.finished_at() : std::nullopt;
}

Sample Simulation::sample_at(Tick time, bool last) {
  const Sources::Tally taken = sources_.total();
  const std::int64_t senders = std::ssize(sources_.senders());
  return {.time = time,
          .network = *network_,
          .measured_from = metered_from_,
          .injected = taken.words,
          .in_flight = taken.messages - deliveries(),
          .senders = senders > 0 ? senders : scenario_.topology().graph.nodes(),
          .last = last};
}

void Simulation::advance_network(Tick time) {
  while (!subscribers_.sampled.empty()) {
    Probe* probe = std::ranges::min(subscribers_.sampled, {}, &Probe::next_sample);
    const Tick due = probe->next_sample();
    if (due > time) break;
    advance_between_samples(due);
    if (ended_at().value_or(kNever) < due) break;
    probe->sampled(sample_at(due, false));
  }
  advance_between_samples(time);
}

void Simulation::advance_between_samples(Tick time) {
  subscribers_.drop_satisfied();
  network_->advance_until(time);
  spans_.report_before(kNever, subscribers_.spent);
  for (DeliveryTotals& other : std::span(totals_).subspan(1)) totals_.front().take_over(other);
}

void Simulation::report_progress() {
  if (WallClock::now() - last_report_ < kReportEvery) return;
  last_report_ = WallClock::now();
  if (forecast_) update_forecast();
  if (!options_.on_progress) return;
  progress_.now = now_;
  progress_.delivered = deliveries();
  options_.on_progress(progress_);
}

void Simulation::update_forecast() {
  const double seconds = std::chrono::duration<double>(WallClock::now() - started_).count();
  if (!forecast_ || !forecast_->is_due(seconds)) return;
  const Traffic& traffic = *scenario_.traffic();
  const std::optional<Work> begun = sources_.traffic().work_begun();
  const Work all = traffic.work();
  Work left = begun.value_or(all);
  const Work waiting{std::max(0.0, all.messages - left.messages),
                     std::max(0.0, all.words - left.words),
                     std::max(0.0, all.computations - left.computations)};
  const Sources::Tally taken = sources_.total();
  const Words under_way = std::max(Words{0}, taken.injected - ejected());
  left +=
      {-static_cast<double>(deliveries()), static_cast<double>((under_way - taken.payload).count)};
  for (const ScheduleRun* run : sources_.schedules()) {
    left.computations -= static_cast<double>(run->computations());
  }
  const auto ticks_to = [&](Tick time) { return static_cast<double>((time - now_).count); };
  const LoadChanges changes = traffic.load_changes(scenario_.clock());
  const std::optional<Tick> limit = scenario_.run().limit;
  const std::optional<std::string> warning =
      forecast_->add({seconds, left, ticks_to(changes.last_burst_end),
                      limit ? std::optional(ticks_to(*limit)) : std::nullopt, waiting});
  if (warning && options_.on_warning) options_.on_warning(*warning);
}

std::int64_t Simulation::work() {
  const NetworkSetup& setup = scenario_.network();
  const std::optional<std::int64_t> each = setup.router->packet_work(setup);
  const std::int64_t visits = network_->flit_visits();
  if (!each || setup.longest_packet() <= *each) return visits;
  return std::min(visits, *each * network_->activity().allocations);
}

void Simulation::watch_for_deadlock() {
  const Graph& graph = scenario_.topology().graph;
  const std::int64_t vcs =
      (std::int64_t{graph.channels()} + graph.nodes()) * scenario_.network().vcs;
  const std::int64_t visits = network_->flit_visits();
  const bool at_rest = std::exchange(visits_at_last_watch_, visits) == visits;
  if (at_rest || visits - visits_at_last_look_ >= kVisitsPerVcBetweenLooks * vcs) {
    look_for_deadlock();
  }
}

void Simulation::look_for_deadlock() {
  if (deadlocked_) return;
  visits_at_last_look_ = network_->flit_visits();
  if (in_flight() == 0) return;
  deadlock_ = network_->find_deadlock();
  deadlocked_ = !deadlock_.empty() || network_->next_event() == kNever;
}

void Simulation::open_window(Tick batch_width) {
  window_.start = now_;
  const Tick width = std::max(batch_width, Tick{1});
  for (DeliveryTotals& own : totals_) {
    own.batches = own.waits = BatchMeans(width);
    own.round_trips = LatencySeries(width);
    for (ClassTotals& each : own.classes) each.latencies = each.round_trips = own.round_trips;
  }
  watches_transient_ = false;
}

bool Simulation::needs_order() const {
  // Whether a delivery of the background counts depends on whether the finite traffic has ended.
  const bool has_background = scenario_.traffic()->finite() && !sources_.senders().empty();
  return !subscribers_.sorted.empty() ||
         (!subscribers_.measured.empty() && window_.start != kNever) || counts_down_ ||
         watches_transient_ || has_background ||
         (!subscribers_.spent.empty() && !sources_.schedules().empty());
}

void Simulation::delivered(const Delivery& delivery) {
  spans_.report_before(delivery.delivered, subscribers_.spent);
  delivered_on(0, delivery);
}

bool Simulation::crossed(std::uint32_t thread, const Crossing& crossing) {
  return crossed_together(thread, {&crossing, 1});
}

bool Simulation::crossed_together(std::uint32_t thread, std::span<const Crossing> crossings) {
  bool wanted = false;
  for (Probe* probe : subscribers_.crossed) wanted |= probe->crossed_together(thread, crossings);
  return wanted;
}

void Simulation::forwarded(std::uint32_t thread, const PacketHop& hop) {
  for (Probe* probe : subscribers_.forwarded) probe->forwarded(thread, hop);
}

void Simulation::delivered_on(std::uint32_t thread, const Delivery& delivery) {
  if (!protocols_) {
    count(thread, delivery, std::nullopt);
    return;
  }
  const auto arrival = protocols_->observe(
      delivery.message, model_.transit(delivery.message.size, delivery.hops, delivery.path));
  if (!arrival) return;
  Delivery own = delivery;
  own.message = arrival->message;
  own.source_wait += arrival->handshake_wait;
  unpadded_ += scenario_.network().framing.on_wire(own.message.size);
  count(thread, own, arrival->handshake);
}

inline void Simulation::count(std::uint32_t thread, const Delivery& delivery,
                              std::optional<Tick> handshake) {
  DeliveryTotals& own = totals_[thread];
  ++own.deliveries;
  if (!own.classes.empty()) {
    own.classes[delivery.message.traffic_class].delivered +=
        scenario_.network().framing.on_wire(delivery.message.size);
  }
  for (Probe* probe : subscribers_.delivered) probe->delivered(delivery);
  if (counts_down_) sources_.delivered(delivery.message, delivery.delivered);
  // Background traffic runs on to the end of the epoch, but counts only until the job is done.
  if (delivery.delivered > sources_.finished_at().value_or(kNever)) return;
  own.last_delivery = std::max(own.last_delivery, delivery.delivered);
  const bool measured = window_.holds(delivery.message.created);
  if (!measured && !watches_transient_) return;

  const Tick latency = delivery.delivered - delivery.message.created;
  const Tick model = model_.latency(delivery.message.size, delivery.hops, delivery.path, handshake);
  const Tick ts = scenario_.timing().ts;
  own.longest_latency = std::max(own.longest_latency, latency - ts);
  own.longest_wait = std::max(own.longest_wait, delivery.source_wait);
  own.model_total += (model - ts).count;
  ++own.modelled;
  if (measured) {
    measure(delivery, model, own);
  } else {
    transient_.add(latency.count);
  }
}

void Simulation::measure(const Delivery& delivery, Tick model, DeliveryTotals& into) {
  MessageRecord record = record_of(delivery, model);
  into.measured.add(record);
  const Tick offset = record.message.created - window_.start;
  into.batches.add(offset, (record.latency() - scenario_.timing().ts).count);
  into.waits.add(offset, (record.latency() - model).count);
  SourceLatency& source = by_source_[record.message.source.index];
  source.total += record.latency().count;
  ++source.messages;
  if (has_round_trips_ || !into.classes.empty()) measure_classes(delivery, into);
  record.path = delivery.path;
  for (Probe* probe : subscribers_.measured) probe->measured(record);
}

void Simulation::measure_classes(const Delivery& delivery, DeliveryTotals& into) const {
  const Message& message = delivery.message;
  const Tick offset = message.created - window_.start;
  const std::optional<RoundTrip> trip = sources_.traffic().round_trip(message);
  if (trip) into.round_trips.add(offset, delivery.delivered - trip->began);
  if (into.classes.empty()) return;
  ClassTotals& own = into.classes[message.traffic_class];
  own.latencies.add(offset, delivery.delivered - message.created);
  if (!trip) return;
  for (const std::uint32_t each : trip->classes) {
    into.classes[each].round_trips.add(offset, delivery.delivered - trip->began);
  }
}

Tick Simulation::typical_model() const {
  if (totals().modelled == 0) return Tick{0};
  return Tick{static_cast<std::int64_t>(totals().model_total / totals().modelled)};
}

std::optional<SourceSpread> Simulation::source_spread() const {
  std::optional<SourceSpread> spread;
  for (Node node{0}; node.index < by_source_.size(); ++node.index) {
    const SourceLatency& source = by_source_[node.index];
    if (source.messages == 0) continue;
    const double mean = static_cast<double>(source.total) / static_cast<double>(source.messages);
    if (!spread) spread = {mean, mean, node};
    spread->min = std::min(spread->min, mean);
    if (mean > spread->max) spread = {spread->min, mean, node};
  }
  return spread;
}

RunResult Simulation::result(Status status, Stop stop, bool with_intervals) {
  RunResult result{.status = deadlocked_ ? Status::deadlocked : status,
                   .stop = deadlocked_ ? Stop::deadlock : stop,
                   .end_time = now_ + origin_,
                   .window_start = std::min(window_.start, now_),
                   .window_end = std::min(window_.end, now_),
                   .created = sources_.total().messages,
                   .delivered = deliveries(),
                   .measured = measured(),
                   .model = totals().measured.model(),
                   .deadlock = deadlock_};
  if (result.status == Status::completed) {
    result.latency = totals().measured.latency();
    result.round_trip = totals().round_trips.summary(with_intervals);
    result.source_latency = source_spread();
  }
  for (const ClassTotals& each : classes()) {
    ClassResult& own = result.classes.emplace_back(ClassResult{.measured = each.latencies.count()});
    if (result.status != Status::completed) continue;
    own.latency = each.latencies.summary(with_intervals);
    own.round_trip = each.round_trips.summary(with_intervals);
  }
  if (result.latency && result.latency->stalled > 0) {
    result.buffer_needed = buffer_that_ends_stalls(scenario_.network());
  }
  result.activity = network_->activity();
  for (Probe* probe : subscribers_.sampled) {
    probe->sampled(sample_at(ended_at().value_or(result.end_time), true));
  }
  for (const auto& probe : probes_) result.probes.push_back({probe->fields(), probe});
  result.flit_visits = network_->flit_visits();
  result.wall_seconds = std::chrono::duration<double>(WallClock::now() - started_).count();
  return result;
}

void Simulation::add_jobs(RunResult& result) const {
  bool late = false;
  for (const ScheduleRun* run : sources_.schedules()) {
    if (!run->finished()) continue;
    const JobResult& job = result.jobs.emplace_back(
        TimedJob{job_result(*run, scenario_, {options_.threads, options_.spares_threads}),
                 run->setup().start});
    late = late || job.time > job.model.time;
  }
  if (late && contention_) result.contended = contention_->worst();
}

}  // namespace flitsim
