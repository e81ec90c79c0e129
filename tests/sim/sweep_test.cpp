#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <string>
#include <vector>

#include "sim/cli/command_line.h"
#include "sim/config/config.h"
#include "sim/sweep/axis.h"
#include "sim/sweep/journal.h"
#include "sim/sweep/plan.h"

// tests/python/test_sweep.py has the tests that need processes: kills, shards and stale results.

namespace flitsim {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

std::string expanded(const std::string& yaml) {
  return flow_text(Value::list(read_axis_values(parse_yaml(yaml, "test"))));
}

SweepPlan plan_of(const std::string& yaml, const std::vector<std::string>& overrides = {}) {
  static const Registry registry = standard_registry();
  Config config{parse_yaml(yaml, "test"), {}};
  for (const std::string& assignment : overrides) apply_override(config.root, assignment, registry);
  std::vector<Axis> axes = read_axes(config.root);
  return {std::move(config), std::move(axes), registry};
}

TEST(SweepRange, GivesTheValuesThatAUserWouldHaveTyped) {
  EXPECT_EQ(expanded("{from: 0.05, to: 0.3, step: 0.05}"), "[0.05, 0.1, 0.15, 0.2, 0.25, 0.3]");
  EXPECT_EQ(expanded("{from: 0.3, to: 0, step: -0.1}"), "[0.3, 0.2, 0.1, 0]");
  EXPECT_EQ(expanded("{from: 1, to: 6, step: 2}"), "[1, 3, 5]");
  EXPECT_EQ(expanded("{from: 1, to: 3}"), "[1, 2, 3]");
  EXPECT_EQ(expanded("{from: 4, to: 4}"), "[4]");
  EXPECT_EQ(expanded("{from: 0, to: 1, points: 5}"), "[0, 0.25, 0.5, 0.75, 1]");
  EXPECT_EQ(expanded("{from: 0.001, to: 1, factor: 10}"), "[0.001, 0.01, 0.1, 1]");
  EXPECT_EQ(expanded("{from: 1, to: 0.001, factor: 0.1}"), "[1, 0.1, 0.01, 0.001]");
  EXPECT_EQ(expanded("{from: 9007199254740993, to: 9007199254740994}"),
            "[9007199254740993, 9007199254740994]");
  EXPECT_EQ(expanded("7"), "[7]");
}

TEST(SweepRange, TakesUnits) {
  EXPECT_EQ(expanded("{from: 25Gb/s, to: 100Gb/s, factor: 2}"), "[25Gb/s, 50Gb/s, 100Gb/s]");
  EXPECT_EQ(expanded("{from: 256B, to: 4KiB, factor: 4}"), "[256B, 1024B, 4096B]");
  EXPECT_EQ(expanded("{from: 0, to: 1us, step: 500ns}"), "[0ns, 500ns, 1000ns]");
}

TEST(SweepRange, RefusesWhatHasNoEndOrNoMeaning) {
  const std::vector<std::pair<std::string, std::string>> refusals{
      {"{from: 1, to: 2, step: 0}", "a step above 0"},
      {"{from: 2, to: 1, step: 1}", "a step below 0"},
      {"{from: 1, to: 8, factor: 1}", "a factor above 1"},
      {"{from: 0, to: 8, factor: 2}", "above 0"},
      {"{from: 0.1, to: 0.5}", "exactly one of"},
      {"{from: 1, to: 8, step: 1, factor: 2}", "exactly one of"},
      {"{from: 1, to: 8, stpe: 1}", "did you mean 'step'"},
      {"{from: 1, to: 1KiB, factor: 2}", "the same unit"},
      {"{from: low, to: 8}", "a number"},
      {"{from: 0, to: 1, step: 1e-15}", "limit of 1,000,000"},
      {"[]", "a list of values"}};
  for (const auto& [yaml, message] : refusals) {
    EXPECT_THAT([&] { expanded(yaml); }, ThrowsMessage<InputError>(HasSubstr(message))) << yaml;
  }
}

TEST(SweepPlan, CrossesCasesWithAxesAndSetsOptionsAfterTheirComponent) {
  const SweepPlan plan = plan_of(R"(
      topology: {type: ring, nodes: 4}
      sweep: {topology.dims: [[2, 2], [3, 3]], topology: [{type: mesh, dims: [9]}, torus]}
      cases: {plain: , slow: {timing.tw: 2}})");
  ASSERT_EQ(plan.size(), 8U);
  EXPECT_EQ(flow_text(plan.config(0).root), "{topology: {type: mesh, dims: [2, 2]}}");
  EXPECT_EQ(plan.describe(7), "case=slow, topology.dims=[3, 3], topology=torus");
  EXPECT_EQ(flow_text(plan.config(7).root),
            "{topology: {type: torus, dims: [3, 3]}, timing: {tw: 2}}");
}

TEST(SweepPlan, OverridesReplaceChangeAddAndRemoveAxes) {
  const std::string yaml = "sweep: {traffic.load: {from: 0.1, to: 0.4, step: 0.1}, seed: [1, 2]}";
  EXPECT_EQ(plan_of(yaml).size(), 8U);
  EXPECT_EQ(plan_of(yaml, {"sweep.traffic.load=[0.5]"}).size(), 2U);
  EXPECT_EQ(plan_of(yaml, {"sweep={traffic.load: {from: 0.1, to: 1, points: 3}}"}).size(), 6U);
  EXPECT_EQ(plan_of(yaml, {"sweep.traffic.load.to=0.2"}).size(), 4U);
  EXPECT_EQ(plan_of(yaml, {"sweep.router.vcs=[1, 2, 4]"}).size(), 24U);
  EXPECT_EQ(plan_of(yaml, {"sweep.seed=null"}).size(), 4U);
}

TEST(SweepPlan, RefusesTooManyPointsAndEmptyOrRepeatedAxes) {
  EXPECT_THAT([] { plan_of("sweep: {seed: , timing.ts: [1]}"); },
              ThrowsMessage<InputError>(HasSubstr("a list of values")));
  EXPECT_THAT([] { plan_of("sweep: {seed: {from: 1, to: 1001}, timing.ts: {from: 1, to: 1000}}"); },
              ThrowsMessage<InputError>(HasSubstr("limit of 1,000,000 points")));
  EXPECT_THAT([] { plan_of("sweep: {timing.ts: [1], timing: {ts: [2]}}"); },
              ThrowsMessage<InputError>(HasSubstr("'timing.ts' is swept twice")));
}

TEST(SweepJournal, AKillAtAnyByteLosesOnlyTheRecordBeingWritten) {
  const std::filesystem::path directory = testing::TempDir() + "flitsim_journal_test";
  std::filesystem::remove_all(directory);
  const Digest first = Digest::of("first");
  const Digest second = Digest::of("second");
  std::filesystem::path file;
  std::uintmax_t first_end = 0;
  {
    Journal journal(directory);
    journal.add(first, Field("two\nlines"));
    file = std::filesystem::directory_iterator(directory)->path();
    first_end = std::filesystem::file_size(file);
    journal.add(second, Field(12345));
    EXPECT_EQ(journal.read(second), Field(12345));
  }
  for (std::uintmax_t size = std::filesystem::file_size(file) - 2; size >= first_end; --size) {
    std::filesystem::resize_file(file, size);
    const Journal journal(directory);
    EXPECT_EQ(journal.read(first), Field("two\nlines"));
    EXPECT_FALSE(journal.contains(second)) << size;
  }
  std::filesystem::remove_all(directory);
}

}  // namespace
}  // namespace flitsim
