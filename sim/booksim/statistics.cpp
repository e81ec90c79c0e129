#include "sim/booksim/statistics.h"

#include <algorithm>
#include <utility>

#include "core/branchless.h"
#include "core/real.h"
#include "sim/booksim/translation.h"

namespace flitsim::booksim {

void Statistics::Samples::add(double sample) {
  min_ = std::min(min_, sample);
  max_ = std::max(max_, sample);
  sum_ += sample;
  ++count_;
}

Figure Statistics::Samples::figure(double unit) const {
  constexpr double kNone = std::numeric_limits<double>::quiet_NaN();
  if (count_ == 0) return {kNone, kNone, kNone};
  return {min_ / unit, sum_ / static_cast<double>(count_) / unit, max_ / unit};
}

Statistics::Statistics(const Settings& settings, const Scenario& scenario, std::int64_t batch_size)
    : graph_(scenario.topology().graph),
      first_from_switch_(graph_.channel(Vertex{graph_.nodes()}, Port{0})),
      vcs_(static_cast<std::size_t>(scenario.network().vcs)),
      framing_(scenario.network().framing),
      cycle_(scenario.clock().ticks_per_unit()),
      includes_queue_(settings.flag("include_queuing")),
      classes_(read_classes(settings)),
      crossing_(graph_.channels() * vcs_),
      batch_size_(batch_size) {
  // A search that meets another packet first costs a mispredicted branch.
  constexpr float kSparse = 0.125F;
  packets_.max_load_factor(kSparse);
  for (std::size_t index = 0; index < classes_.size(); ++index) {
    classes_[index].has_replies = read_flag(settings.of_class("use_read_write", index));
    classes_[index].measured = read_flag(settings.of_class("measure_stats", index));
    classes_[index].nodes.resize(graph_.nodes());
  }
}

bool Statistics::crossed_together(std::uint32_t /*thread*/, std::span<const Crossing> flits) {
  for (const Crossing& flit : flits) {
    if (flit.channel < first_from_switch_) {
      injected(flit);
    } else if (graph_.is_node(graph_.target(flit.channel))) {
      ejected(flit);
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
  if (end_ == kNever) node.counts[name - Figures::injected_packets] += std::int64_t{wanted};
}

/// Within a class, a request's id is even and its reply has the next.
bool Statistics::is_reply(const Message& message) const {
  return classes_[message.part].has_replies && message.id / classes_.size() % 2 == 1;
}

Statistics::Packet& Statistics::add_packet(std::uint64_t id) {
  if (spare_.empty()) return packets_[id];
  spare_.back().key() = id;
  Packet& packet = packets_.insert(std::move(spare_.back())).position->second;
  spare_.pop_back();
  return packet;
}

void Statistics::taken(const Message& message) {
  Class& of = classes_[message.part];
  Packet& packet = add_packet(message.id);
  packet.injected.clear();
  packet.source = message.source;
  packet.traffic_class = message.part;
  packet.created = message.created;
  packet.recorded = false;
  packet.arrived = 0;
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

inline Statistics::Packet& Statistics::packet_of(const Crossing& flit) {
  Packet*& packet = crossing_[flit.channel.index * vcs_ + static_cast<std::size_t>(flit.vc)];
  if (flit.head) packet = &packets_.at(flit.message);
  return *packet;
}

inline void Statistics::injected(const Crossing& flit) {
  Packet& packet = packet_of(flit);
  Class& of = classes_[packet.traffic_class];
  NodeCounts& node = of.nodes[packet.source.index];
  packet.injected.push_back(flit.start);
  count(node, Figures::injected_flits);
  if (flit.head) {
    count(node, Figures::injected_packets);
    if (++node.sent_in_batch == batch_size_) ++nodes_done_;
  }
  node.queue_free = choose(flit.tail, flit.end, node.queue_free);
}

inline void Statistics::ejected(const Crossing& flit) {
  Packet& packet = packet_of(flit);
  Class& of = classes_[packet.traffic_class];
  NodeCounts& node = of.nodes[graph_.target(flit.channel).index];
  const Tick arrived = flit.arrival + cycle_;
  of.samples[Figures::flit_latency].add(real(arrived - packet.injected[packet.arrived++]));
  count(node, Figures::accepted_flits);
  if (flit.head) packet.head_arrived = arrived;
  count(node, Figures::accepted_packets, flit.tail);
  --of.backlog;
  of.backlog_created -= packet.created.count;
}

void Statistics::delivered(const Delivery& delivery) {
  const Message& message = delivery.message;
  const Packet& packet = spare_.emplace_back(packets_.extract(message.id)).mapped();
  Class& of = classes_[message.part];
  if (batch_size_ > 0) follow_batch(delivery, of);
  if (packet.recorded) {
    --recorded_in_flight_;
    if (of.has_replies && !is_reply(message))
      recorded_replies_.insert(message.id + classes_.size());
  } else if (!warming_up_) {
    return;
  }
  of.samples[Figures::packet_latency].add(real(delivery.delivered - packet.created));
  of.samples[Figures::network_latency].add(real(delivery.delivered - packet.injected.front()));
  of.samples[Figures::fragmentation].add(
      real(delivery.delivered - packet.head_arrived - cycle_ * (message.size.count - 1)));
  of.samples[Figures::hops].add(delivery.hops - 1);
}

void Statistics::follow_batch(const Delivery& delivery, Class& of) {
  if (of.has_replies) unanswered_ += is_reply(delivery.message) ? -1 : 1;
  if (nodes_done_ < graph_.nodes() || !packets_.empty() || unanswered_ > 0) return;
  const Tick end = delivery.delivered + cycle_;
  of.samples[Figures::batch_duration].add(real(end - std::exchange(batch_start_, end)));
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
      by_node.add(static_cast<double>(node.counts[name - Figures::injected_packets]));
    }
    figures.of[name] = by_node.figure(real(std::min(end_, now) - start_) / real(cycle_));
  }
  return figures;
}

double Statistics::latency_with_backlog(std::size_t traffic_class, Tick now) const {
  const Class& of = classes_[traffic_class];
  const Samples& arrived = of.samples[Figures::packet_latency];
  const auto ages = static_cast<double>(__int128_t{of.backlog} * now.count - of.backlog_created);
  return (arrived.sum() + ages) / static_cast<double>(arrived.count() + of.backlog) / real(cycle_);
}

}  // namespace flitsim::booksim
