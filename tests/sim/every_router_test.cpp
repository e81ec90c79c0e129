// What every router, switching mode, flow control, allocator and selection policy must do. A new
// one is tested as soon as it is registered, and so are those in examples/extend.

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <map>
#include <set>

#include "core/error.h"
#include "sim/config/scenario.h"
#include "sim/model/latency.h"
#include "tests/sim/examples.h"
#include "tests/switching/script.h"

namespace flitsim {
namespace {

std::vector<std::string> names_of(std::string_view kind) {
  std::vector<std::string> names;
  for (const Registry::Entry& entry : with_examples().entries()) {
    if (entry.kind == kind) names.emplace_back(entry.info.name);
  }
  return names;
}

/// Each component in turn, with the others left as they are by default.
std::vector<std::string> variations() {
  std::vector<std::string> all;
  for (const auto& [kind, key] : {std::pair(SwitchingMode::kKind, "switching"),
                                  {FlowControl::kKind, "router.flow_control"},
                                  {Allocator::kKind, "router.allocator"},
                                  {Selection::kKind, "router.selection"}}) {
    for (const std::string& name : names_of(kind)) all.push_back(fmt::format("{}={}", key, name));
  }
  all.emplace_back("router.ports=2");
  all.emplace_back("router.classes=[{priority: 1}, {}]");
  return all;
}

Script::Line script_line(std::size_t id, std::uint32_t source, std::uint32_t destination,
                         std::int64_t words, std::int64_t at = 0) {
  return {{id, Node{source}, Node{destination}, Words{words}, Tick{at}, Tick{at}}};
}

std::vector<Recorder::Row> simulate_script(NetworkSetup setup,
                                           const std::vector<Script::Line>& lines,
                                           int threads = 1) {
  setup.threads = threads;
  setup.record_paths = true;
  Script script(setup.graph->nodes(), lines);
  Recorder recorder(true);
  make_network(setup, script, recorder)->advance_until(kNever);
  return recorder.rows;
}

class EveryRouter : public testing::TestWithParam<std::string> {
 protected:
  /// Calls `check(network)` for each variation that the router does not refuse.
  template <class Check>
  static void for_each_variation(const std::string& yaml, const Check& check) {
    int accepted = 0;
    for (const std::string& variation : variations()) {
      SCOPED_TRACE(variation);
      Config config{parse_yaml(yaml + "\ntraffic: {type: uniform, load: 0.1, size: 30}", "test")};
      apply_override(config.root, "router.type=" + GetParam(), with_examples());
      apply_override(config.root, variation, with_examples());
      try {
        const Scenario scenario(config, with_examples());
        ++accepted;
        check(scenario.network());
      } catch (const InputError& refusal) {
        EXPECT_THAT(refusal.what(),
                    testing::ContainsRegex("circuit|takes no allocator|a deflection router"));
      }
    }
    // That router needs a direct network.
    const bool is_direct = yaml.find("mesh") != std::string::npos;
    EXPECT_GE(accepted, GetParam() != "deflection" ? 10 : is_direct ? 6 : 0);
  }
};

TEST_P(EveryRouter, DeliversALoneMessageInItsModesClosedForm) {
  std::vector<Script::Line> lines;
  for (const std::int64_t words : {1, 3, 30}) {
    for (std::uint32_t destination = 0; destination < 9; ++destination) {
      lines.push_back(script_line(lines.size(), 1, destination, words, 5000 * std::ssize(lines)));
    }
  }
  for (const char* topology :
       {"{type: mesh, dims: [3, 3]}",
        "{type: fat_tree, arity: 3, levels: 2, links: {terminal: {tw: 5}}}"}) {
    const std::string yaml =
        fmt::format("topology: {}\ntiming: {{th: 3, tw: 2, switch_latency: 4}}", topology);
    for_each_variation(yaml, [&](const NetworkSetup& network) {
      const LatencyModel model(network);
      const std::vector<Recorder::Row> rows = simulate_script(network, lines);
      ASSERT_EQ(rows.size(), lines.size());
      for (const Recorder::Row& row : rows) {
        const Message& message = lines[row.id].message;
        ASSERT_EQ(row.delivered,
                  (message.created + model.latency(message.size, row.hops, row.path)).count)
            << row;
      }
    });
  }
}

TEST_P(EveryRouter, LosesNothingUnderLoadAndGivesTheSameResultOnThreads) {
  std::vector<Script::Line> lines;
  lines.reserve(120);
  for (std::uint32_t i = 0; i < 120; ++i)
    lines.push_back(script_line(i, i % 16, i * 7 % 13, 1 + i % 30, i));
  const std::string yaml =
      "topology: {type: mesh, dims: [4, 4]}\nrouting: west_first\nrouter: {vcs: 2}\ntiming: {th: "
      "8}";
  for_each_variation(yaml, [&](const NetworkSetup& network) {
    const std::vector<Recorder::Row> rows = simulate_script(network, lines);
    EXPECT_EQ(rows.size(), lines.size());
    EXPECT_EQ(simulate_script(network, lines, 2), rows);
  });
}

TEST_P(EveryRouter, LetsLikeSourcesTakeTurns) {
  // Nodes 0 to 2 each send 20 packets to node 3 through one switch.
  std::vector<Script::Line> lines;
  lines.reserve(60);
  for (std::uint32_t i = 0; i < 60; ++i) lines.push_back(script_line(i, i / 20, 3, 5, i / 20));
  for_each_variation("topology: {type: crossbar, nodes: 4}", [&](const NetworkSetup& network) {
    const std::vector<Recorder::Row> rows = simulate_script(network, lines);
    ASSERT_EQ(rows.size(), lines.size());
    std::map<std::uint64_t, int> delivered;
    for (std::size_t i = 0; i < 30; ++i) ++delivered[rows[i].id / 20];
    for (std::uint64_t source = 0; source < 3; ++source) EXPECT_NEAR(delivered[source], 10, 1);
  });
}

INSTANTIATE_TEST_SUITE_P(Registered, EveryRouter, testing::ValuesIn(names_of(RouterType::kKind)),
                         [](const auto& router) { return router.param; });

}  // namespace
}  // namespace flitsim
