#include <fmt/core.h>
#include <gmock/gmock.h>

#include "tests/sim/sandbox.h"

namespace flitsim {
namespace {

using testing::HasSubstr;

constexpr const char* kPhysical = "timing: {th: 1ns, bandwidth: 1GB/s}";

class FlowRate : public testing::Test, public Sandbox {
 protected:
  Outcome run(const std::string& flows, const std::string& more,
              const std::string& topology = "{type: line, nodes: 2}") const {
    write("f.csv", flows);
    return command("run",
                   fmt::format("topology: {}\ntraffic: {{type: flows, file: f.csv, injection: "
                               "periodic}}\nrun: {{warmup: 0, measure: 40000{}}}\n{}",
                               topology, more.find("ns") == std::string::npos ? "" : "ns", more),
                   {"--json"});
  }
  /// In 40,000 cycles or ns.
  static double messages(const Outcome& outcome) {
    return outcome.json()["messages.measured"].number();
  }
};

TEST_F(FlowRate, ARateIsPayloadPerTime) {
  // 100 MB/s for 40 us is 4,000 bytes, or 100 messages of 40.
  for (const char* flows :
       {"src,dst,size,load\n0,1,40B,100MB/s\n", "src,dst,size,load\n0,1,40B,0.1\n",
        "src,dst,size,Bandwidth (MB/s)\n0,1,40B,100\n",
        "src,dst,size,rate\n0,1,40B,25 words/us\n"}) {
    EXPECT_NEAR(messages(run(flows, kPhysical)), 100, 1) << flows;
  }
  const std::string flows = "src,dst,size,rate_mbps\n0,1,40B,800\n";
  EXPECT_NEAR(messages(run(flows, kPhysical, "{type: line, nodes: 2, links: {dim_0: {tw: 1ns}}}")),
              100, 1);
  EXPECT_NEAR(messages(run(flows, kPhysical + std::string("\nframing: {packet: 5, header: 5}"))),
              100, 1);
  EXPECT_NEAR(messages(run("src,dst,size,rate\n0,1,40B,0.1B/cycle\n", "timing: {tw: 3}")), 100, 1);
}

TEST_F(FlowRate, ARateNeedsAUnitThatSuitsTheConfig) {
  EXPECT_THAT(run("src,dst,bandwidth\n0,1,100\n", kPhysical).err, HasSubstr("a rate with a unit"));
  EXPECT_THAT(run("src,dst,load\n0,1,1GB/s\n", "timing: {tw: 2}").err, HasSubstr("f.csv:2"));
  EXPECT_THAT(run("src,dst\n0,1\n", kPhysical).err, HasSubstr("either a 'load' or a 'rate'"));
}

}  // namespace
}  // namespace flitsim
