#include <gtest/gtest.h>

#include <memory>
#include <vector>

#include "core/random.h"
#include "tests/soak.h"
#include "tests/switching/random_case.h"

namespace flitsim {
namespace {

struct Reading {
  std::vector<std::int64_t> flits;
  /// Each front packet's message, link and VC.
  std::vector<std::int64_t> fronts;
};

Reading read(Network& network, const NetworkSetup& setup) {
  Reading reading;
  const auto add = [&](const FrontPacket& packet) {
    reading.fronts.insert(reading.fronts.end(),
                          {static_cast<std::int64_t>(packet.message->id),
                           packet.to ? std::int64_t{packet.to->index} : -1, packet.vc});
  };
  network.read_buffers([&](const Buffers& buffers) {
    for (Channel channel; channel.index < setup.graph->channels(); ++channel.index) {
      for (int vc = 0; vc < setup.vcs; ++vc) {
        reading.flits.push_back(buffers.flits(channel, vc));
        if (const auto packet = buffers.front(channel, vc)) add(*packet);
      }
    }
    std::vector<Buffers::Held> held;
    buffers.list_held(held);
    std::vector<std::int64_t> listed(reading.flits.size());
    for (const auto [channel, vc, flits] : held) {
      listed.at(static_cast<std::size_t>(std::int64_t{channel.index} * setup.vcs + vc)) = flits;
    }
    EXPECT_EQ(listed, reading.flits);
    for (Node node; node.index < setup.graph->nodes(); ++node.index) {
      for (const FrontPacket& packet : buffers.fronts(node)) add(packet);
    }
  });
  return reading;
}

/// Against a run on one thread with no shortcuts, and against the counts of activity, which other
/// tests hold to the reference engine.
void expect_exact_readings(const CaseKind& kind, std::uint64_t count) {
  std::int64_t seen = 0;
  for (std::uint64_t seed = 0; seed < seeds(count); ++seed) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    Case tried = random_case(seed, kind);
    NetworkSetup plain = tried.setup;
    plain.fast_forward = {.bursts = false, .trains = false, .convoys = false, .periods = false};
    tried.setup.threads = seed % 4 == 0 ? 2 : 1;
    Script script = tried.script();
    Script plain_script = tried.script();
    Recorder found;
    Recorder expected;
    const std::unique_ptr<Network> fast = make_network(tried.setup, script, found);
    const std::unique_ptr<Network> slow = make_network(plain, plain_script, expected);
    Random cuts(seed, 1, Purpose::data);
    for (Tick time; slow->next_event() != kNever;) {
      time += Tick{1 + static_cast<std::int64_t>(cuts.below(9 + time.count / 2))};
      fast->advance_until(time);
      slow->advance_until(time);
      const Reading reading = read(*fast, plain);
      const Reading wanted = read(*slow, plain);
      ASSERT_EQ(reading.flits, wanted.flits) << "at " << time.count;
      ASSERT_EQ(reading.fronts, wanted.fronts) << "at " << time.count;
      std::int64_t total = 0;
      for (const std::int64_t flits : reading.flits) total += flits;
      seen += total;
      // A copy is read more often than it is written, and a circuit's probe counts as no activity.
      if (plain.multicast || plain.mode->holds_path()) continue;
      const RouterActivity activity = slow->activity();
      ASSERT_EQ(total, activity.buffer_writes - activity.buffer_reads) << "at " << time.count;
    }
    ASSERT_EQ(found.rows, expected.rows);
  }
  EXPECT_GT(seen, 100);
}

TEST(ReadingBuffers, IsExactUnderBursts) {
  expect_exact_readings({.longest_message = 8, .most_messages = 60, .bursts = true}, 40);
}

TEST(ReadingBuffers, IsExactUnderTrainsAndPeriods) {
  expect_exact_readings({.longest_message = 300, .most_messages = 20}, 20);
  expect_exact_readings({.general = true, .longest_message = 300, .most_messages = 20}, 40);
  expect_exact_readings({.longest_message = 6000, .most_messages = 6}, 6);
}

TEST(ReadingBuffers, IsExactWithMulticasts) {
  expect_exact_readings(
      {.general = true, .longest_message = 200, .most_messages = 15, .multicast = true}, 20);
}

TEST(ReadingBuffers, IsExactInPipelinedRouters) {
  expect_exact_readings({.general = true, .most_messages = 60, .pipelined = true}, 30);
}

}  // namespace
}  // namespace flitsim
