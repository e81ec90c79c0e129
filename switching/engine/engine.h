#pragma once

#include <algorithm>
#include <atomic>
#include <span>
#include <utility>
#include <vector>

#include "switching/engine/partition.h"
#include "switching/engine/wait_graph.h"
#include "switching/engine/windows.h"
#include "switching/network.h"
#include "switching/stages/bid.h"
#include "switching/stages/bursts.h"
#include "switching/stages/circuit.h"
#include "switching/stages/clock.h"
#include "switching/stages/grant.h"
#include "switching/stages/inspect.h"
#include "switching/stages/landing.h"
#include "switching/stages/multicast.h"
#include "switching/stages/periods.h"
#include "switching/stages/route.h"
#include "switching/stages/select.h"
#include "switching/stages/send.h"
#include "switching/stages/tails.h"
#include "switching/stages/terminals.h"
#include "switching/stages/trains.h"
#include "switching/stages/wire.h"

namespace flitsim::engine {

/// A network, as the state that all partitions share and the partitions that move it.
template <class F>
class Engine final : public Network {
 public:
  Engine(const NetworkSetup& setup, Layout layout, Workload& workload, Observer& observer)
      : fabric_(setup, std::move(layout), workload.closed_loop()),
        partitions_(fabric_, workload, observer) {
    workload.start(partitions_[0]);
    for (Node node; node.index < fabric_.graph.nodes(); ++node.index) routers_at(node).poke(node);
  }

  void advance_until(Tick time) override { partitions_.run_until(time); }

  Tick next_event() const override {
    Tick next = kNever;
    for (std::uint32_t index = 0; index < fabric_.parts.count; ++index) {
      next = std::min(next, partitions_[index].next_event());
    }
    return next;
  }

  std::vector<Waiter> find_deadlock() override {
    const std::uint32_t vc_bits = fabric_.layout.vc_bits;
    // Trains and bursts count flits late or early. With every flit counted from the moment that it
    // is sent, the verdict does not depend on how it travels.
    settle_trains();
    const std::vector<Arriving> arriving = list_arriving();
    for (const auto [id, flits] : arriving) fabric_.vcs[id].buffered += static_cast<Count>(flits);
    std::vector<WaitGraph> shares(fabric_.parts.count);
    partitions_.for_each([&](std::uint32_t share) { shares[share] = list_waits(share); });
    WaitGraph& waits = shares.front();
    for (const WaitGraph& share : std::span(shares).subspan(1)) waits.append(share);
    for (const auto [id, flits] : arriving) fabric_.vcs[id].buffered -= static_cast<Count>(flits);

    std::vector<Waiter> cycle;
    for (const VcId id : waits.deadlocked_cycle()) {
      const Packet<F>& front = fabric_.packets[fabric_.vcs[id].front];
      cycle.push_back({.channel = Channel{id >> vc_bits},
                       .vc = static_cast<int>(id % (1U << vc_bits)),
                       .message = fabric_.transfers[front.transfer].message.id});
    }
    return cycle;
  }

  Words carried(Channel channel) override {
    const Input<F>& end = fabric_.links[channel.index].input;
    const std::uint32_t sender = end.reach.remote() ? static_cast<std::uint32_t>(end.reach.far)
                                                    : fabric_.parts.of(end.vertex);
    return partitions_[sender].carried(channel.index);
  }

  Words ejected(Node node) override {
    Words total;
    for (LinkId port = fabric_.first_terminal(node); port < fabric_.end_terminal(node); ++port) {
      total += routers_at(node).carried(port);
    }
    return total;
  }

  std::int64_t flit_visits() override {
    settle_trains();
    std::atomic<std::int64_t> total = 0;
    partitions_.for_each([&](std::uint32_t index) { total += partitions_[index].flit_visits(); });
    return total;
  }

 private:
  using Count = F::Count;

  /// For one of as many equal shares of the VCs as there are partitions. It only reads.
  WaitGraph list_waits(std::uint64_t share) {
    const std::uint32_t vc_bits = fabric_.layout.vc_bits;
    const std::uint64_t vcs = std::uint64_t{fabric_.graph.channels()} << vc_bits;
    const std::uint64_t end = vcs * (share + 1) / fabric_.parts.count;
    WaitGraph waits;
    std::vector<VcId> blockers;
    for (auto id = static_cast<VcId>(vcs * share / fabric_.parts.count); id < end; ++id) {
      if (fabric_.vcs[id].stage == Stage::idle) continue;
      routers_at(fabric_.graph.target(Channel{id >> vc_bits})).blockers(id, blockers);
      if (!blockers.empty()) waits.add(id, blockers);
    }
    return waits;
  }

  void settle_trains() {
    for (LinkId id = 0; id < fabric_.trains.size(); ++id) {
      routers_at(fabric_.links[id].input.vertex).settle_input(id);
    }
  }

  /// The flits that have been sent to buffers and are not in their counts.
  std::vector<Arriving> list_arriving() {
    std::vector<Arriving> arriving;
    // A multicast flit takes no slot, and a pipelined router has neither trains nor bursts.
    if (F::kPipelined || fabric_.setup.multicast) return arriving;
    for (std::uint32_t index = 0; index < fabric_.parts.count; ++index) {
      partitions_[index].list_arriving(arriving);
    }
    for (LinkId id = 0; id < fabric_.trains.size(); ++id) {
      if (fabric_.links[id].input.free_at != kNever) continue;
      const Train& train = fabric_.trains[id];
      arriving.push_back({fabric_.vcs[train.vc].out, train.cadence.counted});
    }
    for (VcId id = 0; id < fabric_.flit_cadences.size(); ++id) {
      if (fabric_.vcs[id].flit_train) arriving.push_back({id, -fabric_.flit_cadences[id].counted});
    }
    return arriving;
  }

  Partition<F>& routers_at(Vertex vertex) { return partitions_[fabric_.parts.of(vertex)]; }

  Fabric<F> fabric_;
  Windows<F> partitions_;
};

}  // namespace flitsim::engine
