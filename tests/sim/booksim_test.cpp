#include <gmock/gmock.h>

#include "tests/sim/sandbox.h"

namespace flitsim {
namespace {

using testing::HasSubstr;
using testing::Not;

constexpr const char* kSmall = R"(// A small mesh.
topology = mesh; k = 4;
routing_function = dor;  // lowest dimension first
sample_period = 100;
injection_rate = 0.05;
)";

class BookSim : public testing::Test {
 protected:
  Outcome run(std::vector<std::string> arguments, const std::string& text = kSmall) const {
    arguments.insert(arguments.begin(), {"booksim", sandbox.write("small.cfg", text)});
    return Sandbox::flitsim(arguments);
  }
  Field figures(const std::string& settings) const {
    return run({settings, "--json"}).json()["booksim.classes"];
  }
  double mean(const std::string& settings, const std::string& figure) const {
    return figures(settings)["0." + figure + ".mean"].number();
  }

  Sandbox sandbox;
};

TEST_F(BookSim, PrintsTheLinesThatScriptsLookFor) {
  const Outcome outcome = run({"traffic=neighbor", "k=2", "print_csv_results=1"});
  EXPECT_EQ(outcome.exit_code, 0);
  for (const char* line :
       {"Time taken is ",
        " cycles\n====== Overall Traffic Statistics ======\n====== Traffic class 0 ======\n",
        "\nPacket latency average = 17", "\n\tminimum = 17 (1 samples)\n",
        "\nNetwork latency average = ", "\nFlit latency average = ",
        "\nFragmentation average = 0 (1 samples)\n", "\nInjected packet rate average = 0.0",
        "\nAccepted flit rate average = 0.0", "\nAccepted packet size average = 1 (1 samples)\n",
        "\nHops average = 3 (1 samples)\n", "\nresults:0,neighbor,0,0.05,17,"}) {
    EXPECT_THAT(outcome.out, HasSubstr(line));
  }
}

TEST_F(BookSim, ReadsFilesAsPeopleSaveThem) {
  const std::string saved =
      "\xEF\xBB\xBFtopology\t= mesh ;k=8;;\r\nk = 4; // k = 5;\r\nrouting_function =\r\n dor;\r\n"
      "packet_size = { {1, 1} }; sample_period = 1e2; injection_rate = .05";
  EXPECT_EQ(run({}, saved).out, run({}).out);
}

TEST_F(BookSim, ArgumentsApplyFromLeftToRight) {
  const std::string later = sandbox.write("later.cfg", "k = 3;");
  EXPECT_EQ(run({"k=2", later, "--json"}).json()["nodes"].integer(), 9);
  EXPECT_EQ(run({later, "k=2", "--json"}).json()["nodes"].integer(), 4);
}

TEST_F(BookSim, TheYamlRunsTheSameExperiment) {
  for (const char* settings :
       {"internal_speedup=1.7", "topology=cmesh; c=4; routing_function=xy_yx; traffic=taper64",
        "use_read_write=1; sim_type=batch; batch_size=20; max_outstanding_requests=2"}) {
    const Field direct = run({settings, "max_samples=6", "--json"}).json();
    const Field translated = sandbox.json("run", run({settings, "--yaml"}).out);
    EXPECT_FALSE(direct["latency.mean"].is_null());
    EXPECT_EQ(translated["latency.mean"], direct["latency.mean"]) << settings;
  }
}

TEST_F(BookSim, TheYamlHasALineForEachKeyOfALongMap) {
  EXPECT_THAT(run({"--yaml"}).out, HasSubstr("\ntiming: {th: 1, switch_latency: 1}\nrouter:\n  "
                                             "vcs: 16\n  buffer: 8\n  take_turns: false\n"
                                             "  pipeline:\n    vc_allocator: islip\n"));
}

/// The least latencies are BookSim's own.
TEST_F(BookSim, EachFamilyHasItsLinkLengths) {
  sandbox.write("net (2).txt", "router 3 node 0 router 7 5\nrouter 7 node 1\n");
  for (const auto& [settings, latency] : std::vector<std::pair<std::string, double>>{
           {"traffic=bitcomp; packet_size=3", 19},
           {"topology=torus; routing_function=dim_order; traffic=tornado", 19},
           {"topology=cmesh; c=4; xr=2; yr=2; traffic=bitcomp", 19},
           {"topology=flatfly; c=4; x=4; y=4; xr=2; yr=2; routing_function=ran_min; "
            "traffic=bitcomp",
            19},
           {"topology=fly; n=3; routing_function=dest_tag; internal_speedup=2.0", 11},
           {"topology=fattree; routing_function=anca; traffic=bitcomp; speculative=1", 14},
           {"topology=dragonflynew; k=2; n=1; routing_function=min; traffic=bad_dragon;"
            "injection_rate=0.002",
            111},
           {"topology=anynet; routing_function=min; traffic=bitcomp; network_file=" +
                sandbox.path("net (2).txt"),
            12}}) {
    EXPECT_EQ(figures(settings)["0.packet_latency.min"].number(), latency) << settings;
  }
}

TEST_F(BookSim, EveryRoutingFunctionAndPatternDeliversItsLoad) {
  const std::string flatfly = "topology=flatfly; c=4; x=4; y=4; xr=2; yr=2; routing_function=";
  const std::string torus = "topology=torus; routing_function=";
  for (const std::string& settings : std::vector<std::string>{
           "routing_function=xy_yx; traffic=bitrev", "routing_function=romm; traffic=shuffle",
           "routing_function=adaptive_xy_yx; traffic=diagonal",
           "routing_function=min_adapt; traffic=randperm(7)",
           torus + "dim_order_bal; traffic=asymmetric", torus + "valiant; traffic=badperm_yarc",
           torus + "min_adapt; traffic=hotspot({{0,5},{3,1}})",
           "topology=cmesh; c=4; routing_function=xy_yx_no_express; traffic=background({{0,1}})",
           flatfly + "xyyx; traffic=tornado", flatfly + "adaptive_xyyx; injection_process=on_off",
           flatfly + "valiant", flatfly + "ugal; traffic=transpose",
           "topology=dragonflynew; k=2; n=1; routing_function=ugal; vc_buf_size=64"}) {
    EXPECT_NEAR(mean(settings, "accepted_flit_rate"), 0.05, 0.007) << settings;
  }
}

TEST_F(BookSim, RandpermIsBookSimsOwnPermutation) {
  EXPECT_THAT(run({"k=3; traffic=randperm", "--yaml"}).out,
              HasSubstr("[2, 6, 1, 5, 4, 3, 7, 8, 0]"));
  EXPECT_THAT(run({"k=3; traffic=randperm(7)", "--yaml"}).out,
              HasSubstr("[7, 2, 3, 1, 6, 5, 0, 8, 4]"));
  const Field many = run({"k=16; traffic=randperm; perm_seed=123456", "--yaml", "--json"}).json();
  EXPECT_EQ(many["traffic.map.0"].integer(), 88);
  EXPECT_EQ(many["traffic.map.255"].integer(), 137);
}

TEST_F(BookSim, TheOuterVectorIsByClass) {
  const Field two = figures("classes=2; packet_size={1,5}");
  EXPECT_EQ(two["1.packet_latency.min"].number(), two["0.packet_latency.min"].number() + 4);
  EXPECT_NEAR(mean("packet_size={{1,5}}", "accepted_flit_rate"), 0.15, 0.02);
}

TEST_F(BookSim, ABatchWithOneOpenRequestTakesARoundTripEach) {
  // Each packet takes 17 cycles, and its source learns of that in the next.
  EXPECT_EQ(mean("k=2; traffic=neighbor; sim_type=batch; batch_size=10; batch_count=2;"
                 "max_outstanding_requests=1",
                 "batch_duration"),
            10 * 18);
}

TEST_F(BookSim, AnUnstableRunHasRatesButNoLatency) {
  const Outcome outcome = run({"injection_rate=1.0", "packet_size=8", "sample_period=1000"});
  EXPECT_EQ(outcome.exit_code, 0);
  EXPECT_THAT(outcome.out, HasSubstr("class 0 exceeded 500 cycles"));
  EXPECT_THAT(outcome.out, HasSubstr("Simulation unstable"));
  EXPECT_THAT(outcome.out, HasSubstr("Accepted flit rate average"));
  EXPECT_THAT(outcome.out, Not(HasSubstr("latency average")));
}

TEST_F(BookSim, ARunThatEndsWithItsWarmupMeasuresTheLastPeriods) {
  const Field run_settings =
      run({"sim_type=throughput; warmup_periods=4; max_samples=4", "--json"}).json()["config.run"];
  EXPECT_EQ(run_settings["warmup"].number(), 200);
  EXPECT_EQ(run_settings["measure"].number(), 200);
}

/// The expected figures are BookSim's own.
TEST_F(BookSim, TakesSubnetsOutputBuffersAndTheSmallestTorus) {
  const std::string usual = "sample_period=1000; injection_rate=0.1;";
  EXPECT_NEAR(mean(usual + "subnets=2", "packet_latency"), 19.74, 0.2);
  EXPECT_NEAR(mean(usual + "output_buffer_size=1", "packet_latency"), 19.82, 0.2);
  const std::string torus = usual + "topology=torus; k=2; routing_function=dim_order;";
  EXPECT_NEAR(mean(torus, "packet_latency"), 12.98, 0.2);
  const std::string overload =
      "n=3; num_vcs=4; vc_buf_size=2; packet_size=4; injection_rate=0.25; sim_type=throughput";
  EXPECT_NEAR(mean(torus + overload, "accepted_flit_rate"), 0.426, 0.01);
}

/// Under a load at which each key matters. The expected figures are BookSim's own.
TEST_F(BookSim, ModelsSubnetsOutputBuffersAndBusyVcsUnderLoad) {
  for (const auto& [settings, latency] : std::vector<std::pair<std::string, double>>{
           {"subnets=2; packet_size=4; injection_rate=0.17; num_vcs=2", 28.41},
           {"subnets=2; use_read_write=1; read_reply_subnet=1; write_reply_subnet=1;"
            "write_request_size=4; read_reply_size=4; injection_rate=0.14",
            27.45},
           {"output_buffer_size=1; internal_speedup=2.0; packet_size=4; injection_rate=0.15; "
            "num_vcs=4",
            26.32},
           {"vc_busy_when_full=1; packet_size=2; injection_rate=0.25; num_vcs=4; vc_buf_size=2",
            24.24}}) {
    EXPECT_NEAR(mean("sample_period=1000;" + settings, "packet_latency"), latency, 0.03 * latency)
        << settings;
  }
}

TEST_F(BookSim, AnOverloadedRunEndsWhereBookSimEndsIt) {
  const Outcome outcome =
      run({"num_vcs=2; packet_size=8; injection_rate=0.125; sample_period=1000;"
           "latency_thres=100000.0",
           "--json"});
  const Field result = outcome.json();
  EXPECT_NEAR(result["booksim.classes.0.packet_latency.mean"].number(), 3072, 150);
  EXPECT_NEAR(result["booksim.cycles"].number(), 17031, 1000);
  EXPECT_EQ(result["status"], "saturated");
}

TEST_F(BookSim, TheThresholdsDecideHowManyPeriodsARunTakes) {
  const auto periods = [&](const std::string& settings) {
    const Field result = run({"sample_period=500", settings, "--json"}).json();
    return static_cast<int>(result["booksim.cycles"].number()) / 500;
  };
  const std::string loose = "stopping_thres=-1; acc_stopping_thres=-1;";
  EXPECT_EQ(periods(loose), 3 + 3);
  EXPECT_EQ(periods("acc_stopping_thres=0.0"), 10);
  EXPECT_EQ(periods(loose + "stopping_thres=0.0; max_samples=8"), 8);
  EXPECT_EQ(periods(loose + "stopping_thres=0.0; sim_type=throughput"), 3 + 3);
  EXPECT_EQ(periods(loose + "warmup_periods=0; warmup_thres=0.5; acc_warmup_thres=0.5"), 2 + 3);
  EXPECT_EQ(periods("latency_thres=10.0"), 1);
  EXPECT_THAT(run({"warmup_periods=0; warmup_thres=0.0"}).out,
              HasSubstr("Too many sample periods"));
}

TEST_F(BookSim, ARunWindowThatIsSetTakesThePlaceOfThePeriods) {
  const Field result = run({"--set", "run.measure=2000", "--json"}).json();
  EXPECT_NEAR(result["booksim.cycles"].number(), 2300, 60);
  EXPECT_THAT(run({"--set", "run.measure=auto"}).err, HasSubstr("must be times"));
}

TEST_F(BookSim, RoundsASpeedupOfManyPlaces) {
  const Outcome outcome = run({"internal_speedup=1.66667"});
  EXPECT_THAT(outcome.err, HasSubstr("rounded to 1.667"));
  EXPECT_EQ(outcome.out, run({"internal_speedup=1.667"}).out);
}

TEST_F(BookSim, NotesTheKeysThatChangeNothing) {
  const Outcome outcome = run({"alloc_iters=2", "watch_out=-"});
  EXPECT_EQ(outcome.out, run({}).out);
  EXPECT_THAT(outcome.err, HasSubstr("skipped alloc_iters"));
  EXPECT_THAT(outcome.err, HasSubstr("skipped watch_out"));
}

TEST_F(BookSim, RefusesByNameAndPlace) {
  for (const auto& [line, cause] : std::vector<std::pair<std::string, std::string>>{
           {"noq = 1;", ":6: noq: 1 would change the results"},
           {"output_buffer_size = 0;", ":6: output_buffer_size"},
           {"use_read_write = 1; read_reply_subnet = 1;", ":6: read_reply_subnet"},
           {"speculative = 1; spec_mask_by_reqs = 1;", ":6: spec_mask_by_reqs"},
           {"num_vc = 2;", "did you mean 'num_vcs'"},
           {"k = 4\nn = 2;", ":6: k: expected one value and then ';'"},
           {"k;", ":6"},
           {"# note\nk = 2;", "starts with //"},
           {"packet_size = {1,2;", "brackets that match"},
           {"packet_size = {1,,2};", "a vector"},
           {"injection_process = on_off(0.1,0.2);", "name({first,second})"},
           {"max_samples = 2;", "at least the 3 warmup_periods"},
           {"sw_allocator = pim;", ":6: sw_allocator: 'pim' is not an allocator"},
           {"topology = qtree;", "'qtree' is not a topology"},
           {"routing_function = planar_adapt;", "not a routing function for mesh"},
           {"routing_function = min_adapt; use_read_write = 1;", ":6: use_read_write"},
           {"priority = hop_count;", ":6: priority"},
           {"injection_rate = 1.5;", "a packet in each cycle"},
           {"k = 3; traffic = bitrev;", "power of 2"},
           {"k = 4000;", "the limit is"},
           {"use_read_write = 1; num_vcs = 4;", "read_request_end_vc"},
           {"use_read_write = 1; num_vcs = 4;", "below num_vcs = 4"},
           {"speculative = 1; vc_alloc_delay = 2;", "at most sw_alloc_delay"},
           {"injection_process = on_off; injection_rate = 0.6;", "lower the load"},
           {"topology = anynet; routing_function = min;", "network_file"}}) {
    const Outcome outcome = run({}, kSmall + line);
    EXPECT_EQ(outcome.exit_code, 2) << line;
    EXPECT_THAT(outcome.err, HasSubstr(cause));
  }
}

TEST_F(BookSim, RefusesSettingsThatItsStatisticsCannotMeasure) {
  struct Refused {
    std::string keys;
    std::vector<std::string> settings;
    const char* cause;
  };
  const std::string plain = "router.pipeline=null";
  const std::string relaying = "topology={type: graph, switches: ['s*'], file: '" +
                               sandbox.write("two.csv", "source,target\na,s0\nb,s0\nb,s1\nc,s1\n") +
                               "'}";
  const std::string entry = "{type: uniform, load: 0.1}";
  for (const auto& [keys, settings, cause] : std::vector<Refused>{
           {"", {"timing.protocols=[{acknowledge: true}]"}, "timing.protocols"},
           {"", {"timing.protocols=[{rendezvous: true}]"}, "timing.protocols"},
           {"", {"timing.protocols=[{efficiency: 0.5}]"}, "timing.protocols"},
           {"",
            {plain, "traffic={type: collective, op: broadcast, algorithm: multicast}"},
            "multicasts"},
           {"", {plain, "topology.terminals=false"}, "topology.terminals"},
           {"", {plain, relaying, "routing=table"}, "relays"},
           {"packet_size = 4;", {"framing.packet=2"}, "framing.packet"},
           {"", {"run.limit=100"}, "run.limit"},
           {"", {"framing.header=1"}, "framing.header"},
           {"", {"framing.flit=2"}, "framing.flit"},
           {"", {"traffic=[" + entry + ", " + entry + "]"}, "2 entries with classes = 1"},
           {"classes = 2;", {"traffic=" + entry}, "1 entry with classes = 2"},
           {"", {"traffic.reply=4"}, "traffic.reply"},
           {"use_read_write = 1;", {"traffic.reply=null", "traffic.service=null"}, "traffic.reply"},
           {"sim_type = batch;", {"traffic.count=5"}, "traffic.count"}}) {
    std::vector<std::string> arguments;
    for (const std::string& setting : settings)
      arguments.insert(arguments.end(), {"--set", setting});
    const Outcome outcome = run(arguments, kSmall + keys);
    EXPECT_EQ(outcome.exit_code, 2) << cause;
    EXPECT_THAT(outcome.err, testing::AllOf(HasSubstr("cannot measure"), HasSubstr(cause)));
    arguments.emplace_back("--yaml");
    EXPECT_EQ(run(arguments, kSmall + keys).exit_code, 0) << cause;
  }
}

TEST_F(BookSim, APacketOfOneFlitTakesAsLongAsThatFlitOnASlowLink) {
  const Field figures =
      run({"traffic=neighbor; k=2", "--set", "timing.tw=3", "--json"}).json()["booksim.classes"];
  EXPECT_EQ(figures["0.flit_latency.min"], figures["0.network_latency.min"]);
  EXPECT_EQ(figures["0.fragmentation.max"].number(), 0);
}

TEST_F(BookSim, RefusesABrokenAnynetFile) {
  for (const auto& [text, cause] : std::vector<std::pair<std::string, std::string>>{
           {"", "expected lines such as"},
           {"router 0 node 0\nrouter 1 node 0", "net.txt:2: node 0 is already on router 0"},
           {"router 0 node 1", "node 0 is on no router"},
           {"router 0 node", "a number after 'node'"},
           {"router 0 node 0\nrouter 1 node 1", "no links lead"}}) {
    sandbox.write("net.txt", text);
    const Outcome outcome = run(
        {}, std::string(kSmall) + "topology=anynet; routing_function=min; network_file=net.txt;");
    EXPECT_EQ(outcome.exit_code, 2) << text;
    EXPECT_THAT(outcome.err, HasSubstr(cause));
  }
}

}  // namespace
}  // namespace flitsim
