#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "core/workload.h"
#include "sim/config/scenario.h"
#include "sim/probes/probe.h"

namespace flitsim {

/// Stands between the network and the traffic, and counts what each node hands over. The counts
/// are per node because threads take messages from different nodes at once.
class Sources final : public Workload {
 public:
  /// A multicast counts once for each destination. Words include packet headers.
  struct Tally {
    std::int64_t messages = 0;
    std::int64_t measured = 0;
    /// A reply's words count for the node that asked.
    Words words;
    Words measured_words;
    Words payload;
    /// What the node itself has handed over, its replies included.
    Words injected;
  };
  /// A node with open-ended traffic.
  struct Sender {
    Node node;
    double load = 0;
    /// Of the link against which its load is measured, in ticks.
    double tw = 0;
  };

  /// The window may change between calls to the network, and outlives this.
  Sources(const Scenario& scenario, const Window& window, std::uint32_t replication);

  /// Starts the scenario's traffic anew, which is open-ended and hears of no deliveries, as if the
  /// network's time `delay` were 0. The tallies start again too.
  void restart(const Scenario& scenario, std::uint32_t replication, Tick delay);

  const TrafficRun& traffic() const { return *run_; }
  std::vector<ScheduleRun*> schedules() const { return run_->schedules(); }
  const std::vector<Sender>& senders() const { return senders_; }
  /// The nodes that may send for ever, in order: the senders, or all if any may have to reply.
  const std::vector<Node>& talkers() const { return talkers_; }
  Tally tally(Node node) const;
  /// Linear in nodes.
  Tally total() const;
  /// Of one of several classes, a multicast's once for each destination. Linear in nodes.
  Words measured_words(std::uint32_t traffic_class) const;
  /// Takes and tallies the window's remaining messages, after which the network cannot go on.
  /// Returns false if they are too many.
  bool count_unsent(Tick startup);
  /// Whether a message waits in the network for a slot in the node's queue.
  bool is_refusing(Node node) const { return !refused_.empty() && refused_[node.index]; }
  /// When the finite traffic ended, if it has.
  std::optional<Tick> finished_at() const { return finished_at_; }

  /// They hear of each message as it is taken.
  void watch(const std::vector<Probe*>& probes) { probes_ = probes; }
  /// For probes that see all events in one order, which different nodes' calls must then keep too.
  void keep_order() { in_order_ = true; }
  void stop() { stopped_ = true; }

  void start(WorkloadHost& host) override;
  Tick next_ready(Node node) const override { return stopped_ ? kNever : run_->next_ready(node); }
  Message take(Node node) override {
    Message message = run_->take(node);
    count(message);
    return message;
  }
  Tick next_ready_in(Node node, std::uint32_t queue) const override {
    return stopped_ ? kNever : run_->next_ready_in(node, queue);
  }
  Message take_from(Node node, std::uint32_t queue) override {
    Message message = run_->take_from(node, queue);
    count(message);
    return message;
  }
  bool closed_loop() const override { return run_->closed_loop(); }
  void sent(const Message& message, Tick now) override;
  void delivered(const Message& message, Tick now) override;
  void alarm(Tick now) override { alarm_in(0, now); }
  bool is_local() const override { return !in_order_ && run_->is_local(); }
  Tick least_response_time() const override { return run_->least_response_time(); }
  void alarm_in(std::uint32_t group, Tick now) override;
  void synchronize() override;
  bool admit(const Message& message) override;
  void awaited_queues(const Message& message, std::vector<std::uint32_t>& out) const override {
    run_->awaited_queues(message, out);
  }

 private:
  void count(Message& message);
  void add_to_tallies(const Message& message);
  void begin(const Scenario& scenario, std::uint32_t replication);
  void notice_end(Tick now);

  std::unique_ptr<TrafficRun> run_;
  const Window& window_;
  Framing framing_;
  std::vector<Tally> tallies_;
  /// By node and then by class, if there are several.
  std::vector<Words> class_words_;
  std::size_t classes_;
  /// By node, for a closed loop: the words of the replies to it, which any thread may add to.
  std::vector<std::atomic<std::int64_t>> answered_;
  /// By node, if queues are bounded: the id of the last message refused, until it is admitted.
  std::vector<std::optional<std::uint64_t>> refused_;
  std::vector<Sender> senders_;
  std::vector<Node> talkers_;
  std::optional<Tick> finished_at_;
  std::vector<Probe*> probes_;
  WorkloadHost* host_ = nullptr;
  Tick delay_;
  bool stopped_ = false;
  bool in_order_ = false;
  /// Whether the nodes are in several groups, so that the end shows only when those synchronize.
  bool divided_ = false;
};

}  // namespace flitsim
