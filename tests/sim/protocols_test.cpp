#include <fmt/core.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>

#include "tests/sim/sandbox.h"

namespace flitsim {
namespace {

using testing::HasSubstr;

constexpr const char* kProtocolRing = R"(
topology: {type: ring, nodes: 8}
timing:
  ts: 10
  th: 3
  tw: 2
  protocols:
    - {up_to: 16, ts: 4, efficiency: 50%}
    - {up_to: 120, delay: 7, efficiency: 120/128}
    - {up_to: 1000, ts: 30, launch: 900, rendezvous: true}
)";

std::string sized_message(int size, int to = 2) {
  return fmt::format("traffic={{type: messages, list: [{{src: 0, dst: {}, size: {}}}]}}", to, size);
}

std::string collective(std::string_view options) {
  return fmt::format("traffic={{type: collective, {}}}", options);
}

TEST(Protocols, AMessagePaysTheCostsOfItsSize) {
  const int handshake = 2 * (6 + 2);
  for (const auto& [size, latency] :
       {std::pair(16, 4 + 6 + (32 * 2)), std::pair(17, 10 + 7 + 6 + (19 * 2)),
        std::pair(120, 10 + 7 + 6 + (128 * 2)), std::pair(121, 30 + handshake + 6 + (121 * 2)),
        std::pair(1001, 10 + 6 + (1001 * 2))}) {
    const Field result = run(kProtocolRing, {sized_message(size)});
    EXPECT_EQ(result["latency.mean"].number(), latency) << size;
    EXPECT_EQ(result["model.mean"].number(), latency) << size;
    EXPECT_EQ(result["messages.delivered"].integer(), 1);
  }
}

TEST(Protocols, AHandshakeComesBackByItsOwnRoute) {
  const Field result = run(kProtocolRing, {sized_message(200, 1), "topology.unidirectional=true"});
  EXPECT_EQ(result["latency.mean"].number(), 30 + (3 + 2) + ((7 * 3) + 2) + 3 + 400);
  EXPECT_EQ(result["model.mean"], result["latency.mean"]);
}

TEST(Protocols, AHandshakeWaitsForTheReceiversPort) {
  const Field result =
      run(kProtocolRing, {"traffic={type: messages, list: [{src: 0, dst: 1, size: 200}, "
                          "{src: 1, dst: 2, size: 2000}]}"});
  // Node 1 is sending until 4,010.
  EXPECT_EQ(result["completion.time"].number(), 4010 + (3 + 2) + 3 + 400);
  EXPECT_EQ(result["breakdown.stalled"].number(), 0);
}

TEST(Protocols, StartupHoldsTheSenderAndADelayDoesNot) {
  const auto time = [](const char* protocol) {
    return run(kProtocolRing,
               {fmt::format("timing.protocols=[{}]", protocol), "topology=complete",
                collective("op: scatter, algorithm: writes, size: 1")})["completion.time"]
        .number();
  };
  EXPECT_EQ(time("{ts: 50}"), (7 * 50) + 3 + 2);
  EXPECT_EQ(time("{ts: 5, delay: 45}"), (7 * 5) + 45 + 3 + 2);
  EXPECT_EQ(time("{ts: 50, acknowledge: true}"), (7 * 50) + (2 * (3 + 2)));
}

TEST(Protocols, ACollectiveKeepsItsClosedFormWithinOneProtocol) {
  for (const auto& [size, lead_in, step] :
       {std::tuple(8, 100 + (3 * 16), 4 + 3 + 32), std::tuple(30, 100 + (3 * 32), 10 + 7 + 3 + 64),
        std::tuple(500, 900 + (3 * 500), 30 + (2 * (3 + 2)) + 3 + 1000)}) {
    const Field result = run(
        kProtocolRing, {collective(fmt::format("op: all_gather, algorithm: ring, size: {}", size)),
                        "timing.launch=100", "timing.copy=3"});
    EXPECT_EQ(result["completion.time"].number(), lead_in + (7 * step));
    EXPECT_EQ(result["completion.model"], result["completion.time"]);
    EXPECT_THAT(result["completion.formula"].text(), HasSubstr("launch + block*copy + "));
  }
  const Field mixed =
      run(kProtocolRing, {"topology={type: hypercube, dimension: 3}",
                          collective("op: all_gather, algorithm: recursive_doubling, size: 15")});
  EXPECT_EQ(mixed["completion.formula"].text(), "critical path");
  EXPECT_EQ(mixed["completion.time"].number(), (4 + 3 + 60) + (17 + 3 + 64) + (17 + 3 + 128));
  EXPECT_EQ(mixed["completion.model"], mixed["completion.time"]);
}

TEST(Protocols, NonblockingSendsShareTheirLink) {
  const auto time = [](const char* nonblocking) {
    return run("topology: {type: crossbar, nodes: 8}\nrouter: {ports: 4}\nframing: {packet: 10}",
               {collective("op: broadcast, algorithm: recursive_doubling, size: 1000"),
                nonblocking})["completion.time"]
        .number();
  };
  EXPECT_NEAR(time("traffic.nonblocking=false"), 3 * 1000, 50);
  EXPECT_NEAR(time("traffic.nonblocking=true"), (3 + 2 + 1) * 1000, 50);
}

TEST(Protocols, OneThatCostsNothingChangesNoResult) {
  std::mt19937 random(1);
  for (const char* traffic : {"{type: uniform, count: 200, size: [1, 9]}",
                              "{type: uniform, count: 20, reply: 4, outstanding: 1, sources: 0}",
                              "{type: collective, op: all_to_all, size: 5}",
                              "{type: collective, op: broadcast, algorithm: multicast, size: 5}",
                              "{type: uniform, load: 0.3, size: 4, until: 500}"}) {
    const std::string config = fmt::format(
        "topology: {{type: mesh, dims: [3, 3]}}\ntiming: {{ts: {}, th: {}}}\n"
        "router: {{ports: {}}}\ntraffic: {}",
        random() % 5, 1 + (random() % 3), 1 + (random() % 2), traffic);
    const Field plain = run(config, {});
    const Field layered = run(config, {"timing.protocols=[{up_to: 3}]"});
    for (const char* field : {"completion.time", "latency", "messages", "breakdown"}) {
      EXPECT_EQ(plain[field], layered[field]) << config;
    }
  }
}

TEST(Protocols, PaddingTakesBandwidthFromALoad) {
  const std::string config =
      "topology: {type: complete, nodes: 2}\ntiming: {protocols: [{efficiency: 0.5}]}\n"
      "traffic: {type: uniform, size: 8, load: 0.3}\nrun: {measure: 20000}";
  const Field carried = run(config, {});
  EXPECT_EQ(carried["status"].text(), "completed");
  EXPECT_NEAR(carried["load.accepted"].number(), 0.3, 0.03);
  const Field overloaded = run(config, {"traffic.load=0.7"});
  EXPECT_EQ(overloaded["status"].text(), "saturated");
  EXPECT_NEAR(overloaded["load.accepted"].number(), 0.5, 0.02);
}

TEST(Protocols, AClassNamedControlKeepsAHandshakeFromWaitingBehindData) {
  const auto latency = [](const char* classes) {
    return run("topology: {type: line, nodes: 2}\n"
               "timing: {protocols: [{up_to: 100, rendezvous: true}]}\n"
               "traffic: {type: messages, list: [{src: 0, dst: 1, size: 10}, "
               "{src: 1, dst: 0, size: 1000}]}",
               {classes})["latency.min"]
        .number();
  };
  EXPECT_GT(latency("router.classes=[data, other]"), 1000);
  EXPECT_LT(latency("router.classes=[data, control]"), 20);
}

TEST(Protocols, ACriticalPathSeesEverySourceQueue) {
  for (const char* classes : {"router.classes=[data, control]", "router.classes=2"}) {
    const Field result =
        run("topology: {type: complete, nodes: 2}\ntiming: {protocols: [{acknowledge: true}]}\n"
            "traffic: [{type: collective, op: broadcast, size: 1000, algorithm: {type: writes, "
            "chunks: 200}}, {type: messages, list: [{src: 1, dst: 0, size: 1}]}]",
            {classes});
    EXPECT_NEAR(result["completion.model"].number(), 1003, 2) << classes;
    EXPECT_NEAR(result["completion.time"].number(), 1003, 2) << classes;
  }
}

TEST(Protocols, WritesPayASetupBetweenDestinations) {
  const auto time = [](int setup) {
    return run("topology: {type: complete, nodes: 4}\ntiming: {ts: 10}",
               {collective(fmt::format("op: scatter, size: 2, root: 1, tc: 3, algorithm: {{type: "
                                       "writes, chunks: 2, setup: {}}}",
                                       setup))})["completion.time"]
        .number();
  };
  EXPECT_EQ(time(0), (6 * 10) + 2);
  EXPECT_EQ(time(5), time(0) + (2 * 5 * 3));
}

TEST(Protocols, ValidateChecksEachOfThem) {
  for (const char* mode :
       {"switching=wormhole", "switching=store_and_forward", "router.classes=[data, control]"}) {
    const Field result = Sandbox().json("validate", kProtocolRing,
                                        setting({mode, "topology.nodes=4", "run.measure=2000"}));
    EXPECT_TRUE(result["ok"].flag()) << result["checks"];
  }
}

TEST(Protocols, BadOnesAreRefused) {
  for (const auto& [protocols, cause] :
       {std::pair("[{ts: 1}, {ts: 2}]", "only the last protocol may leave out 'up_to'"),
        std::pair("[{up_to: 8}, {up_to: 8}]", "above the 'up_to' of the protocol before"),
        std::pair("[{efficiency: 1.2}]", "from 0.001 to 1"),
        std::pair("[{rendevous: true}]", "did you mean 'rendezvous'"),
        std::pair("[{rendezvous: true}]", "'queue'"), std::pair("eager", "a list")}) {
    const Outcome outcome =
        Sandbox().command("run", kProtocolRing,
                          setting({fmt::format("timing.protocols={}", protocols),
                                   "traffic={type: uniform, count: 1, reply: 1, queue: 1}"}));
    EXPECT_EQ(outcome.exit_code, 2);
    EXPECT_THAT(outcome.err, HasSubstr(cause));
  }
}

}  // namespace
}  // namespace flitsim
