#include "sim/probes/probe.h"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <numeric>
#include <sstream>

#include "core/read.h"
#include "sim/cli/command_line.h"
#include "sim/experiment/experiment.h"
#include "tests/sim/sandbox.h"

namespace flitsim {
namespace {

using testing::HasSubstr;

constexpr Option kScale{"scale", Option::Type::integer, "1", "multiplies the count of flits"};

/// Counts packets by router and flits by thread.
class Census final : public Probe {
 public:
  static constexpr std::string_view kColumns = "router,packets[all]";

  Census(const ProbeSetup& setup, std::int64_t scale)
      : scale_(scale), flits_(setup.threads), packets_(setup.network.graph->vertices()) {}

  Events events() const override {
    return {.measured = true, .delivered = true, .forwarded = true, .crossed = true};
  }
  void measured(const MessageRecord& /*record*/) override { ++measured_; }
  void delivered(const Delivery& /*delivery*/) override { ++delivered_; }
  void forwarded(std::uint32_t /*thread*/, const PacketHop& hop) override {
    ++packets_[hop.at.index];
  }
  bool crossed(std::uint32_t thread, const Crossing& /*flit*/) override {
    flits_.at(thread) += scale_;
    return true;
  }
  Field fields() const override {
    return Field::object({{"measured", measured_},
                          {"delivered", delivered_},
                          {"flits", std::reduce(flits_.begin(), flits_.end())},
                          {"packets", std::reduce(packets_.begin(), packets_.end())}});
  }
  void write_rows(const RowWriter& write) const override {
    for (std::size_t at = 0; at < packets_.size(); ++at) write({at, packets_[at]});
  }

 private:
  std::int64_t scale_;
  std::int64_t measured_ = 0;
  std::int64_t delivered_ = 0;
  std::vector<std::int64_t> flits_;
  std::vector<std::int64_t> packets_;
};

class Probes : public testing::Test {
 protected:
  Probes() {
    for (const char* name : {"census", "links"}) {
      registry_.add<ProbeType>({name, "counts", {kScale}}, [](Options& options, const Setting&) {
        return probe_type<Census>(read_integer(options[kScale], 1));
      });
    }
  }

  Outcome flitsim(const std::vector<std::string>& arguments) const {
    std::ostringstream out;
    std::ostringstream err;
    const int exit_code = run_command_line(registry_, arguments, out, err);
    return {exit_code, out.str(), err.str()};
  }
  Outcome run(const std::string& config, std::vector<std::string> more = {}) const {
    more.insert(more.begin(), {"run", box_.write("config.yaml", config), "--json"});
    return flitsim(more);
  }
  const Sandbox& box() const { return box_; }

 private:
  Sandbox box_;
  Registry registry_ = standard_registry();
};

const std::string kProbedLine =
    "topology: {type: line, nodes: 4}\n"
    "traffic: {type: messages, list: [{src: 0, dst: 3, size: 10}]}\n";

TEST_F(Probes, ActivityCountsEachFlitAtEachRouter) {
  for (const char* router : {"single_stage", "pipelined"}) {
    EXPECT_EQ(run(kProbedLine + fmt::format("router: {{type: {}}}", router)).json()["activity"],
              Field::object({{"buffer_writes", 30},
                             {"buffer_reads", 30},
                             {"crossbar_traversals", 40},
                             {"link_traversals", 30},
                             {"allocations", 4}}));
  }
}

TEST_F(Probes, AddFieldsAndATable) {
  const Field result =
      run(kProbedLine + "probes: [{type: census, scale: 2}]", {"--out", box().path("out")}).json();
  EXPECT_EQ(result["probes.census"],
            Field::object({{"measured", 1}, {"delivered", 1}, {"flits", 60}, {"packets", 4}}));
  EXPECT_EQ(result["config.probes.0.scale"], 2);
  EXPECT_EQ(box().read("out/census.csv"), "router,packets[all]\n0,1\n1,1\n2,1\n3,1\n");
  EXPECT_TRUE(run(kProbedLine).json()["probes"].is_null());
}

TEST_F(Probes, TablesReplaceOnlyTheirOwnKind) {
  const std::vector<std::string> out{"--out", box().path("out")};
  EXPECT_EQ(run(kProbedLine + "probes: [census]", out).exit_code, 0);
  EXPECT_EQ(run(kProbedLine + "probes: [census]", out).exit_code, 0);
  box().write("out/census.csv", "my own\n");
  EXPECT_THAT(run(kProbedLine + "probes: [census]", out).err, HasSubstr("census.csv"));
  EXPECT_EQ(box().read("out/census.csv"), "my own\n");
  EXPECT_THAT(run(kProbedLine + "probes: [links]", out).err, HasSubstr("the run's own links.csv"));
}

TEST_F(Probes, AreCheckedListedAndInTheSchema) {
  EXPECT_THAT(run(kProbedLine + "probes: [censsus]").err, HasSubstr("did you mean 'census'"));
  EXPECT_THAT(run(kProbedLine + "probes: [{type: census, scal: 2}]").err, HasSubstr("'scale'"));
  EXPECT_THAT(run(kProbedLine + "probes: [census, census]").err, HasSubstr("listed twice"));
  EXPECT_THAT(flitsim({"list", "probe"}).out, HasSubstr("census"));
  const Field schema = flitsim({"schema"}).json();
  EXPECT_EQ(schema["properties.probes.items.$ref"], "#/definitions/probe");
  EXPECT_EQ(schema["definitions.probe.anyOf.0.enum.0"], "census");
}

TEST_F(Probes, FieldsShowInTheSummary) {
  const std::string config = box().write("config.yaml", kProbedLine + "probes: [census]");
  EXPECT_THAT(flitsim({"run", config}).out, testing::ContainsRegex("census.flits +30\n"));
}

TEST_F(Probes, FieldsReachASweepsTable) {
  const std::string config =
      box().write("sweep.yaml", kProbedLine + "probes: [census]\nsweep: {probes.0.scale: [1, 7]}");
  ASSERT_EQ(flitsim({"sweep", config, "--out", box().path("out")}).exit_code, 0);
  EXPECT_THAT(box().read("out/results.csv"),
              testing::AllOf(HasSubstr(",probes.census.flits,"), HasSubstr(",1,1,210,4,")));
}

TEST_F(Probes, NeitherTheyNorThreadsChangeAResult) {
  const auto simulated = [](Field result) {
    for (const char* key : {"performance", "config", "probes"}) result.set(key, {});
    return result;
  };
  for (const char* workload :
       {"traffic: {type: uniform, load: 0.2, size: 12}\nrun: {warmup: 100, measure: 300}",
        "traffic: {type: uniform, load: 0.1, size: 4}\nrun: {warmup: 100, measure: 300}\n"
        "router: {type: pipelined}",
        "traffic: {type: uniform, count: 2, size: 37}\nrouting: valiant\nframing: {packet: 4}",
        "traffic: {type: collective, op: all_gather, size: 9, algorithm: recursive_doubling}"}) {
    SCOPED_TRACE(workload);
    const std::string config = fmt::format("topology: {{type: mesh, dims: [4, 8]}}\n{}", workload);
    const auto watched = [&](const std::string& threads) {
      return run(config + "\nprobes: [census]",
                 {"--threads", threads, "--out", box().path(threads)})
          .json();
    };
    const Field one = watched("1");
    const Field three = watched("3");
    EXPECT_EQ(simulated(one), simulated(run(config).json()));
    EXPECT_EQ(simulated(one), simulated(three));
    EXPECT_EQ(one["probes"], three["probes"]);
    EXPECT_EQ(one["probes.census.flits"], one["activity.link_traversals"]);
    EXPECT_EQ(one["probes.census.measured"], one["messages.measured"]);
    EXPECT_EQ(one["probes.census.delivered"], one["messages.delivered"]);
    const std::string flits = box().read("1/flits.csv");
    EXPECT_EQ(std::ranges::count(flits, '\n') - 1, one["activity.link_traversals"].integer());
    EXPECT_TRUE(flits == box().read("3/flits.csv"));
    EXPECT_EQ(box().read("1/census.csv"), box().read("3/census.csv"));
  }
}

TEST_F(Probes, TheFlitTableIsWholeOrEmpty) {
  for (const int limit : {29, 30}) {
    const Field result =
        run(kProbedLine + fmt::format("probes: [{{type: flits, limit: {}}}]", limit),
            {"--out", box().path("out")})
            .json();
    EXPECT_EQ(result["probes.flits.complete"], limit == 30);
    EXPECT_EQ(std::ranges::count(box().read("out/flits.csv"), '\n'), limit == 30 ? 31 : 1);
  }
}

TEST_F(Probes, OneThatDeclinesHearsOfNoMoreFlits) {
  class Few final : public Probe {
   public:
    Events events() const override { return {.crossed = true}; }
    bool crossed(std::uint32_t /*thread*/, const Crossing& /*flit*/) override {
      return ++calls_ < 5;
    }
    Field fields() const override { return calls_; }

   private:
    int calls_ = 0;
  };
  Few few;
  run_experiment(Scenario({parse_yaml(kProbedLine, "test")}, test_registry()), {.probes = {&few}});
  EXPECT_EQ(few.fields(), 5);
}

/// Two broadcasts of 50 words each between two nodes of a line.
Field contended(const char* first, const char* second, const char* more = "") {
  return Sandbox().json(
      "run", fmt::format("topology: {{type: line, nodes: 4}}\ntiming: {{ts: 10, th: 2}}\n"
                         "traffic: [{{type: collective, op: broadcast, size: 50, nodes: {}}},"
                         " {{type: collective, op: broadcast, size: 50, nodes: {}}}]\n{}",
                         first, second, more))["completion.contended"];
}

Field only_meeting(const char* kind, int from, int to, int overlap) {
  return Field::list({Field::object(
      {{"kind", kind}, {"from", from}, {"to", to}, {"meetings", 1}, {"overlap", overlap}})});
}

TEST(Contention, IsTheTimeForWhichBothWantedALinkOrAPort) {
  // One has the link from 10 to 60, and the other's head arrives at 12.
  EXPECT_EQ(contended("[0, 2]", "[1, 3]"), only_meeting("link", 1, 2, 48));
  EXPECT_EQ(contended("[0, 1]", "[2, 1]"), only_meeting("ejection", 1, 1, 50));
  EXPECT_EQ(contended("[1, 0]", "[1, 2]"), only_meeting("injection", 1, 1, 50));
  EXPECT_EQ(contended("[0, 1]", "[3, 2]"), Field::list());
}

TEST(Contention, MessagesThatTakeTurnsMeetOnce) {
  for (const char* more : {"framing: {packet: 5}", "router: {vcs: 2}"}) {
    const Field places = contended("[0, 2]", "[1, 3]", more);
    EXPECT_EQ(places["0.from"], 1) << more;
    EXPECT_EQ(places["0.meetings"], 1) << more;
    EXPECT_GT(places["0.overlap"].integer(), 80) << more;
    EXPECT_LE(places["0.overlap"].integer(), 100) << more;
  }
}

TEST(Hops, AreThoseThatWordsCrossedWhenPacketsGoTheirOwnWays) {
  const std::string config =
      "topology: {type: mesh, dims: [8, 8]}\nrouting: valiant\nframing: {packet: 4}\n"
      "traffic: {type: uniform, count: 5, size: 64}";
  const Sandbox box;
  const Field result = box.json("run", config);
  EXPECT_DOUBLE_EQ(result["hops.mean"].number(),
                   result["activity.link_traversals"].number() / (64 * 5 * 64));
  EXPECT_NEAR(result["hops.mean"].number(), 10.4, 0.05);
  EXPECT_THAT(box.command("run", config).out, HasSubstr("shortest path (a word crossed 10.4"));
}

}  // namespace
}  // namespace flitsim
