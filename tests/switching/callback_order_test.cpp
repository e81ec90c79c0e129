#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <thread>
#include <tuple>
#include <vector>

#include "tests/switching/random_case.h"

namespace flitsim {
namespace {

/// A closed loop that promises nothing about its nodes, and logs every call. Each of 16 nodes sends
/// one message to its neighbour, so many calls fall in one tick.
class Logger final : public Workload {
 public:
  /// The time, the kind in the order promised, and the message.
  using Call = std::tuple<Tick, int, std::uint64_t>;

  explicit Logger(Tick response) : response_(response) {}

  void start(WorkloadHost& host) override { host_ = &host; }
  Tick next_ready(Node node) const override { return taken_[node.index] == 0 ? Tick{0} : kNever; }
  Message take(Node node) override {
    taken_[node.index] = 1;
    return {.id = node.index * 7 % 16,
            .source = node,
            .destination = Node{node.index ^ 1U},
            .size = Words{1 + (node.index % 2)}};
  }
  bool closed_loop() const override { return true; }
  Tick least_response_time() const override { return response_; }
  void sent(const Message& message, Tick now) override { log(now, 0, message.id); }
  void delivered(const Message& message, Tick now) override { log(now, 1, message.id); }
  void alarm(Tick now) override { log(now, 2, 0); }

  std::vector<Call> calls;

 private:
  void log(Tick now, int kind, std::uint64_t id) {
    EXPECT_EQ(std::this_thread::get_id(), thread_);
    calls.emplace_back(now, kind, id);
    if (kind < 2) host_->set_alarm(now);
  }

  Tick response_;
  WorkloadHost* host_ = nullptr;
  std::vector<int> taken_ = std::vector<int>(16);
  std::thread::id thread_ = std::this_thread::get_id();
};

TEST(CallbackOrder, IsKeptOnOneThreadForAWorkloadThatIsNotLocal) {
  Case tried = make_case(make_mesh(4, 4));
  tried.setup.largest_message = Words{2};
  tried.setup.threads = 2;
  for (const Tick response : {Tick{0}, Tick{1}}) {
    Logger workload(response);
    Recorder recorder;
    const auto network = make_network(tried.setup, workload, recorder);
    network->advance_until(kNever);
    EXPECT_EQ(network->threads(), response == Tick{0} ? 1 : 2);
    // Messages leave at 1 and 2, and arrive at 2 and 3. Each of those times has one alarm.
    EXPECT_EQ(workload.calls.size(), 16 + 16 + 3);
    EXPECT_TRUE(std::ranges::is_sorted(workload.calls));
  }
}

/// A closed loop of nodes that keep to themselves. Each of 16 sends to two neighbours at once, and
/// logs the calls that concern it.
class LocalLogger final : public Workload {
 public:
  Tick next_ready(Node node) const override { return taken_[node.index] < 4 ? Tick{0} : kNever; }
  Message take(Node node) override {
    const std::uint32_t number = taken_[node.index]++;
    return {.id = ((4 * node.index) + number) * 37 % 64,
            .source = node,
            .destination = Node{node.index ^ (number % 2 == 0 ? 1U : 4U)},
            .size = Words{1}};
  }
  bool closed_loop() const override { return true; }
  bool is_local() const override { return true; }
  void sent(const Message& message, Tick now) override {
    calls[message.source.index].emplace_back(now, 0, message.id);
  }
  void delivered(const Message& message, Tick now) override {
    calls[message.destination.index].emplace_back(now, 1, message.id);
  }

  /// By node.
  std::array<std::vector<Logger::Call>, 16> calls;

 private:
  std::array<std::uint32_t, 16> taken_{};
};

TEST(CallbackOrder, IsKeptForEachNodeOfALocalWorkload) {
  Case tried = make_case(make_mesh(4, 4));
  tried.setup.ports = kAllPorts;
  for (const int threads : {1, 2}) {
    tried.setup.threads = threads;
    LocalLogger workload;
    Recorder recorder;
    const auto network = make_network(tried.setup, workload, recorder);
    network->advance_until(kNever);
    EXPECT_EQ(network->threads(), threads);
    for (const std::vector<Logger::Call>& calls : workload.calls) {
      ASSERT_EQ(calls.size(), 4 + 4);
      EXPECT_TRUE(std::ranges::is_sorted(calls));
      // Only the ids can have put these two in order.
      EXPECT_EQ(std::get<0>(calls[0]), std::get<0>(calls[1]));
      EXPECT_EQ(std::get<1>(calls[0]), std::get<1>(calls[1]));
    }
  }
}

}  // namespace
}  // namespace flitsim
