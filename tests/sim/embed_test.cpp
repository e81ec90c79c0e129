#include <fmt/core.h>
#include <gmock/gmock.h>

#include <map>

#include "core/random.h"
#include "sim/embed/embedded_network.h"
#include "sim/experiment/experiment.h"
#include "tests/sim/from_text.h"
#include "tests/sim/sandbox.h"

namespace flitsim {
namespace {

const std::string kHostedMesh =
    "topology: {type: mesh, dims: [4, 4]}\ntiming: {ts: 10, th: 2, tw: 1}\n";

TEST(Embedding, AReplyFromTheReceiverLosesNoTime) {
  std::vector<std::int64_t> times;
  EmbeddedNetwork network(config_of(kHostedMesh), test_registry(), Words{16},
                          [&](const Message& message, Tick now) {
                            times.push_back(now.count);
                            if (message.tag == 7) network.send(Node{15}, Node{0}, Words{16});
                          });
  network.advance_until(Tick{1000});
  network.send(Node{0}, Node{15}, Words{2}, 7);
  EXPECT_EQ(network.in_flight(), 1U);
  network.advance_until(Tick{2000});
  const std::int64_t request = 1000 + 10 + (6 * 2) + 2;
  EXPECT_THAT(times, testing::ElementsAre(request, request + 10 + (6 * 2) + 16));
  EXPECT_EQ(network.in_flight(), 0U);
  EXPECT_FALSE(network.deadlocked());
}

TEST(Embedding, ContendingMessagesArriveAsTheyDoFromAList) {
  for (const char* mode : {"wormhole", "cut_through", "store_and_forward", "circuit"}) {
    const std::string config =
        kHostedMesh + fmt::format("router: {{vcs: 2}}\nswitching: {}\n", mode);
    std::map<std::uint64_t, std::int64_t> embedded;
    EmbeddedNetwork network(
        config_of(config), test_registry(), Words{200},
        [&](const Message& message, Tick now) { embedded[message.id] = now.count; });
    std::string list = "traffic:\n  type: messages\n  list:\n";
    Random random(1, 0, Purpose::data);
    for (int i = 0; i < 300; ++i) {
      network.advance_until(network.now() + Tick(static_cast<std::int64_t>(random.below(30))));
      const Node source{random.below(16)};
      const Node destination{random.below(16)};
      const Words size{i == 0 ? 200 : 1 + static_cast<std::int64_t>(random.below(200))};
      network.send(source, destination, size);
      list += fmt::format("  - {{src: {}, dst: {}, size: {}, at: {}}}\n", source.index,
                          destination.index, size.count, network.now().count);
    }
    network.advance_until(kLastTick);

    std::map<std::uint64_t, std::int64_t> listed;
    int delayed = 0;
    MessageProbe probe([&](const MessageRecord& record) {
      listed[record.message.id] = record.delivered.count;
      delayed += record.latency() > record.model ? 1 : 0;
    });
    run_experiment(Scenario(config_of(config + list), test_registry()), {.probes = {&probe}});
    EXPECT_GT(delayed, 100) << mode;
    EXPECT_EQ(embedded, listed) << mode;
  }
}

TEST(Embedding, ADeadlockIsForetoldAndSeen) {
  EmbeddedNetwork network(config_of("topology: {type: ring, nodes: 4, unidirectional: true}\n"
                                    "routing: {dateline: false}\nrouter: {vcs: 1, buffer: 2}"),
                          test_registry(), Words{64}, {});
  EXPECT_THAT(network.warnings(), testing::Contains(testing::HasSubstr("can deadlock")));
  for (int node = 0; node < 4; ++node) network.send(Node{node}, Node{(node + 2) % 4}, Words{64});
  EXPECT_FALSE(network.deadlocked());
  network.advance_until(Tick{1000});
  EXPECT_TRUE(network.deadlocked());
}

TEST(Embedding, MisuseIsRefusedAndChangesNothing) {
  EXPECT_THROW(EmbeddedNetwork(config_of(kHostedMesh), test_registry(), Words{0}, {}), InputError);
  int received = 0;
  EmbeddedNetwork network(config_of(kHostedMesh), test_registry(), Words{8},
                          [&](const Message&, Tick) {
                            ++received;
                            EXPECT_THROW(network.advance_until(Tick{500}), InputError);
                          });
  network.advance_until(Tick{5});
  EXPECT_THROW(network.send(Node{16}, Node{0}, Words{1}), InputError);
  EXPECT_THROW(network.send(Node{0}, Node{16}, Words{1}), InputError);
  EXPECT_THROW(network.send(Node{0}, Node{1}, Words{0}), InputError);
  EXPECT_THROW(network.send(Node{0}, Node{1}, Words{9}), InputError);
  EXPECT_THROW(network.advance_until(Tick{4}), InputError);
  EXPECT_THROW(network.advance_until(kNever), InputError);
  EXPECT_EQ(network.send(Node{0}, Node{1}, Words{8}), 0U);
  network.advance_until(Tick{100});
  EXPECT_EQ(received, 1);
}

TEST(Embedding, DeadNodesNeedNoRoutes) {
  EmbeddedNetwork network(config_of("topology: {type: mesh, dims: [3, 3], failed_switches: [4]}"),
                          test_registry(), Words{1}, {});
  network.send(Node{3}, Node{5}, Words{1});
  network.advance_until(Tick{100});
  EXPECT_EQ(network.in_flight(), 0U);
}

}  // namespace
}  // namespace flitsim
