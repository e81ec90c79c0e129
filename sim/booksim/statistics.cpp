#include "sim/booksim/statistics.h"

#include <algorithm>
#include <utility>

#include "core/branchless.h"
#include "core/real.h"
#include "sim/booksim/measurable.h"
#include "sim/booksim/translation.h"

namespace flitsim::booksim {

inline void Statistics::Samples::add(std::int64_t sample) {
  min_ = std::min(min_, sample);
  max_ = std::max(max_, sample);
  sum_ += sample;
  ++count_;
}

Figure Statistics::Samples::figure(double unit) const {
  constexpr double kNone = std::numeric_limits<double>::quiet_NaN();
  if (count_ == 0) return {kNone, kNone, kNone};
  return {static_cast<double>(min_) / unit,
          static_cast<double>(sum_) / static_cast<double>(count_) / unit,
          static_cast<double>(max_) / unit};
}

Statistics::Statistics(const Settings& settings, const Scenario& scenario, std::int64_t batch_size)
    : graph_(scenario.topology().graph),
      framing_(scenario.network().framing),
      cycle_(scenario.clock().ticks_per_unit()),
      includes_queue_(settings.flag("include_queuing")),
      classes_(read_classes(settings)),
      taken_(graph_.nodes()),
      batch_size_(batch_size) {
  for (Node node; node.index < graph_.nodes(); ++node.index) {
    sources_.insert(sources_.end(), graph_.degree(node), node);
  }
  for (std::size_t index = 0; index < classes_.size(); ++index) {
    classes_[index].has_replies = read_flag(settings.of_class("use_read_write", index));
    classes_[index].measured = read_flag(settings.of_class("measure_stats", index));
    classes_[index].nodes.resize(graph_.nodes());
  }
}

[[gnu::flatten]] bool Statistics::crossed_together(std::uint32_t /*thread*/,
                                                   std::span<const Crossing> flits) {
  for (const Crossing& flit : flits) {
    if (flit.channel.index < sources_.size()) {
      injected(flit);
    } else if (const Vertex to = graph_.target(flit.channel); graph_.is_node(to)) {
      ejected(flit, to);
    }
  }
  return true;
}

void Statistics::clear(Tick now) {
  start_ = now;
  for (Class& of : classes_) {
    of.samples = {};
    for (NodeCounts& node : of.nodes) node.counts = {};
  }
}

void Statistics::count(NodeCounts& node, Figures::Name name, bool wanted) const {
  node.counts[name - Figures::injected_packets] += std::int64_t{wanted && end_ == kNever};
}

/// Within a class, a request's id is even and its reply has the next.
bool Statistics::is_reply(const Message& message) const {
  return classes_[message.part].has_replies && message.id / classes_.size() % 2 == 1;
}

void Statistics::taken(const Message& message) {
  Class& of = classes_[message.part];
  Taken& packet = taken_[message.source.index].emplace_back();
  packet.id = message.id;
  packet.created = message.created;
  packet.traffic_class = message.part;
  ++in_flight_;
  if (is_reply(message)) {
    // BookSim dates a reply from the arrival of its request.
    packet.created -= cycle_;
    packet.recorded = recorded_replies_.erase(message.id) > 0;
  } else if (!includes_queue_) {
    packet.created = std::max(packet.created, of.nodes[message.source.index].queue_free);
  }
  packet.recorded = packet.recorded || (of.measured && !warming_up_ && packet.created < end_);
  if (packet.recorded) ++recorded_in_flight_;

  const std::int64_t flits = framing_.flits(framing_.on_wire(message.size));
  of.backlog += flits;
  of.backlog_created += __int128_t{flits} * packet.created.count;
}

inline void Statistics::start_packet(std::uint32_t slot, std::uint64_t id, Node source) {
  if (slot >= packets_.size()) packets_.resize(std::size_t{slot} + 1);
  auto& waiting = taken_[source.index];
  const auto own = std::ranges::find(waiting, id, &Taken::id);
  if (own == waiting.end()) [[unlikely]] {
    refuse_to_measure(fmt::format("a route on which node {} relays a packet", source.index));
  }
  Packet& packet = packets_[slot];
  static_cast<Taken&>(packet) = std::exchange(*own, waiting.back());
  waiting.pop_back();
  packet.injected.clear();
  packet.arrived = 0;
}

inline void Statistics::injected(const Crossing& flit) {
  const Node source = sources_[flit.channel.index];
  if (flit.head) start_packet(flit.slot, flit.message, source);
  Packet& packet = packets_[flit.slot];
  NodeCounts& node = classes_[packet.traffic_class].nodes[source.index];
  packet.injected.push_back(flit.start);
  count(node, Figures::injected_flits);
  if (flit.head) {
    count(node, Figures::injected_packets);
    if (++node.sent_in_batch == batch_size_) ++nodes_done_;
  }
  node.queue_free = choose(flit.tail, flit.end, node.queue_free);
}

inline void Statistics::ejected(const Crossing& flit, Node node) {
  Packet& packet = packets_[flit.slot];
  Class& of = classes_[packet.traffic_class];
  const Tick arrived = flit.arrival + (flit.end - flit.start);
  of.samples[Figures::flit_latency].add((arrived - packet.injected[packet.arrived++]).count);
  count(of.nodes[node.index], Figures::accepted_flits);
  if (flit.head) packet.head_arrived = arrived;
  count(of.nodes[node.index], Figures::accepted_packets, flit.tail);
  --of.backlog;
  of.backlog_created -= packet.created.count;
}

void Statistics::delivered(const Delivery& delivery) {
  const Message& message = delivery.message;
  const Packet& packet = packets_[delivery.slot];
  Class& of = classes_[message.part];
  --in_flight_;
  if (batch_size_ > 0) follow_batch(delivery, of);
  if (packet.recorded) {
    --recorded_in_flight_;
    if (of.has_replies && !is_reply(message))
      recorded_replies_.insert(message.id + classes_.size());
  } else if (!warming_up_) {
    return;
  }
  of.samples[Figures::packet_latency].add((delivery.delivered - packet.created).count);
  of.samples[Figures::network_latency].add((delivery.delivered - packet.injected.front()).count);
  of.samples[Figures::fragmentation].add(
      (delivery.delivered - packet.head_arrived - cycle_ * (message.size.count - 1)).count);
  of.samples[Figures::hops].add(std::int64_t{delivery.hops} - 1);
}

void Statistics::follow_batch(const Delivery& delivery, Class& of) {
  if (of.has_replies) unanswered_ += is_reply(delivery.message) ? -1 : 1;
  if (nodes_done_ < graph_.nodes() || in_flight_ > 0 || unanswered_ > 0) return;
  const Tick end = delivery.delivered + cycle_;
  of.samples[Figures::batch_duration].add((end - std::exchange(batch_start_, end)).count);
  nodes_done_ = 0;
  for (NodeCounts& node : of.nodes) node.sent_in_batch = 0;
}

Figures Statistics::figures(std::size_t traffic_class, Tick now) const {
  const Class& of = classes_[traffic_class];
  Figures figures;
  for (std::size_t name = 0; name < Figures::count; ++name) {
    figures.of[name] = of.samples[name].figure(name == Figures::hops ? 1 : real(cycle_));
  }
  for (std::size_t name = Figures::injected_packets; name <= Figures::accepted_flits; ++name) {
    Samples by_node;
    for (const NodeCounts& node : of.nodes) {
      by_node.add(node.counts[name - Figures::injected_packets]);
    }
    figures.of[name] = by_node.figure(real(std::min(end_, now) - start_) / real(cycle_));
  }
  return figures;
}

double Statistics::latency_with_backlog(std::size_t traffic_class, Tick now) const {
  const Class& of = classes_[traffic_class];
  const Samples& arrived = of.samples[Figures::packet_latency];
  const __int128_t ages = __int128_t{of.backlog} * now.count - of.backlog_created;
  return static_cast<double>(arrived.sum() + ages) /
         static_cast<double>(arrived.count() + of.backlog) / real(cycle_);
}

}  // namespace flitsim::booksim
