#include "sim/booksim/statistics.h"

#include <algorithm>

namespace flitsim::booksim {
namespace {

double real(Tick time) { return static_cast<double>(time.count); }

}  // namespace

void Statistics::Samples::add(double sample) {
  min_ = std::min(min_, sample);
  max_ = std::max(max_, sample);
  sum_ += sample;
  ++count_;
}

void Statistics::Samples::add(const Samples& other) {
  min_ = std::min(min_, other.min_);
  max_ = std::max(max_, other.max_);
  sum_ += other.sum_;
  count_ += other.count_;
}

Figure Statistics::Samples::figure(double unit) const {
  constexpr double kNone = std::numeric_limits<double>::quiet_NaN();
  if (count_ == 0) return {kNone, kNone, kNone};
  return {min_ / unit, sum_ / static_cast<double>(count_) / unit, max_ / unit};
}

Statistics::Statistics(const Settings& settings, const Scenario& scenario, Mode mode)
    : graph_(scenario.topology().graph),
      cycle_(scenario.clock().ticks_per_unit()),
      includes_queue_(settings.flag("include_queuing")),
      classes_(read_classes(settings)) {
  for (std::size_t index = 0; index < classes_.size(); ++index) {
    classes_[index].has_replies = read_flag(settings.of_class("use_read_write", index));
    classes_[index].nodes.resize(graph_.nodes());
  }
  if (mode == Mode::batch) {
    batch_size_ = settings.integer("batch_size", 1);
    return;
  }
  start_ = scenario.run().warmup.value_or(Tick{0});
  if (const std::optional<Tick> span = scenario.run().measure) end_ = checked_sum(start_, *span);
}

/// Each node has one link in and one out, and the links out are the first channels.
void Statistics::attach(RunOptions& options) {
  options.on_crossing = [this](const Crossing& flit) {
    if (flit.channel.index < graph_.nodes()) {
      injected(flit, classes_[flit.message % classes_.size()]);
    } else if (graph_.is_node(graph_.target(flit.channel))) {
      ejected(flit, classes_[flit.message % classes_.size()]);
    }
  };
  options.on_window_closed = [this](Tick time) { closed_ = time; };
  options.on_delivery = [this](const Delivery& delivery) { delivered(delivery); };
}

void Statistics::count(NodeCounts& node, Figures::Name name, Tick time) const {
  if (time >= start_ && time < end_) ++node.counts[name - Figures::injected_packets];
}

/// Most flits follow one of their own packet, which saves a look-up.
Statistics::Trip& Statistics::trip_of(const Crossing& flit, Trip*& last) {
  Trip& trip = last != nullptr && last->message == flit.message ? *last : trips_[flit.message];
  trip.message = flit.message;
  last = flit.tail ? nullptr : &trip;
  return trip;
}

void Statistics::injected(const Crossing& flit, Class& of) {
  NodeCounts& node = of.nodes[flit.channel.index];
  Trip& trip = trip_of(flit, node.sending);
  trip.injected.push_back(flit.start);
  count(node, Figures::injected_flits, flit.start);
  if (flit.head) {
    count(node, Figures::injected_packets, flit.start);
    trip.queue_free = node.queue_free;
    if (++node.sent_in_batch == batch_size_) ++nodes_done_;
  }
  if (flit.tail) node.queue_free = flit.end;
}

void Statistics::ejected(const Crossing& flit, Class& of) {
  NodeCounts& node = of.nodes[graph_.target(flit.channel).index];
  Trip& trip = trip_of(flit, node.receiving);
  const Tick arrived = flit.arrival + cycle_;
  trip.flit_latency.add(real(arrived - trip.injected[trip.arrived++]));
  count(node, Figures::accepted_flits, arrived);
  if (flit.head) trip.head_arrived = arrived;
  if (flit.tail) count(node, Figures::accepted_packets, arrived);
}

void Statistics::delivered(const Delivery& delivery) {
  const Message& message = delivery.message;
  const Trip trip = std::move(trips_.extract(message.id).mapped());
  Class& of = classes_[message.part];
  const bool is_reply = of.has_replies && message.id / classes_.size() % 2 == 1;
  if (batch_size_ > 0) follow_batch(delivery, of, is_reply);
  if (trip.injected.front() < start_ || message.created >= closed_) return;

  // BookSim dates a reply from the arrival of its request.
  Tick created = is_reply ? message.created - cycle_ : message.created;
  if (!includes_queue_ && !is_reply) created = std::max(created, trip.queue_free);
  of.samples[Figures::packet_latency].add(real(delivery.delivered - created));
  of.samples[Figures::network_latency].add(real(delivery.delivered - trip.injected.front()));
  of.samples[Figures::flit_latency].add(trip.flit_latency);
  of.samples[Figures::fragmentation].add(
      real(delivery.delivered - trip.head_arrived - cycle_ * (message.size.count - 1)));
  of.samples[Figures::hops].add(delivery.hops - 1);
}

void Statistics::follow_batch(const Delivery& delivery, Class& of, bool is_reply) {
  if (of.has_replies) unanswered_ += is_reply ? -1 : 1;
  if (nodes_done_ < graph_.nodes() || !trips_.empty() || unanswered_ > 0) return;
  const Tick end = delivery.delivered + cycle_;
  of.samples[Figures::batch_duration].add(real(end - std::exchange(batch_start_, end)));
  nodes_done_ = 0;
  for (NodeCounts& node : of.nodes) node.sent_in_batch = 0;
}

std::vector<Figures> Statistics::figures(const RunResult& result) const {
  const double cycles = real(std::min(end_, result.end_time) - start_) / real(cycle_);
  std::vector<Figures> all;
  for (const Class& of : classes_) {
    Figures& figures = all.emplace_back();
    figures.cycles = real(result.end_time) / real(cycle_);
    for (std::size_t name = 0; name < Figures::count; ++name) {
      figures.of[name] = of.samples[name].figure(name == Figures::hops ? 1 : real(cycle_));
    }
    for (std::size_t name = Figures::injected_packets; name <= Figures::accepted_flits; ++name) {
      Samples by_node;
      for (const NodeCounts& node : of.nodes) {
        by_node.add(static_cast<double>(node.counts[name - Figures::injected_packets]));
      }
      figures.of[name] = by_node.figure(cycles);
    }
  }
  return all;
}

}  // namespace flitsim::booksim
