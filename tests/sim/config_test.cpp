#include "sim/config/config.h"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <fstream>
#include <sstream>

#include "sim/config/keys.h"
#include "tests/sim/sandbox.h"

namespace flitsim {
namespace {

using testing::HasSubstr;

const std::string kBareMesh = "topology: {type: mesh, dims: [4, 4]}\n";
const std::string kBatch = "traffic: {type: uniform, count: 2, size: 10}\n";

Field figures(Field result) {
  result.set("performance", {});
  result.set("config", {});
  return result;
}

std::string repeated(const std::string& text, int times) {
  std::string all;
  for (int i = 0; i < times; ++i) all += text;
  return all;
}

void expect_refusal(const std::string& config, const std::vector<std::string>& words,
                    const std::vector<std::string>& arguments = {}) {
  const Outcome outcome = Sandbox().command("run", config, arguments);
  EXPECT_EQ(outcome.exit_code, 2) << config.substr(0, 200);
  EXPECT_EQ(outcome.out, "");
  for (const std::string& word : words) EXPECT_THAT(outcome.err, HasSubstr(word));
}

TEST(Config, AMisplacedPartOrOptionIsShownItsPlace) {
  expect_refusal(kBareMesh + "traffic: {type: transpose}",
                 {"{type: permutation, function: transpose}"});
  expect_refusal(kBareMesh + "traffic: cannon", {"{type: program, name: cannon}"});
  expect_refusal(kBareMesh + "traffic: {type: permutation, function: shift, by: 3, count: 1}",
                 {"function: {type: shift, by: 3}"});
}

TEST(Config, SurprisingDefaultsAndIdleOptionsGetANote) {
  const auto notes = [](const std::string& config) {
    return Sandbox().command("run", config + kBatch).err;
  };
  EXPECT_THAT(
      notes(kBareMesh + "timing: {th: 170ns}\n"),
      HasSubstr("timing.tw (time per word on a link) is not given, so it is the default of 1ns"));
  EXPECT_THAT(notes(kBareMesh + "timing: {bandwidth: 1GB/s}\n"), HasSubstr("timing.th"));
  EXPECT_EQ(notes(kBareMesh + "timing: {th: 170ns, bandwidth: 1GB/s}\n"), "");
  EXPECT_EQ(notes(kBareMesh + "timing: {th: 170}\n"), "");
  EXPECT_THAT(notes("topology: {type: omega, nodes: 8, duplex: half}\n"),
              HasSubstr("changes nothing"));
  EXPECT_EQ(notes("topology: {type: ring, nodes: 8, duplex: half}\n"), "");
}

TEST(Config, ALoadOfZeroIsALoadAndHasNoCompletion) {
  const Sandbox box;
  for (const std::string traffic :
       {"uniform, load: 0", "permutation, function: identity, load: 0.2",
        "flows, list: [{src: 0, dst: 1, load: 0}]"}) {
    const std::string config = fmt::format("{}traffic: {{type: {}}}", kBareMesh, traffic);
    const Field result = box.json("run", config);
    EXPECT_EQ(result["load.offered"].number(), 0);
    EXPECT_EQ(result["load.accepted"].number(), 0);
    EXPECT_FALSE(result["load"].is_null());
    EXPECT_TRUE(result["completion"].is_null());
    EXPECT_THAT(box.command("run", config).out, HasSubstr("accepted"));
  }
}

TEST(Config, YamlAsPeopleSaveItGivesTheCleanResult) {
  const Sandbox box;
  const std::string timing = "timing: {ts: 1500ns, th: 170ns, tw: 1ns}\n";
  const Field clean = figures(box.json("run", kBareMesh + timing + kBatch));
  const std::string messages = "traffic: {type: uniform, count: 2, size: ";
  std::string only_cr = "# A comment\n" + kBareMesh + timing + kBatch;
  std::ranges::replace(only_cr, '\n', '\r');
  for (const std::string& text : std::vector<std::string>{
           "\xEF\xBB\xBF" + kBareMesh + timing + kBatch,
           "topology:\r\n  type: mesh\r\n  dims: [4, 4]\r\n" + timing + kBatch, only_cr,
           "---\n" + kBareMesh + timing + kBatch + "...\n", kBareMesh + timing + kBatch + "---\n",
           "Topology: {type: MESH, dims: [&k '4', *k]}\n" + timing + kBatch,
           kBareMesh + "timing: {ts: 1.5µs, th: 170 ns, tw: \"1ns\"}\n" + kBatch,
           kBareMesh + "timing: {<<: [{ts: 1500ns, th: 1ns}, {ts: 9ns, tw: 1ns}], th: 170ns}\n" +
               kBatch,
           kBareMesh + "timing: {ts: 1500ns, th: 170ns}\nrouter:\n" + kBatch,
           kBareMesh + timing + messages + "010}", kBareMesh + timing + messages + "1e1}",
           kBareMesh + timing + messages + "40B}"}) {
    EXPECT_EQ(figures(box.json("run", text)), clean) << text;
  }
}

TEST(Config, MistakesAreRefusedWithCauseAndPlace) {
  const std::string base = kBareMesh + kBatch;
  expect_refusal(base + "timming: {th: 1}", {"config.yaml:3", "timming", "'timing'"});
  expect_refusal(base + "router:\n  buffers: 4", {"config.yaml:4", "router.buffers", "'buffer'"});
  expect_refusal(base + "switching: wormhol", {"config.yaml:3", "'wormhole'"});
  expect_refusal(base + "seed: 1\nSeed: 2", {"config.yaml:4", "twice", "line 3"});
  expect_refusal(base + "timing: {th: -1}", {"timing.th", "-1"});
  expect_refusal(base + "timing: {th: .nan}", {"timing.th"});
  expect_refusal(base + "timing: {tw: 0}", {"timing.tw", "above 0"});
  expect_refusal(base + "timing: {th: 170ns, tw: 1}", {"units are mixed"});
  expect_refusal(base + "timing: {tw: 1ns, bandwidth: 1GB/s}", {"timing.bandwidth", "timing.tw"});
  expect_refusal(base + "timing: {th: 2, header_delay: 3}", {"header_delay", "at most th"});
  expect_refusal(base + "timing: {ts: 9e18}", {"timing.ts", "64 bits"});
  expect_refusal(base + "timing: {tw: 1e18}", {"timing", "64 bits"});
  expect_refusal(base + "router: {ports: many}", {"router.ports", "or all"});
  expect_refusal(base + "router: {vcs: 65}", {"router.vcs", "64"});
  expect_refusal(base + "run: {warmup: 50, limit: 50}", {"run.limit", "after run.warmup"});
  expect_refusal(base + "switching: cut_through\nrouter: {buffer: 4}", {"config.yaml:4", "to 10"});
  expect_refusal(kBareMesh, {"needs the key 'traffic'"});
  expect_refusal("", {"needs the key 'topology'"});
  expect_refusal("just words", {"a map of settings"});
  expect_refusal("topology:\n\ttype: mesh", {"config.yaml:2", "not tabs"});
  expect_refusal("topology:\u00a0\n  type: mesh", {"no-break"});
  expect_refusal("topology: {type: mesh", {"not valid YAML"});
  expect_refusal(base + "---\nseed: 2", {"one YAML document"});
  expect_refusal(kBareMesh + "traffic: {type: uniform, load: 0,2}", {"traffic.load", "0.2"});
  expect_refusal(kBareMesh + "traffic:\n  type: uniform\n  load: 0,2", {"config.yaml:4", "0,2"});
  expect_refusal(kBareMesh + "traffic: {type: uniform, load: 0.1, size: 0}", {"traffic.size"});
  expect_refusal(kBareMesh + "traffic: {type: hotspot, nodes: [3], fraction: 1.5, load: 0.1}",
                 {"traffic.fraction", "1.5"});
  expect_refusal(kBareMesh + "traffic: {type: messages, list: [{src: 0, dst: 16}]}", {"16", "15"});
  expect_refusal("topology: {type: mesh, dims: '2:1'}\n" + kBatch, {"topology.dims", "2:1"});
  expect_refusal("topology: {type: mesh, dims: [0, 4]}\n" + kBatch, {"topology.dims"});
  expect_refusal("topology: {type: torus, dims: [4, 4]}\nrouter: {vcs: 1}\n" + kBatch,
                 {"2 VCs", "dateline: false"});
}

TEST(Config, LimitsAreNamed) {
  expect_refusal("# " + std::string(std::size_t{16} << 20U, 'x'), {"16 MiB"});
  expect_refusal("seed: " + repeated("[", 64) + repeated("]", 64), {"64 levels"});
  expect_refusal("seed: " + repeated("[", 1'000'000), {"64 levels"});
  expect_refusal(repeated("- ", 100'000), {"64 levels"});
  expect_refusal("seed: &a [*a]", {"its own anchor"});
  std::string bomb = "a0: &a0 [1, 1, 1, 1]\n";
  for (int i = 1; i < 30; ++i) bomb += fmt::format("a{0}: &a{0} [*a{1}, *a{1}, *a{1}]\n", i, i - 1);
  expect_refusal(bomb, {"a million values"});
  expect_refusal("topology: {type: mesh, dims: [4096, 4096]}\n" + kBatch, {"4194304"});
  expect_refusal("topology: {type: ring, nodes: 100000}\nrouter: {vcs: 64, ports: 4096}\n" + kBatch,
                 {"MiB"});
}

std::string after(const std::string& config, const std::vector<std::string>& assignments) {
  Value root = parse_yaml(config, "test");
  for (const std::string& text : assignments) apply_override(root, text, test_registry());
  return to_yaml(root);
}

TEST(Config, OverridesMergeKeyByKey) {
  EXPECT_EQ(after("timing: {ts: 1, th: 2}", {"timing={th: 3}", "timing.tw=4", "run.limit=9"}),
            "timing: {ts: 1, th: 3, tw: 4}\nrun: {limit: 9}\n");
  EXPECT_EQ(after("traffic: {list: [{size: 1}, {size: 2}]}", {"traffic.list.1.size=[5]"}),
            "traffic: {list: [{size: 1}, {size: [5]}]}\n");
  EXPECT_EQ(after("routing: dimension_order", {"routing.dateline=false"}),
            "routing: {type: dimension_order, dateline: false}\n");
  EXPECT_EQ(after("traffic: {size: 4}", {"traffic.size={min: 1, max: 2}"}),
            "traffic: {size: {min: 1, max: 2}}\n");
  const std::string mesh = "topology: {type: mesh, dims: [4], duplex: half}";
  EXPECT_EQ(after(mesh, {"topology=torus"}), "topology: {type: torus, dims: [4], duplex: half}\n");
  const std::string cube = "topology: {type: hypercube, duplex: half, dimension: 3}\n";
  EXPECT_EQ(after(mesh, {"topology={dimension: 3, type: hypercube}"}), cube);
  EXPECT_EQ(after(mesh, {"topology.dimension=3", "topology.type=hypercube"}), cube);

  expect_refusal(kBareMesh + kBatch, {"--set", "key.path=value"}, {"--set", "seed"});
  expect_refusal(kBareMesh + kBatch, {"--set", "timing.th", "x"}, {"--set", "timing.th=x"});
  expect_refusal(kBareMesh + kBatch, {"list of 2"}, {"--set", "topology.dims.2=4"});
  expect_refusal(kBareMesh + kBatch, {"timing..th"}, {"--set", "timing..th=4"});
}

TEST(Config, DefaultsFollowTheModeAndTheSlowestCreditLoop) {
  const Sandbox box;
  const auto router = [&](const std::string& settings) {
    return box.json("run", settings + "\n" + kBatch)["config.router"];
  };
  EXPECT_EQ(router(kBareMesh)["vcs"], 1);
  EXPECT_EQ(router("topology: {type: torus, dims: [4, 4]}")["vcs"], 2);
  EXPECT_EQ(router(kBareMesh)["buffer"], 8);
  EXPECT_EQ(router(kBareMesh + "switching: cut_through")["buffer"], 10 + 2);
  EXPECT_EQ(router(kBareMesh + "switching: store_and_forward")["buffer"], 20 + 2);
  EXPECT_EQ(router(kBareMesh + "timing: {th: 10, tw: 2, switch_latency: 3}")["buffer"], 12);
  EXPECT_EQ(router("topology: {type: mesh, dims: [4, 4], links: {dim_1: {th: 50}}}")["buffer"],
            100);
}

TEST(Config, TheManualHasEveryKeyWithItsDefault) {
  const auto page = [](const std::string& name) {
    std::ostringstream manual;
    manual << std::ifstream(FLITSIM_SOURCE_DIR "/docs/" + name).rdbuf();
    std::string text = manual.str();
    std::erase(text, '`');
    return text;
  };
  const std::string text = page("config.md");
  const std::string pipeline_page = page("router.md");
  for (const key::Section& section : key::kSections) {
    for (const Option& option : section.keys) {
      if (section.name == "router.pipeline") {
        EXPECT_THAT(pipeline_page, HasSubstr(std::string(option.name)));
        continue;
      }
      std::string row =
          fmt::format("{}{}{}", section.name, section.name.empty() ? "" : ".", option.name);
      if (!option.fallback.starts_with('(')) row = fmt::format("| {} | {} |", row, option.fallback);
      EXPECT_NE(text.find(row), std::string::npos) << row;
    }
  }
}

TEST(Config, FilesAreFoundBesideTheConfigAndCheckedBeforeTheRun) {
  const Sandbox box;
  box.write("table.csv", "node,dst,next\n0,5,4\n4,5,5\n");
  const std::string config = kBareMesh +
                             "routing: {type: table, file: table.csv}\n"
                             "traffic: {type: messages, list: [{src: 0, dst: 5}]}";
  EXPECT_EQ(box.command("run", config, {"--messages", box.path("m.csv"), "--paths"}).exit_code, 0);
  EXPECT_THAT(box.read("m.csv"), testing::EndsWith(",0 4 5\n"));
  const Outcome gap = box.command("run", config, {"--set", "traffic.list.0.dst=6"});
  EXPECT_EQ(gap.exit_code, 2);
  EXPECT_THAT(gap.err, HasSubstr("6 (2,1)"));
}

TEST(Config, TextWithACarriageReturnIsWrittenSoThatItReadsBack) {
  for (const char* text : {":\r", "a\r", "a\rb"}) {
    EXPECT_EQ(parse_yaml(to_yaml(Value::scalar(text)), "written").text(), text);
  }
}

}  // namespace
}  // namespace flitsim
