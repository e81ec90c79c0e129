#pragma once

#include <algorithm>
#include <atomic>
#include <bit>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "switching/kernel/partition.h"
#include "switching/kernel/wait_graph.h"
#include "switching/kernel/windows.h"
#include "switching/network.h"

namespace flitsim::engine {

/// A network of routers of class `R`: the state that all partitions share, and the partitions that
/// move it.
template <Router R>
class Engine final : public Network {
  using F = R::Features;

 public:
  Engine(const NetworkSetup& setup, Layout layout, R::Shared shared, Workload& workload,
         Observer& observer)
      : fabric_(setup, std::move(layout), workload),
        shared_(std::move(shared)),
        partitions_(fabric_, shared_, workload, observer) {
    workload.start(partitions_);
    for (Node node; node.index < fabric_.graph.nodes(); ++node.index) partitions_.poke(node);
  }

  void advance_until(Tick time) override { partitions_.run_until(time); }

  Tick next_event() const override { return partitions_.next_event(); }
  std::uint32_t threads() const override { return fabric_.parts.threads; }

  std::vector<Waiter> find_deadlock() override {
    // With every flit counted from the moment that it is sent, the verdict does not depend on how
    // flits travel.
    settle();
    std::vector<Arriving> arriving;
    for_each_router([&](R& router) { router.list_arriving(arriving); });
    for (const auto [id, flits] : arriving) fabric_.vcs[id].buffered += static_cast<Count>(flits);
    std::vector<WaitGraph> shares(fabric_.parts.count);
    partitions_.for_each([&](std::uint32_t share) { shares[share] = list_waits(share); });
    WaitGraph& waits = shares.front();
    for (const WaitGraph& share : std::span(shares).subspan(1)) waits.append(share);
    for (const auto [id, flits] : arriving) fabric_.vcs[id].buffered -= static_cast<Count>(flits);

    const R& any = partitions_[0].router();
    std::vector<Waiter> cycle;
    for (const VcId id : waits.deadlocked_cycle()) {
      const Message& message = any.front_message(id);
      cycle.push_back({.channel = Channel{any.link_of(id)},
                       .vc = static_cast<int>(any.index_of(id)),
                       .message = message.id,
                       .traffic_class = message.traffic_class});
      if (any.is_terminal(any.link_of(id))) cycle.back().endpoint = message.source;
    }
    return cycle;
  }

  Words carried(Channel channel) override {
    const Input<F>& end = fabric_.links[channel.index].input;
    const std::uint32_t sender = end.reach.remote() ? static_cast<std::uint32_t>(end.reach.far)
                                                    : fabric_.parts.of(end.vertex);
    return partitions_[sender].router().carried(channel.index);
  }

  Words ejected(Node node) override {
    Words total;
    for (LinkId port = fabric_.first_terminal(node); port < fabric_.end_terminal(node); ++port) {
      total += router_at(node).carried(port);
    }
    return total;
  }

  std::int64_t flit_visits() override {
    settle();
    std::atomic<std::int64_t> total = 0;
    partitions_.for_each(
        [&](std::uint32_t index) { total += partitions_[index].router().flit_visits(); });
    return total;
  }

  /// Routers count the flits that enter and leave the network by whole packets, so the packets that
  /// are part of the way through a port are put right here.
  RouterActivity activity() override {
    if constexpr (requires(const R& router) { router.activity(); }) {
      settle();
      RouterActivity total;
      for_each_router([&](R& router) { total += router.activity(); });
      return total;
    }
    const std::int64_t visits = flit_visits();
    std::int64_t injected = 0;
    std::int64_t ejected_flits = 0;
    std::int64_t allocations = 0;
    for_each_router([&](R& router) {
      injected += router.injection().flits();
      ejected_flits += router.ejection().flits();
      allocations += router.allocations();
    });
    for (VcId id = 0; id < fabric_.vcs.size(); ++id) {
      if (fabric_.vcs[id].front == kNone) continue;
      const LinkId link = id >> fabric_.layout.vc_bits;
      R& router = router_at(fabric_.links[link].input.vertex);
      const std::int64_t unsent = router.unsent_flits(id);
      const std::int64_t sent = router.front(id).flits - unsent;
      if (router.is_terminal(link) && link < fabric_.layout.links) injected -= unsent;
      if (sent > 0 && router.is_terminal(router.link_of(router.vc(id).out))) ejected_flits += sent;
    }
    return {.buffer_writes = visits - ejected_flits,
            .buffer_reads = visits - injected,
            .crossbar_traversals = visits,
            .link_traversals = visits - ejected_flits,
            .allocations = allocations};
  }

  FastForwarded fast_forwarded() override {
    settle();
    FastForwarded total;
    for_each_router([&](R& router) { router.add_fast_forwarded(total); });
    return total;
  }

  void read_buffers(const std::function<void(const Buffers&)>& read) override {
    settle();
    std::vector<Arriving> arriving;
    for_each_router([&](R& router) { router.list_arriving(arriving); });
    // A router that takes no shortcuts need not list what is in its agenda.
    if (arriving.empty() && !fabric_.setup.multicast) {
      for_each_router([&](R& router) {
        router.agenda().bodies.for_each(
            [&](Tick /*due*/, const auto& flit) { arriving.push_back({flit.vc, flit.count}); });
        router.agenda().heads.for_each([&](Tick /*due*/, const auto& head) {
          arriving.push_back({head.flit.vc, head.flit.count});
        });
      });
    }
    for (const auto [id, flits] : arriving) fabric_.vcs[id].buffered += static_cast<Count>(flits);
    // A routed head that only awaits its timer counts as wanting its VC already.
    std::vector<VcId> delayed;
    for_each_router([&](R& router) {
      router.agenda().timers.for_each([&](Tick /*due*/, const Timer& timer) {
        Stage& stage = fabric_.vcs[timer.vc].stage;
        if (stage != Stage::idle || !wants_vc(timer.stage)) return;
        stage = timer.stage;
        delayed.push_back(timer.vc);
      });
    });
    read(BufferReader(*this));
    for (const VcId id : delayed) fabric_.vcs[id].stage = Stage::idle;
    for (const auto [id, flits] : arriving) fabric_.vcs[id].buffered -= static_cast<Count>(flits);
  }

 private:
  using Count = F::Count;

  /// For use while the flits on each link are counted into the buffer at its end.
  class BufferReader final : public Buffers {
   public:
    explicit BufferReader(Engine& engine) : engine_(engine), fabric_(engine.fabric_) {}

    std::int64_t flits(Channel channel, int vc) const override {
      return flits_of(id_of(channel.index, vc));
    }
    void list_held(std::vector<Held>& out) const override {
      const std::uint32_t vc_bits = fabric_.layout.vc_bits;
      const VcId end = id_of(fabric_.layout.channels, 0);
      const bool has_copies = fabric_.setup.multicast;
      for (VcId id = 0; id < end; ++id) {
        if (fabric_.vcs[id].buffered == 0 && fabric_.vcs[id].front == kNone && !has_copies)
          continue;
        if (const std::int64_t flits = flits_of(id); flits != 0) {
          out.push_back({Channel{id >> vc_bits}, static_cast<int>(id % (1U << vc_bits)), flits});
        }
      }
    }
    std::optional<FrontPacket> front(Channel channel, int vc) const override {
      return front_of(id_of(channel.index, vc));
    }
    std::vector<FrontPacket> fronts(Node node) const override {
      std::vector<FrontPacket> packets;
      const VcId end = id_of(fabric_.end_terminal(node), 0);
      for (VcId id = id_of(fabric_.first_terminal(node), 0); id < end; ++id) {
        if (const std::optional<FrontPacket> packet = front_of(id)) packets.push_back(*packet);
      }
      return packets;
    }

   private:
    VcId id_of(LinkId link, int vc) const {
      return link << fabric_.layout.vc_bits | static_cast<VcId>(vc);
    }
    R& router_of(VcId id) const {
      return engine_.router_at(fabric_.links[id >> fabric_.layout.vc_bits].input.vertex);
    }

    /// A shortcut may have counted flits out that have yet to leave.
    std::int64_t flits_of(VcId id) const {
      const Vc<F>& buffer = fabric_.vcs[id];
      const std::int64_t held =
          fabric_.setup.multicast ? router_of(id).flits_in(id) : std::int64_t{buffer.buffered};
      if (buffer.front == kNone) return held;
      return held + router_of(id).unsent_flits(id) - buffer.remaining;
    }

    std::optional<FrontPacket> front_of(VcId id) const {
      const Vc<F>& buffer = fabric_.vcs[id];
      if (buffer.front == kNone) return std::nullopt;
      R& router = router_of(id);
      // A shortcut may set a packet aside while it sends it.
      const bool holds_vc =
          buffer.stage == Stage::active || router.unsent_flits(id) > buffer.remaining;
      if (!holds_vc && buffer.stage == Stage::idle) return std::nullopt;
      VcId to = holds_vc ? buffer.out : fullest_way(id);
      // A packet that has left may stand in for the next one, which has no VC yet.
      if constexpr (requires { router.is_between_packets(id); }) {
        if (router.is_between_packets(id) && !router.is_terminal(router.link_of(to))) {
          to = fullest_of(router.link_of(to), router.routes().allowed(buffer), kNone);
        }
      }
      if (to == kNone) return std::nullopt;
      FrontPacket packet{.message = &router.front_message(id)};
      if (router.is_terminal(router.link_of(to))) return packet;
      packet.to = Channel{router.link_of(to)};
      packet.vc = static_cast<int>(router.index_of(to));
      return packet;
    }

    VcId fullest_way(VcId id) const {
      VcId fullest = kNone;
      for (const auto& way : router_of(id).routes().of(id)) {
        if (way.link >= fabric_.layout.channels) return id_of(way.link, 0);
        fullest = fullest_of(way.link, way.vcs, fullest);
      }
      return fullest;
    }
    VcId fullest_of(LinkId link, VcMask vcs, VcId fullest) const {
      for (; vcs != 0; vcs &= vcs - 1) {
        const VcId to = id_of(link, std::countr_zero(vcs));
        if (fullest == kNone || flits_of(to) > flits_of(fullest)) fullest = to;
      }
      return fullest;
    }

    Engine& engine_;
    Fabric<F>& fabric_;
  };

  /// For one of as many equal shares of the VCs as there are partitions. It only reads.
  WaitGraph list_waits(std::uint64_t share) {
    const std::uint32_t vc_bits = fabric_.layout.vc_bits;
    // Only a head that an endpoint has refused can wait for a source queue.
    const bool endpoints = fabric_.setup.endpoint_queues;
    const std::uint64_t links = endpoints ? fabric_.layout.links : fabric_.graph.channels();
    const std::uint64_t vcs = links << vc_bits;
    const std::uint64_t end = vcs * (share + 1) / fabric_.parts.count;
    WaitGraph waits;
    std::vector<VcId> blockers;
    for (auto id = static_cast<VcId>(vcs * share / fabric_.parts.count); id < end; ++id) {
      const bool idle = fabric_.vcs[id].stage == Stage::idle;
      if (idle && !endpoints) continue;
      R& router = router_at(fabric_.links[id >> vc_bits].input.vertex);
      blockers.clear();
      idle ? router.endpoint_blockers(id, blockers) : router.blockers(id, blockers);
      if (!blockers.empty()) waits.add(id, blockers);
    }
    return waits;
  }

  void settle() {
    for_each_router([](R& router) { router.settle(); });
  }

  template <class Job>
  void for_each_router(const Job& job) {
    for (std::uint32_t index = 0; index < fabric_.parts.count; ++index) {
      job(partitions_[index].router());
    }
  }

  R& router_at(Vertex vertex) { return partitions_[fabric_.parts.of(vertex)].router(); }

  Fabric<F> fabric_;
  R::Shared shared_;
  Windows<R> partitions_;
};

/// A network of routers of class `R`, each partition of which is given `shared`.
template <Router R>
std::unique_ptr<Network> make_engine(const NetworkSetup& setup, Workload& workload,
                                     Observer& observer, typename R::Shared shared = {}) {
  Layout layout(setup);
  layout.require_ids_fit();
  return std::make_unique<Engine<R>>(setup, std::move(layout), std::move(shared), workload,
                                     observer);
}

}  // namespace flitsim::engine
