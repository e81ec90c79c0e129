#pragma once

#include <algorithm>
#include <array>
#include <memory>
#include <span>
#include <vector>

#include "switching/engine/crew.h"
#include "switching/engine/partition.h"
#include "switching/engine/wait_graph.h"
#include "switching/network.h"
#include "switching/stages/bid.h"
#include "switching/stages/circuit.h"
#include "switching/stages/clock.h"
#include "switching/stages/grant.h"
#include "switching/stages/inspect.h"
#include "switching/stages/landing.h"
#include "switching/stages/multicast.h"
#include "switching/stages/periods.h"
#include "switching/stages/route.h"
#include "switching/stages/select.h"
#include "switching/stages/terminals.h"
#include "switching/stages/trains.h"
#include "switching/stages/wire.h"

namespace flitsim::engine {

/// A network as one partition or several. Several advance together in windows no longer than the
/// lookahead, so nothing that one sends in a window can be due at another until the next.
template <class F>
class Engine final : public Network {
 public:
  Engine(const NetworkSetup& setup, Layout layout, Workload& workload, Observer& observer)
      : fabric_(setup, std::move(layout), workload.closed_loop()),
        observer_(observer),
        crew_(fabric_.parts.threads) {
    for (std::uint32_t index = 0; index < fabric_.parts.count; ++index) {
      members_.push_back(std::make_unique<Member>(fabric_, index, workload, observer));
    }
    workload.start(members_.front()->routers);
    for (Node node; node.index < fabric_.graph.nodes(); ++node.index) routers_at(node).poke(node);
  }

  void advance_until(Tick time) override {
    if (members_.size() == 1) {
      members_.front()->routers.run_until(time);
    } else {
      crew_.run([&](std::uint32_t thread) { run_windows(thread, time); });
      report_deliveries();
    }
  }

  Tick next_event() const override {
    Tick next = kNever;
    for (const auto& member : members_) next = std::min(next, member->routers.next_event());
    return next;
  }

  std::vector<Waiter> find_deadlock() override {
    const std::uint32_t vc_bits = fabric_.layout.vc_bits;
    WaitGraph waits;
    std::vector<VcId> blockers;
    for (VcId id = 0; id < fabric_.graph.channels() << vc_bits; ++id) {
      if (fabric_.vcs[id].stage == Stage::idle) continue;
      routers_at(fabric_.graph.target(Channel{id >> vc_bits})).blockers(id, blockers);
      if (!blockers.empty()) waits.add(id, blockers);
    }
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
    const std::uint32_t sender = members_.size() == 1 ? 0 : fabric_.parts.sender[channel.index];
    members_[sender]->routers.settle_output(channel.index);
    return fabric_.links[channel.index].output.carried;
  }

  Words ejected(Node node) override {
    Words total;
    for (LinkId port = fabric_.first_terminal(node); port < fabric_.end_terminal(node); ++port) {
      routers_at(node).settle_output(port);
      total += fabric_.links[port].output.carried;
    }
    return total;
  }

  std::int64_t flit_visits() override {
    for (LinkId id = 0; id < fabric_.trains.size(); ++id) {
      routers_at(fabric_.links[id].input.vertex).settle_input(id);
    }
    std::int64_t total = 0;
    for (const auto& member : members_) total += member->routers.flit_visits();
    return total;
  }

 private:
  /// What a partition shows the others at the end of a window.
  struct alignas(64) Notice {
    Tick next_event;
    std::size_t deliveries = 0;
    Outbox<F> outbox;
  };

  struct Member {
    Member(Fabric<F>& fabric, std::uint32_t index, Workload& workload, Observer& observer)
        : routers(fabric, index, workload, observer) {
      for (Notice& notice : notices) notice.outbox.mail.resize(fabric.parts.count);
    }

    Partition<F> routers;
    /// One is written while the other is read, so a window needs only one meeting.
    std::array<Notice, 2> notices;
  };

  Partition<F>& routers_at(Vertex vertex) { return members_[fabric_.parts.of(vertex)]->routers; }

  void run_windows(std::uint32_t thread, Tick until) {
    const std::size_t most_unreported = std::size_t{fabric_.parts.threads} << 14U;
    const std::uint32_t each = fabric_.parts.count / fabric_.parts.threads;
    const auto own = std::span(members_).subspan(std::size_t{thread} * each, each);
    for (const auto& member : own) run_window(*member, 0, Tick{0});
    for (std::size_t side = 0;; side = 1 - side) {
      if (!crew_.meet()) return;
      Tick start = kNever;
      std::size_t unreported = 0;
      for (const auto& member : members_) {
        Notice& notice = member->notices[side];
        start = std::min(start, notice.next_event);
        unreported += notice.deliveries;
        for (const std::uint32_t to : notice.outbox.receivers) {
          if (to / each == thread) members_[to]->routers.collect(notice.outbox.mail[to]);
        }
      }
      if (start >= until) break;
      if (unreported > most_unreported) {
        if (thread == 0) report_deliveries();
        if (!crew_.meet()) return;
      }
      const Tick end = start + std::min(until - start, fabric_.parts.lookahead);
      for (const auto& member : own) run_window(*member, 1 - side, end);
    }
    for (const auto& member : own) member->routers.run_until(until);
  }

  static void run_window(Member& member, std::size_t side, Tick end) {
    Notice& notice = member.notices[side];
    notice.outbox.receivers.clear();
    notice.outbox.first_due = kNever;
    member.routers.post_to(notice.outbox);
    member.routers.run_until(end);
    notice.next_event = std::min(member.routers.next_event(), notice.outbox.first_due);
    notice.deliveries = member.routers.deliveries().size();
  }

  void report_deliveries() {
    std::vector<DeliveryLog*> logs;
    logs.reserve(members_.size());
    for (const auto& member : members_) logs.push_back(&member->routers.deliveries());
    report_merged(logs, observer_);
  }

  Fabric<F> fabric_;
  Observer& observer_;
  Crew crew_;
  std::vector<std::unique_ptr<Member>> members_;
};

}  // namespace flitsim::engine
