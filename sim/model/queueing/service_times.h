#pragma once

#include <algorithm>
#include <cmath>
#include <span>

#include "core/real.h"
#include "sim/model/latency.h"
#include "sim/model/queueing/formulas.h"
#include "sim/model/queueing/queues.h"
#include "sim/model/self_delay.h"
#include "switching/flow_control.h"
#include "switching/routers/output_queued/output_queued.h"
#include "switching/routers/pipelined/pipeline.h"
#include "traffic/sizes.h"

namespace flitsim::queueing {

/// What the engine's rules make of messages of given sizes on a link or a port, when none meets
/// another. "A link by itself" in docs/queueing.md has the terms.
class ServiceTimes {
 public:
  /// The arguments outlive it. A packet has a choice of `vcs` VCs at each hop.
  ServiceTimes(const NetworkSetup& network, const LatencyModel& model,
               std::span<const Sizes::Share> sizes, int vcs)
      : network_(network), model_(model), stages_(pipeline_of(network)), sizes_(sizes), vcs_(vcs) {
    for (const auto& [size, share] : sizes_) {
      largest_ = std::max(largest_, size);
      words_ += share * real(network.framing.on_wire(size));
      flits_ += share * unhindered(size, Tick{1}).flits;
    }
  }

  int vcs() const { return vcs_; }
  /// The mean on the wire.
  double words() const { return words_; }

  /// A port has no credits to wait for.
  Service at_port(Tick tw) const {
    Service mean;
    for (const auto& [size, share] : sizes_) mean.mix_in(unhindered(size, tw), share);
    return mean;
  }

  /// The link may be the `first` or the `last` of the messages' paths.
  Service on_link(Channel channel, bool first, bool last) const {
    Service mean;
    for (const auto& [size, share] : sizes_)
      mean.mix_in(on_link(size, channel, first, last), share);
    return mean;
  }

  /// What a message's heads wait before a link, on a port that has this service.
  double head_delays(const Service& port, bool first) const {
    const double each = first ? first_head_delay_ : head_delay_;
    // Messages wait side by side at the source if there are several VCs, but their packets do not.
    if (first) return each * (port.packets - (network_.vcs > 1 ? 1 : 0));
    return for_every_head(each, port);
  }

  /// By how much the link that holds a lone message longest exceeds the slowest link's own time.
  double worst_stall(Words size, std::span<const Channel> path) const {
    double span = 0;
    double time = 0;
    for (std::size_t hop = 0; hop < path.size(); ++hop) {
      const Service service = on_link(size, path[hop], hop == 0, hop + 1 == path.size());
      const double later_heads =
          positive(head_delays(service, hop == 0) - real(head_delay(network_, hop == 0)));
      span = std::max({span, service.span, service.time + later_heads,
                       service.cycle * (1 - (1 / service.packets)) / vcs()});
      time = std::max(time, service.time);
    }
    return span - time;
  }

 private:
  /// A later head spends its delay while the packets on the other VCs are sent.
  double for_every_head(double delay, const Service& service) const {
    const double hidden = (vcs() - 1) * service.time / service.packets;
    return delay + ((service.packets - 1) * positive(delay - hidden) / vcs());
  }

  Service unhindered(Words size, Tick tw) const {
    const Framing& framing = network_.framing;
    const LatencyModel::Packets sent = model_.packets(size);
    const double time = real(framing.on_wire(size)) * real(tw);
    return {.time = time,
            .square = time * time,
            .span = time,
            .cycle = time,
            .flits = static_cast<double>(((sent.count - 1) * framing.flits(sent.first)) +
                                         framing.flits(sent.last)),
            .packets = static_cast<double>(sent.count),
            .longest = real(framing.first_packet(largest_)) * real(tw)};
  }

  Service on_link(Words size, Channel channel, bool first, bool last) const {
    Service made = unhindered(size, network_.timing.links[network_.graph->link_class(channel)].tw);
    const LatencyModel::Packets sent = model_.packets(size);
    const auto each = static_cast<double>(network_.framing.flits(sent.first));
    auto buffer = static_cast<double>(network_.buffer_of(channel));
    double loop = real(credit_round_trip(network_, channel, first, last));
    const double flit = made.time / made.flits;
    double pace = flit;
    if (stages_ != nullptr && !first) {
      // A VC asks for the switch for one flit at a time.
      if (!stages_->holds_switch) pace = std::max(flit, real(stages_->switch_delay));
      if (!stages_->speculative) made.turnaround = for_every_head(real(stages_->vc_delay), made);
    }
    made.span += (made.flits - 1) * (pace - flit);
    if (sent.whole) {
      // A head that enters a protected ring leaves room for one more, and one that is in it does
      // not.
      if (network_.flow_control->next_in_ring(channel))
        buffer = std::max(each, buffer - (first ? each : 0));
      const double held = std::floor(buffer / each);
      // An output buffer returns all of a packet's credits at once.
      const bool at_once = dynamic_cast<const OutputQueuedType*>(network_.router) != nullptr;
      loop +=
          pace * (at_once ? buffer - (held * each) : each - 1 + (sent.stored && !last ? each : 0));
      made.cycle = made.flits * (pace + (positive(loop - (buffer * pace)) / (held * each)));
    } else {
      made.cycle = made.flits * std::max(pace, loop / buffer);
      made.span +=
          made.packets * std::floor((each - 1) / buffer) * positive(loop - (buffer * pace));
    }
    if (stages_ != nullptr && stages_->waits_for_tail_credit) {
      made.turnaround += made.packets * positive(loop - (sent.whole ? each * pace : pace));
      buffer = std::min(buffer, each - 1);
      loop = std::max(loop, buffer * pace);
    }
    made.slack = positive((buffer * pace) - loop);
    made.fitting = buffer / flits_;
    made.too_long = made.flits > buffer ? 1 : 0;
    made.following = made.flits > buffer ? 0 : 1 + std::floor((buffer - made.flits) / flits_);
    return made;
  }

  const NetworkSetup& network_;
  const LatencyModel& model_;
  /// Null unless the routers are pipelined.
  const Pipeline* stages_;
  std::span<const Sizes::Share> sizes_;
  int vcs_;
  double first_head_delay_ = real(head_delay(network_, true));
  double head_delay_ = real(head_delay(network_, false));
  Words largest_;
  /// Means per message.
  double words_ = 0;
  double flits_ = 0;
};

}  // namespace flitsim::queueing
