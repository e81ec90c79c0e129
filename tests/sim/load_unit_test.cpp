#include <gtest/gtest.h>

#include <map>
#include <sstream>
#include <string>

#include "tests/sim/sandbox.h"

namespace flitsim {
namespace {

TEST(LoadUnit, LoadIsAShareOfTheFastestLinkWhateverTheNumbering) {
  for (const char* links : {"0,1,1\n1,2,4\n2,3,1\n", "1,2,4\n2,3,1\n0,1,1\n"}) {
    const Sandbox box;
    box.write("links.csv", std::string("from,to,tw\n") + links);
    const Field result = box.json("run", R"(
topology: {type: graph, file: links.csv}
traffic: {type: uniform, load: 0.04, size: 5, injection: periodic}
run: {warmup: 1000, measure: 25000})",
                                  {"--messages", box.path("sent.csv")});
    EXPECT_EQ(result["load.unit"].number(), 1);
    std::map<std::string, int> sent;
    std::istringstream rows(box.read("sent.csv"));
    for (std::string id, source, rest; std::getline(rows, id, ',') &&
                                       std::getline(rows, source, ',') &&
                                       std::getline(rows, rest);) {
      ++sent[source];
    }
    for (const char* node : {"0", "1", "2", "3"}) EXPECT_NEAR(sent[node], 200, 1) << node;
  }
}

TEST(LoadUnit, ThroughputIsInWordsPerUnitOfTime) {
  const std::map<std::string, double> units{
      {"{tw: 1}", 1}, {"{tw: 0.5}", 2}, {"{tw: 4}", 0.25}, {"{th: 1ns, bandwidth: 32GB/s}", 8}};
  for (const auto& [timing, unit] : units) {
    const Field result = Sandbox().json("run", "timing: " + timing + R"(
topology: {type: mesh, dims: [4, 4]}
traffic: {type: uniform, load: 0.1, size: 4})");
    EXPECT_EQ(result["load.unit"].number(), unit);
    for (const std::string name : {"offered", "accepted", "bound"}) {
      EXPECT_EQ(result["throughput." + name].number(), unit * result["load." + name].number());
    }
    const double window = result["measurement.end"].number() - result["measurement.start"].number();
    const double counted = 4 * result["messages.measured"].number() / 16 / window;
    EXPECT_NEAR(result["throughput.accepted"].number(), counted, 0.03 * counted);
  }
}

TEST(LoadUnit, SaturateAndCheckGiveWordsToo) {
  const std::string config = R"(
topology: {type: line, nodes: 4}
timing: {tw: 2}
traffic: {type: uniform, load: 0.1, size: 4}
run: {limit: 20000})";
  const Sandbox box;
  // Two nodes send two thirds of their words over the middle link, which carries half a word.
  EXPECT_DOUBLE_EQ(box.json("check", config)["throughput.bound"].number(), 0.375);
  const Field search = box.json("saturate", config);
  EXPECT_DOUBLE_EQ(search["throughput.bound"].number(), 0.375);
  EXPECT_EQ(search["throughput.saturation"].number(), search["saturation_load"].number() / 2);
}

TEST(LoadUnit, SendersOfDifferentSpeedsAreAveraged) {
  const Sandbox box;
  box.write("links.csv", "from,to,tw\n0,1,1\n1,2,4\n");
  const std::string config = R"(
topology: {type: graph, file: links.csv}
traffic: {type: flows, list: [{src: 0, dst: 1, load: 0.2}, {src: 2, dst: 1, load: 0.4}]}
run: {warmup: 100, measure: 20000})";
  EXPECT_NEAR(box.json("run", config)["throughput.accepted"].number(), (0.2 + 0.4 / 4) / 2, 0.01);
  EXPECT_NE(box.command("run", config).out.find("in words per cycle"), std::string::npos);
}

}  // namespace
}  // namespace flitsim
