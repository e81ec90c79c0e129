#include "switching/routers/congestion_reports.h"

#include <algorithm>
#include <utility>

#include "core/clock.h"

namespace flitsim::engine {

CongestionReports::CongestionReports(const NetworkSetup& setup, ReadPort read_port)
    : setup_(setup),
      read_port_(std::move(read_port)),
      interval_(checked_product(
          std::ranges::min(setup.timing.links, {}, &LinkTiming::tw).tw * setup.framing.flit.count,
          setup.selection->report_interval())),
      ports_(setup.graph->channels()),
      sent_(ports_.size()),
      heard_(ports_.size()) {}

void CongestionReports::catch_up(Tick now) {
  while (next_report_ <= now) {
    deliver(next_report_);
    report(next_report_);
    // With nothing on the way, every later report would be the same until the network acts.
    const Tick settled_until = on_the_way_.next() == kNever ? now : next_report_;
    next_report_ = interval_ * (settled_until / interval_ + 1);
  }
  deliver(now);
}

void CongestionReports::deliver(Tick time) {
  while (on_the_way_.next() <= time) {
    for (const Report& arrived : on_the_way_.pop()) heard_[arrived.link] = arrived.value;
  }
}

void CongestionReports::report(Tick time) {
  const Graph& graph = *setup_.graph;
  const auto first_link = [&](Vertex at) { return graph.channel(at, Port{0}).index; };
  for (Vertex at; at.index < graph.vertices(); ++at.index) {
    for (LinkId link = first_link(at); link < first_link(at) + graph.degree(at); ++link) {
      ports_[link] = read_port_(at, link);
    }
  }
  for (Channel incoming; incoming.index < graph.channels(); ++incoming.index) {
    const Vertex at = graph.target(incoming);
    const std::int64_t value = setup_.selection->report(
        graph, incoming, std::span(ports_).subspan(first_link(at), graph.degree(at)));
    if (std::exchange(sent_[incoming.index], value) == value) continue;
    const Tick delay = setup_.timing.links[graph.link_class(incoming)].credit_delay;
    on_the_way_.push_at(time + delay, {incoming.index, value});
  }
}

}  // namespace flitsim::engine
