#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <set>
#include <string>
#include <vector>

#include "core/random.h"
#include "sim/config/scenario.h"
#include "sim/experiment/experiment.h"
#include "sim/output/result_fields.h"
#include "switching/kernel/partitioning.h"
#include "tests/sim/from_text.h"
#include "tests/sim/sandbox.h"
#include "tests/switching/script.h"

namespace flitsim {
namespace {

const std::string kFatTree = "topology: {type: fat_tree, arity: 4, levels: 2}\n";
const std::string kTorus = "topology: {type: torus, dims: [4, 4]}\n";
const std::string kStartup = "timing: {ts: 5, th: 3}\n";

/// Notes which threads move packets, and may log the events that come in order.
class Witness final : public Probe {
 public:
  Witness(int threads, bool logs) : moved_(static_cast<std::size_t>(threads)), logs_(logs) {}

  Events events() const override { return {.measured = logs_, .spent = logs_, .forwarded = true}; }
  void forwarded(std::uint32_t thread, const PacketHop& /*hop*/) override { moved_[thread] = 1; }
  void measured(const MessageRecord& record) override {
    note(record.delivered,
         fmt::format("{} {} {} {}", record.message.id, record.message.created.count,
                     record.source_wait.count, record.blocked.count));
  }
  void spent(Node node, Activity activity, Tick from, Tick to) override {
    note(to, fmt::format("node {} {} {}", node.index, static_cast<int>(activity), from.count));
  }

  std::int64_t threads() const { return std::ranges::count(moved_, 1); }
  const std::string& log() const { return log_; }

 private:
  void note(Tick time, const std::string& event) {
    EXPECT_GE(time, last_);
    last_ = time;
    log_ += fmt::format("{}: {}\n", time.count, event);
  }

  std::vector<int> moved_;
  bool logs_;
  Tick last_;
  std::string log_;
};

Field fields_of(const Scenario& scenario, const RunOptions& options) {
  Field fields = result_fields(run_experiment(scenario, options), scenario);
  fields.set("performance", {});
  return fields;
}

void expect_alike(const std::string& config, bool splits = true) {
  SCOPED_TRACE(config);
  const Scenario scenario = scenario_of(config);
  Witness alone(1, true);
  const Field expected = fields_of(scenario, {.probes = {&alone}});
  EXPECT_GT(expected["messages.delivered"].integer(), 10);
  Witness ordered(3, true);
  EXPECT_EQ(fields_of(scenario, {.threads = 3, .probes = {&ordered}}), expected);
  EXPECT_TRUE(ordered.log() == alone.log());
  Witness unordered(2, false);
  EXPECT_EQ(fields_of(scenario, {.threads = 2, .probes = {&unordered}}), expected);
  EXPECT_EQ(unordered.threads(), splits ? 2 : 1);
}

TEST(ClosedLoopsOnThreads, Collectives) {
  for (const char* traffic : {"op: all_to_all, algorithm: pairwise, size: 9",
                              "op: all_reduce, algorithm: ring, size: 70, tc: 2",
                              "op: all_gather, algorithm: recursive_doubling, placement: random",
                              "op: gather, size: 30"}) {
    for (const std::string& network : {kFatTree + "switching: cut_through\nframing: {packet: 4}\n",
                                       kTorus + kStartup, kTorus + "router: {type: pipelined}\n"}) {
      expect_alike(fmt::format("{}traffic: {{type: collective, {}}}", network, traffic));
    }
  }
}

TEST(ClosedLoopsOnThreads, Programs) {
  for (const char* name : {"cannon", "floyd", "gauss", "sample_sort", "luby"}) {
    expect_alike(fmt::format("{}traffic: {{type: program, name: {}, n: {}, tc: 1}}", kTorus, name,
                             name == std::string("sample_sort") ? 512 : 16));
  }
}

/// Each of 16 ranks sends two messages to each of three others, and computes after some receives.
std::string goal_text(const char* source) {
  std::string text = "num_ranks 16\n";
  for (int rank = 0; rank < 16; ++rank) {
    text += fmt::format("rank {} {{\n", rank);
    for (const int step : {1, 6, 8}) {
      const std::string from = source != nullptr ? source : std::to_string((rank + 16 - step) % 16);
      text += fmt::format(
          "a{0}: send {1}b to {2} tag 7\nb{0}: send 8b to {2} tag 7\nr{0}: recv 8b from {3} tag 7\n"
          "s{0}: recv 8b from {3} tag 7\nc{0}: calc {0}\nc{0} requires r{0}\n",
          step, 200 + (40 * rank), (rank + step) % 16, from);
    }
    text += "a8 requires c1\n}\n";
  }
  return text;
}

TEST(ClosedLoopsOnThreads, GoalFilesUnlessARendezvousActsAtOnce) {
  const Sandbox box;
  for (const char* source : {static_cast<const char*>(nullptr), "-1"}) {
    const std::string config =
        fmt::format("{}router: {{ports: all, vcs: 4}}\ntraffic: {{type: goal, file: {}", kTorus,
                    box.write("s.goal", goal_text(source)));
    expect_alike(config + "}");
    expect_alike(config + ", eager_limit: 100}\n" + kStartup);
    expect_alike(config + ", eager_limit: 100}", false);
  }
}

/// Half the messages wait for an earlier one. If `local`, they leave from where that arrives.
std::string message_list(bool local) {
  Random random(3, 0, Purpose::data);
  std::vector<std::uint64_t> destinations;
  std::string list;
  for (std::uint64_t id = 0; id < 100; ++id) {
    const std::uint64_t after = random.below(id + 1);
    const bool waits = id % 2 == 1 && after < id;
    const std::uint64_t source = waits && local ? destinations[after] : random.below(16);
    destinations.push_back(random.below(16));
    list += fmt::format("{{src: {}, dst: {}, size: {}, at: {}{}}}, ", source, destinations.back(),
                        1 + (id % 13), random.below(60),
                        waits ? fmt::format(", after: {}", after) : "");
  }
  return fmt::format("{{type: messages, list: [{}]}}", list);
}

TEST(ClosedLoopsOnThreads, MessageListsUnlessADependencyActsAtOnce) {
  expect_alike(kTorus + "traffic: " + message_list(true));
  expect_alike(kTorus + kStartup + "traffic: " + message_list(false));
  expect_alike(kTorus + "timing: {ts: 1, th: 4}\ntraffic: " + message_list(false));
  expect_alike(kTorus + "traffic: " + message_list(false), false);
}

TEST(ClosedLoopsOnThreads, RequestsAndRepliesUnlessABatchEndsEverywhereAtOnce) {
  const std::string requests = kTorus + "traffic: {type: uniform, reply: 5, outstanding: 2, ";
  expect_alike(requests + "count: 6, service: 3}");
  expect_alike(requests + "load: 0.3}\nrun: {warmup: 50, measure: 200}");
  expect_alike(requests + "count: 3, batches: 2}", false);
}

TEST(ClosedLoopsOnThreads, ListsOfWorkloads) {
  const std::string job = "{type: collective, op: all_gather, size: 6, tc: 1, at: 20}";
  for (const std::string& other :
       {std::string("{type: uniform, load: 0.1, size: 3}"),
        std::string("{type: uniform, count: 40, size: 6}, {type: uniform, load: 0.1}"),
        std::string("{type: uniform, count: 5, reply: 4}"), message_list(true),
        message_list(false) + ", {type: uniform, load: 0.1}"}) {
    expect_alike(fmt::format("{}{}traffic: [{}, {}]", kTorus, kStartup, job, other));
  }
}

TEST(ClosedLoopsOnThreads, AStuckScheduleIsExplainedAlike) {
  const Sandbox box;
  const std::string file = box.write(
      "s.goal", "num_ranks 16 rank 0 { send 8b to 15 tag 1 } rank 15 { recv 8b from -1 tag 2 }");
  const Scenario scenario = scenario_of(fmt::format(
      "{}traffic: [{{type: goal, file: {}}}, {{type: uniform, load: 0.1}}]", kTorus, file));
  std::set<std::string> errors;
  for (const int threads : {1, 2}) {
    try {
      run_experiment(scenario, {.threads = threads});
      ADD_FAILURE();
    } catch (const InputError& error) {
      errors.insert(error.what());
    }
  }
  EXPECT_EQ(errors.size(), 1);
}

/// The run is long enough for the pool to pause it, and to take up or drop its threads.
TEST(ClosedLoopsOnThreads, SparingThreadsChangeNothingEither) {
  const Scenario scenario = scenario_of(
      "topology: {type: fat_tree, arity: 16, levels: 2}\ntiming: {ts: 10, th: 4}\n"
      "traffic: {type: collective, op: all_reduce, algorithm: recursive_doubling, size: 20}");
  Witness witness(8, false);
  EXPECT_EQ(fields_of(scenario, {.threads = 8, .spares_threads = true, .probes = {&witness}}),
            fields_of(scenario, {}));
  EXPECT_EQ(witness.threads(), 2);
}

engine::Partitioning halves_of(const Scenario& scenario) {
  NetworkSetup setup = scenario.network();
  setup.threads = 2;
  return {setup, engine::Layout(setup), Script(0, {})};
}

TEST(Partitioning, CutsAFatTreeBetweenItsPodsAndHalvesEveryLevel) {
  const Scenario scenario = scenario_of(
      "topology: {type: fat_tree, arity: 4, levels: 3}\ntraffic: {type: uniform, load: 0.1}");
  const engine::Partitioning parts = halves_of(scenario);
  const Graph& graph = scenario.topology().graph;
  std::uint32_t cut = 0;
  std::uint32_t in_second = 0;
  for (Channel channel{0}; channel.index < graph.channels(); ++channel.index) {
    cut += parts.of(graph.source(channel)) != parts.of(graph.target(channel)) ? 1 : 0;
    in_second += parts.of(graph.source(channel));
  }
  EXPECT_EQ(in_second, graph.channels() / 2);
  // Half of the 64 links to the top level, both ways.
  EXPECT_EQ(cut, 64);
}

TEST(Partitioning, CutsADragonflyBetweenItsGroups) {
  const Scenario scenario = scenario_of(
      "topology: {type: dragonfly, p: 2, a: 4, h: 4, links: {global: {th: 20}}}\ntiming: {th: 2}\n"
      "traffic: {type: uniform, load: 0.1}");
  const engine::Partitioning parts = halves_of(scenario);
  EXPECT_EQ(parts.lookahead, scenario.timing().base.th * 10);
  const std::int64_t groups = std::ranges::count(parts.owner, 0) / 12;
  EXPECT_TRUE(groups == 8 || groups == 9) << groups;
}

}  // namespace
}  // namespace flitsim
