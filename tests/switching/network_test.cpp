#include "switching/network.h"

#include <gmock/gmock.h>

#include <array>
#include <set>
#include <tuple>

#include "core/error.h"
#include "tests/soak.h"
#include "tests/switching/random_case.h"

namespace flitsim {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::SizeIs;

/// Days of work flit by flit, so these tests end only if long messages are cheap.
constexpr std::int64_t kHuge = 1'000'000'000'000;

enum class Instance : std::uint8_t { plain, varied, general };

/// For a plain network, by options that change none of its times.
void use(Instance instance, Case& tried) {
  tried.setup.record_paths = instance == Instance::varied;
  tried.setup.oldest_first = instance == Instance::general;
}

void set_links(Case& tried, std::int64_t th, std::int64_t tw) {
  tried.setup.timing.base = {Tick{th}, Tick{tw}, Tick{th}};
  tried.setup.timing.links = {tried.setup.timing.base};
}

/// When each message, or each copy of a multicast, is delivered, in that order.
std::vector<std::int64_t> delivery_times(const Case& tried) {
  Script script = tried.script();
  Recorder recorder;
  make_network(tried.setup, script, recorder)->advance_until(kNever);
  std::vector<std::int64_t> times;
  times.reserve(recorder.rows.size());
  for (const Recorder::Row& row : recorder.rows) times.push_back(row.delivered);
  return times;
}

/// Nodes in a row, whose link i has class i.
Case make_chain(const std::vector<std::int64_t>& word_times, std::int64_t th) {
  std::vector<ChannelSpec> channels;
  std::vector<LinkTiming> links;
  for (std::uint32_t i = 0; i < word_times.size(); ++i) {
    channels.push_back({Vertex{i}, Vertex{i + 1}, i});
    links.push_back({Tick{th}, Tick{word_times[i]}, Tick{th}});
  }
  Case made = make_case({static_cast<std::uint32_t>(links.size() + 1), 0, channels});
  made.setup.timing.links = links;
  return made;
}

TEST(LongMessages, CostNoMoreThanShortOnesInAnyMode) {
  for (const std::int64_t th : {0, 3, 1000}) {
    for (const SwitchingMode* mode : {wormhole(), cut_through(), store_and_forward()}) {
      Case tried = make_case(make_mesh(8, 8));
      set_links(tried, th, 2);
      tried.setup.mode = mode;
      tried.setup.buffer = mode->whole_packets() ? kHuge : std::max<std::int64_t>(th, 1);
      tried.add(0, 63, kHuge);
      EXPECT_THAT(delivery_times(tried),
                  ElementsAre(14 * th + (mode->stores() ? 14 : 1) * kHuge * 2));
    }
  }
}

TEST(LongMessages, MoveAtThePaceOfTheSlowestLinkWhereverItIs) {
  for (const std::int64_t header_delay : {0, 2}) {
    for (const auto& word_times :
         std::vector<std::vector<std::int64_t>>{{7, 2, 1, 3}, {1, 3, 7, 2}, {3, 1, 2, 7}}) {
      Case tried = make_chain(word_times, 3);
      tried.setup.timing.header_delay = Tick{header_delay};
      tried.add(0, 4, kHuge);
      EXPECT_THAT(delivery_times(tried), ElementsAre(4 * 3 + kHuge * 7));
    }
  }
}

TEST(LongMessages, WaitForAVcCheaply) {
  Case tried = make_case(make_mesh(4, 1));
  tried.add(0, 3, kHuge);
  tried.add(1, 3, kHuge);
  EXPECT_THAT(delivery_times(tried), ElementsAre(2 + kHuge, 2 + 2 * kHuge));
}

TEST(LongMessages, ShareALinkCheaply) {
  Case tried = make_case(make_mesh(4, 1));
  tried.setup.vcs = 2;
  tried.add(0, 3, kHuge);
  tried.add(1, 3, kHuge);
  // The link from node 1 is never idle, and the two take turns on it until the end.
  const std::vector<std::int64_t> times = delivery_times(tried);
  EXPECT_THAT(times, ElementsAre(2 * kHuge + 1, 2 * kHuge + 2));
}

TEST(LongMessages, StallOnShortBuffersCheaply) {
  for (std::int64_t buffer = 1; buffer < 50; ++buffer) {
    Case tried = make_case(make_mesh(8, 8));
    set_links(tried, 50, 2);
    tried.setup.buffer = buffer;
    tried.add(0, 63, kHuge);
    const std::int64_t stall = (kHuge - 1) / buffer * (100 - buffer * 2);
    EXPECT_THAT(delivery_times(tried), ElementsAre(14 * 50 + kHuge * 2 + stall));
  }
}

TEST(LongMessages, ShareALinkCheaplyWhileHeadsMoveElsewhere) {
  constexpr std::int64_t kFlits = 100'000'000;
  constexpr std::int64_t kGap = 50'000;
  for (const int threads : {1, 2}) {
    Case tried = make_case(make_mesh(4, 2));
    tried.setup.vcs = 2;
    tried.setup.threads = threads;
    tried.add(0, 3, kFlits);
    tried.add(1, 3, kFlits);
    for (std::int64_t at = 0; at < 2 * kFlits; at += kGap) tried.add(4, 7, 2, at);
    Script script = tried.script();
    Recorder recorder;
    const std::unique_ptr<Network> network = make_network(tried.setup, script, recorder);
    network->advance_until(kNever);
    EXPECT_EQ(recorder.rows.back().delivered, 2 * kFlits + 2);
    const FastForwarded skipped = network->fast_forwarded();
    // Each short message makes 8 visits.
    EXPECT_LT(network->flit_visits() - skipped.periods - skipped.trains,
              8 * 2 * kFlits / kGap + 2000);
  }
}

TEST(LongMessages, CostNoMoreInPacketsIfNothingDisturbsThem) {
  constexpr std::int64_t kPacket = 50;
  for (const SwitchingMode* mode : {wormhole(), cut_through(), store_and_forward()}) {
    for (const Instance instance : {Instance::plain, Instance::varied, Instance::general}) {
      Case tried = make_case(make_mesh(8, 8));
      set_links(tried, 30, 2);
      tried.setup.mode = mode;
      use(instance, tried);
      tried.setup.framing.packet = Words{kPacket};
      tried.setup.buffer = 30 + kPacket * (mode->stores() ? 2 : 1);
      tried.add(0, 63, kHuge);
      EXPECT_THAT(delivery_times(tried),
                  ElementsAre(14 * 30 + (kHuge + (mode->stores() ? 13 * kPacket : 0)) * 2));
    }
  }
}

TEST(Network, ReportsTheSameHopsInEveryInstance) {
  struct Hops final : Observer {
    void delivered(const Delivery& /*delivery*/) override {}
    void forwarded(std::uint32_t /*thread*/, const PacketHop& hop) override {
      const auto number = [](std::optional<Channel> link) { return link ? link->index + 1 : 0; };
      all.emplace(hop.message.id, number(hop.from), number(hop.to), hop.ready.count,
                  hop.start.count, hop.end.count);
    }
    std::multiset<std::tuple<std::uint64_t, std::uint32_t, std::uint32_t, std::int64_t,
                             std::int64_t, std::int64_t>>
        all;
  };
  const std::array<CaseKind, 3> kinds{{{.bursts = true},
                                       {.longest_message = 60, .most_messages = 30},
                                       {.most_messages = 60, .uniform = true}}};
  std::size_t compared = 0;
  for (std::uint64_t seed = 0; seed < seeds(90); ++seed) {
    Case tried = random_case(seed, kinds.at(seed % kinds.size()));
    tried.setup.report_hops = tried.setup.report_every_packet = true;
    const auto hops = [&](Instance instance) {
      use(instance, tried);
      Script script = tried.script();
      Hops observer;
      make_network(tried.setup, script, observer)->advance_until(kNever);
      return std::move(observer.all);
    };
    const auto found = hops(Instance::general);
    ASSERT_EQ(hops(Instance::plain), found) << "seed " << seed;
    ASSERT_EQ(hops(Instance::varied), found) << "seed " << seed;
    compared += found.size();
  }
  EXPECT_GT(compared, 5000);
}

TEST(Network, RefusesToRunPastTheLastTick) {
  Case tried = make_case(make_mesh(2, 1));
  set_links(tried, 1, std::int64_t{1} << 30);
  tried.add(0, 1, kHuge);
  EXPECT_THROW(delivery_times(tried), InputError);
}

TEST(Network, FindsADeadlockAtTheSameTickHoweverItsFlitsTravel) {
  const auto found_at = [](const Case& tried) {
    Script script = tried.script();
    Recorder recorder(false);
    const std::unique_ptr<Network> network = make_network(tried.setup, script, recorder);
    Tick time{0};
    while (network->next_event() != kNever && network->find_deadlock().empty()) {
      network->advance_until(time += Tick{1});
    }
    return network->find_deadlock().empty() ? kNever : time;
  };
  int deadlocks = 0;
  for (std::uint64_t seed = 0; seed < 400; ++seed) {
    const std::int64_t longest = seed % 2 == 0 ? 6 : 60;
    Case tried =
        random_case(seed, {.longest_message = longest, .most_messages = 8, .bursts = true});
    const Tick time = found_at(tried);
    if (time == kNever) continue;
    ++deadlocks;
    tried.setup.fast_forward = {false, false, false, false};
    EXPECT_EQ(found_at(tried), time) << "seed " << seed;
  }
  EXPECT_GT(deadlocks, 5);
}

TEST(Network, FindsADeadlockWhileTrafficFlowsElsewhere) {
  std::vector<ChannelSpec> channels{{Vertex{4}, Vertex{5}}};
  for (std::uint32_t i = 0; i < 4; ++i) channels.push_back({Vertex{i}, Vertex{(i + 1) % 4}});
  Case tried = make_case({6, 0, channels});
  tried.setup.buffer = 2;
  for (std::uint32_t i = 0; i < 4; ++i) tried.add(i, (i + 2) % 4, 64);
  tried.add(4, 5, 100'000);

  Script script = tried.script();
  Recorder recorder;
  const std::unique_ptr<Network> network = make_network(tried.setup, script, recorder);
  network->advance_until(Tick{20});
  EXPECT_NE(network->next_event(), kNever);
  const std::vector<Waiter> cycle = network->find_deadlock();
  ASSERT_THAT(cycle, SizeIs(4));
  for (std::uint32_t i = 0; i < 4; ++i) {
    EXPECT_EQ(tried.graph->source(cycle[i].channel), Vertex{i});
    EXPECT_EQ(cycle[i].message, i);
  }
}

TEST(Network, MessagesOfDifferentQueuesTakeDifferentPorts) {
  Case tried = make_case(make_mesh(3, 1));
  tried.setup.ports = 2;
  tried.setup.queues = 2;
  tried.add(1, 0, 100);
  tried.add(1, 2, 100);
  tried.lines.back().message.part = 1;
  EXPECT_THAT(delivery_times(tried), ElementsAre(101, 101));
}

std::vector<Node> everyone_but(std::uint32_t source, std::uint32_t nodes) {
  std::vector<Node> group;
  for (std::uint32_t node = 0; node < nodes; ++node) {
    if (node != source) group.emplace_back(node);
  }
  return group;
}

void add_multicast(Case& tried, std::uint32_t source, const std::vector<Node>& group,
                   std::int64_t words, std::int64_t at = 0) {
  tried.add(source, group.front().index, words, at);
  tried.lines.back().message.group = &group;
  tried.setup.multicast = true;
}

TEST(Multicast, EachCopyTakesAsLongAsAMessageOfItsOwn) {
  const std::vector<Node> group = everyone_but(5, 16);
  for (const SwitchingMode* mode : {wormhole(), cut_through(), store_and_forward()}) {
    for (const std::int64_t words : {std::int64_t{1}, std::int64_t{30}, kHuge}) {
      for (const bool in_packets : {false, true}) {
        if (in_packets && words == kHuge) continue;
        Case tried = make_case(make_mesh(4, 4));
        set_links(tried, 3, 2);
        tried.setup.mode = mode;
        tried.setup.buffer = 2 * words + 8;
        if (in_packets) tried.setup.framing.packet = Words{7};

        std::vector<std::int64_t> alone;
        for (const Node node : group) {
          tried.add(5, node.index, words);
          alone.push_back(delivery_times(tried).at(0));
          tried.lines.clear();
        }
        std::ranges::sort(alone);
        add_multicast(tried, 5, group, words);
        EXPECT_EQ(delivery_times(tried), alone);
      }
    }
  }
}

TEST(Multicast, ABusBroadcastsInOneTransfer) {
  std::vector<ChannelSpec> channels;
  for (std::uint32_t from = 0; from < 6; ++from) {
    for (const Node to : everyone_but(from, 6))
      channels.push_back({Vertex{from}, to, 0, Medium{0}});
  }
  Case tried = make_case({6, 0, channels});
  const std::vector<Node> group = everyone_but(2, 6);
  add_multicast(tried, 2, group, 100);
  const std::vector<std::int64_t> times = delivery_times(tried);
  EXPECT_THAT(times, SizeIs(5));
  EXPECT_THAT(times, Each(1 + 100));
}

TEST(Multicast, AddsNoDeadlockAndLosesNothing) {
  int tried_cases = 0;
  for (std::uint64_t seed = 0; seed < 300; ++seed) {
    Case tried = random_case(seed, {.general = true, .longest_message = 60, .most_messages = 30});
    if (tried.setup.mode->holds_path()) continue;
    // Only the routing's own deadlocks are possible, so give it a VC class for each hop.
    const int classes = static_cast<int>(tried.graph->vertices());
    tried.routing =
        std::make_unique<ShortestPaths>(*tried.graph, ShortestPaths::Style{.classes = classes});
    tried.setup.routing = tried.routing.get();
    tried.setup.vcs = classes;
    tried.setup.classes.clear();

    const std::uint32_t nodes = tried.graph->nodes();
    std::vector<std::vector<Node>> groups(nodes);
    const std::size_t expected = tried.lines.size() + std::size_t{nodes} * (nodes - 1);
    for (std::uint32_t source = 0; source < nodes; ++source) {
      groups[source] = everyone_but(source, nodes);
      add_multicast(tried, source, groups[source], tried.setup.largest_message.count, source);
    }
    ASSERT_THAT(delivery_times(tried), SizeIs(expected)) << "seed " << seed;
    ++tried_cases;
  }
  EXPECT_GT(tried_cases, 100);
}

}  // namespace
}  // namespace flitsim
