#pragma once

#include <algorithm>
#include <array>
#include <memory>
#include <vector>

#include "switching/kernel/delivery_log.h"
#include "switching/kernel/partition.h"
#include "switching/kernel/worker_pool.h"

namespace flitsim::engine {

/// The partitions of a network, and the order in which they run.
///
/// Time passes in windows no longer than the lookahead, so nothing that a partition sends in one
/// window is due at another until the next. A partition may therefore run a window as soon as its
/// neighbours have run the one before. Where a thread has many, it takes them through a stride of
/// several windows as a wave, which finds each one still in the cache from its last window.
template <class Router>
class Windows {
  using F = Router::Features;

 public:
  Windows(Fabric<F>& fabric, Router::Shared& shared, Workload& workload, Observer& observer)
      : parts_(fabric.parts), observer_(observer), workers_(parts_.threads) {
    for (std::uint32_t index = 0; index < parts_.count; ++index) {
      members_.push_back(
          std::make_unique<Member>(PartitionSetup<F>{fabric, index, workload, observer}, shared));
    }
  }

  Partition<Router>& operator[](std::uint32_t index) const { return members_[index]->routers; }

  void run_until(Tick time) {
    const bool in_order = observer_.needs_order();
    for (const auto& member : members_) member->routers.keep_order(in_order);
    if (parts_.count == 1) {
      members_.front()->routers.run_until(time);
      return;
    }
    workers_.run([&](std::uint32_t thread) { run_thread(thread, time); });
    report_deliveries();
  }

  /// Calls `job(index)` for each partition, on the thread that runs it.
  template <class Job>
  void for_each(const Job& job) {
    workers_.run([&](std::uint32_t thread) {
      for (std::uint32_t i = 0; i < parts_.each(); ++i) job(thread * parts_.each() + i);
    });
  }

 private:
  static constexpr std::int64_t kLongestStride = 12;

  /// What a partition shows the others at the end of a window.
  struct alignas(64) Notice {
    Tick next_event;
    std::size_t deliveries = 0;
    Outbox<F> outbox;
  };

  struct Member {
    Member(const PartitionSetup<F>& setup, Router::Shared& shared) : routers(setup, shared) {
      for (Notice& notice : notices) notice.outbox.mail.resize(setup.fabric.parts.count);
    }

    Partition<Router> routers;
    /// Windows take turns with these. One is written while the other is read, which is enough
    /// because neighbours are never more than a window apart.
    std::array<Notice, 2> notices;
    /// The windows of this stride that it has run.
    std::int64_t done = 0;
  };

  struct Stride {
    Tick start;
    Tick until;
    /// How many windows came before it.
    std::int64_t earlier = 0;
    std::int64_t windows = 0;
  };

  static Notice& notice_of(Member& member, std::int64_t window) {
    return member.notices[static_cast<std::size_t>(window % 2)];
  }

  void run_thread(std::uint32_t thread, Tick until) {
    const std::size_t most_unreported = std::size_t{parts_.threads} << 14U;
    const std::uint32_t first = thread * parts_.each();
    const std::uint32_t end = first + parts_.each();
    const bool waves = parts_.each() > 1;
    for (std::uint32_t index = first; index < end; ++index)
      run_window(*members_[index], 0, Tick{0});

    for (Stride stride{.until = until}; workers_.barrier(); stride.earlier += stride.windows) {
      std::size_t unreported = 0;
      stride.start = kNever;
      for (const auto& member : members_) {
        Notice& notice = notice_of(*member, stride.earlier);
        stride.start = std::min(stride.start, notice.next_event);
        unreported += notice.deliveries;
        collect(notice, thread);
        // Spent records go to any partition, so neighbours may not have emptied the other.
        if (waves) collect(notice_of(*member, stride.earlier + 1), thread);
      }
      if (stride.start >= until) break;
      if (unreported > most_unreported) {
        sort_deliveries(first, end);
        if (!workers_.barrier()) return;
        if (thread == 0) report_deliveries();
      }
      if ((waves || unreported > most_unreported) && !workers_.barrier()) return;

      const Tick left = std::min(until - stride.start, kLastTick) - Tick{1};
      stride.windows = waves ? std::min(kLongestStride, left / parts_.lookahead + 1) : 1;
      for (std::uint32_t index = first; index < end; ++index) members_[index]->done = 0;
      // Near another thread's partitions, each window has to wait for a barrier.
      for (std::int64_t step = 1; step <= stride.windows; ++step) {
        if (step > 1 && !workers_.barrier()) return;
        for (std::uint32_t index = first; index < end; ++index) {
          advance(index, std::min(stride.windows, step + parts_.depth[index]), stride);
        }
      }
    }
    for (std::uint32_t index = first; index < end; ++index)
      members_[index]->routers.run_until(until);
    sort_deliveries(first, end);
  }

  /// Leaves the thread that reports them only the merging.
  void sort_deliveries(std::uint32_t first, std::uint32_t end) {
    for (std::uint32_t index = first; index < end; ++index) {
      members_[index]->routers.deliveries().sorted();
    }
  }

  void collect(Notice& notice, std::uint32_t thread) {
    for (const std::uint32_t to : notice.outbox.receivers) {
      if (parts_.thread_of(to) == thread) members_[to]->routers.collect(notice.outbox.mail[to]);
    }
  }

  /// Runs a partition through so many windows of the stride, and its neighbours as far as it needs.
  void advance(std::uint32_t index, std::int64_t windows, const Stride& stride) {
    Member& member = *members_[index];
    while (member.done < windows) {
      for (const std::uint32_t other : parts_.neighbors[index]) {
        if (member.done == 0) break;
        if (parts_.thread_of(other) == parts_.thread_of(index)) advance(other, member.done, stride);
        Notice& notice = notice_of(*members_[other], stride.earlier + member.done);
        member.routers.collect(notice.outbox.mail[index]);
      }
      ++member.done;
      const Tick span = std::min(stride.until - stride.start, parts_.lookahead * member.done);
      run_window(member, stride.earlier + member.done, stride.start + span);
    }
  }

  static void run_window(Member& member, std::int64_t window, Tick end) {
    Notice& notice = notice_of(member, window);
    notice.outbox.reopen();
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

  const Partitioning& parts_;
  Observer& observer_;
  WorkerPool workers_;
  std::vector<std::unique_ptr<Member>> members_;
};

}  // namespace flitsim::engine
