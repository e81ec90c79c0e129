#include "sim/experiment/sources.h"

#include "core/real.h"
#include "core/topology/link_timing.h"
#include "sim/experiment/word_count.h"

namespace flitsim {

Sources::Sources(const Scenario& scenario, const Window& window, std::uint32_t replication)
    : window_(window),
      framing_(scenario.network().framing),
      classes_(scenario.network().classes.size()) {
  begin(scenario, replication);
}

void Sources::restart(const Scenario& scenario, std::uint32_t replication, Tick delay) {
  delay_ = delay;
  stopped_ = false;
  senders_.clear();
  talkers_.clear();
  begin(scenario, replication);
  run_->start(*host_);
  for (const Node node : talkers_) host_->poke(node);
}

void Sources::begin(const Scenario& scenario, std::uint32_t replication) {
  // To open-ended traffic a delay is a longer startup, except for the times of creation.
  Timing timing = scenario.timing();
  timing.ts = checked_sum(timing.ts, delay_);
  run_ = scenario.traffic()->start(
      {.clock = scenario.clock(), .timing = timing, .replication = replication});
  tallies_.assign(scenario.topology().graph.nodes(), {});
  if (classes_ > 1) class_words_.assign(tallies_.size() * classes_, {});
  if (run_->closed_loop()) answered_ = decltype(answered_)(tallies_.size());
  const Graph& graph = scenario.topology().graph;
  if (scenario.network().endpoint_queues) refused_.assign(graph.nodes(), {});
  const LoadLinks links(scenario.topology());
  const bool replies = run_->closed_loop() && !scenario.traffic()->finite();
  for (Node node{0}; node.index < graph.nodes(); ++node.index) {
    const double load = scenario.traffic()->load(node);
    if (load > 0 || replies) talkers_.push_back(node);
    if (load <= 0) continue;
    senders_.push_back({node, load, static_cast<double>(links.tw(node, scenario.timing()).count)});
  }
}

void Sources::start(WorkloadHost& host) {
  host_ = &host;
  divided_ = run_->closed_loop() && host.groups() > 1;
  run_->start(host);
}

void Sources::count(Message& message) {
  message.created += delay_;
  for (Probe* probe : probes_) probe->taken(message);
  add_to_tallies(message);
}

void Sources::add_to_tallies(const Message& message) {
  const std::int64_t copies = message.group == nullptr ? 1 : std::ssize(*message.group);
  const Words words = framing_.on_wire(message.size);
  Tally& tally = tallies_[message.source.index];
  require_countable(real(tally.injected) + (real(words) * static_cast<double>(copies)));
  tally.messages += copies;
  tally.words += words;
  tally.injected += words;
  tally.payload += message.size;
  if (window_.holds(message.created)) {
    tally.measured += copies;
    tally.measured_words += words;
    if (classes_ > 1) {
      class_words_[(message.source.index * classes_) + message.traffic_class] +=
          Words{words.count * copies};
    }
  }
}

bool Sources::count_unsent(Tick startup) {
  constexpr std::int64_t kMostUnsent = 10'000'000;
  std::int64_t unsent = 0;
  for (Node node{0}; node.index < tallies_.size(); ++node.index) {
    while (run_->next_ready(node) != kNever && run_->next_ready(node) - startup < window_.end) {
      if (++unsent > kMostUnsent) return false;
      add_to_tallies(run_->take(node));
    }
  }
  return true;
}

Words Sources::measured_words(std::uint32_t traffic_class) const {
  Words words;
  for (std::size_t at = traffic_class; at < class_words_.size(); at += classes_) {
    words += class_words_[at];
  }
  return words;
}

Sources::Tally Sources::tally(Node node) const {
  Tally own = tallies_[node.index];
  if (!answered_.empty()) own.words += Words{answered_[node.index].load()};
  return own;
}

Sources::Tally Sources::total() const {
  Tally total;
  double injected = 0;
  for (const Tally& tally : tallies_) injected += real(tally.injected);
  require_countable(injected);
  for (const std::atomic<std::int64_t>& words : answered_) total.words += Words{words.load()};
  for (const Tally& tally : tallies_) {
    total.messages += tally.messages;
    total.measured += tally.measured;
    total.words += tally.words;
    total.injected += tally.injected;
    total.payload += tally.payload;
    total.measured_words += tally.measured_words;
  }
  return total;
}

void Sources::sent(const Message& message, Tick now) {
  if (const Node originator = run_->originator(message); originator != message.source) {
    const Words words = framing_.on_wire(message.size);
    tallies_[message.source.index].words -= words;
    answered_[originator.index].fetch_add(words.count, std::memory_order_relaxed);
  }
  run_->sent(message, now);
  notice_end(now);
}

void Sources::delivered(const Message& message, Tick now) {
  run_->delivered(message, now);
  notice_end(now);
}

/// All that wait at a node ask again together, so it is enough to remember one.
bool Sources::admit(const Message& message) {
  const bool admitted = run_->admit(message);
  std::optional<std::uint64_t>& refused = refused_[message.destination.index];
  if (!admitted) refused = message.id;
  if (admitted && refused == message.id) refused.reset();
  return admitted;
}

void Sources::alarm_in(std::uint32_t group, Tick now) {
  run_->alarm_in(group, now);
  notice_end(now);
}

void Sources::synchronize() {
  if (!divided_) return;
  run_->synchronize();
  if (!finished_at_ && run_->finished()) finished_at_ = run_->completion();
}

void Sources::notice_end(Tick now) {
  if (!divided_ && !finished_at_ && run_->finished()) finished_at_ = now;
}

}  // namespace flitsim
