#include <gmock/gmock.h>

#include <algorithm>
#include <map>
#include <mutex>
#include <tuple>

#include "core/random.h"
#include "routing/adapters/shrinking_header.h"
#include "tests/soak.h"
#include "tests/switching/other_routers.h"
#include "tests/switching/random_case.h"
#include "tests/switching/reference/reference.h"

namespace flitsim {
namespace {

struct Tally {
  std::uint64_t messages = 0;
  std::uint64_t delayed = 0;
  std::uint64_t deadlocks = 0;
  std::int64_t yields = 0;
  /// Closed loops that ran on several threads.
  std::uint64_t split_loops = 0;
  FastForwarded shortcuts;
};

void sort_crossings(std::vector<Crossing>& crossings) {
  std::ranges::sort(crossings, {},
                    [](const Crossing& flit) { return std::pair(flit.start, flit.channel); });
}

bool are_equal(const Crossing& a, const Crossing& b) {
  const auto all = [](const Crossing& flit) {
    return std::tie(flit.message, flit.channel, flit.vc, flit.head, flit.tail, flit.start, flit.end,
                    flit.arrival);
  };
  return all(a) == all(b);
}

/// Takes some pieces of a run in any order, and sorts those itself.
class FickleRecorder final : public Observer {
 public:
  explicit FickleRecorder(bool with_paths) : recorder_(with_paths) {}

  const std::vector<Recorder::Row>& rows() const { return recorder_.rows; }
  void advance(Network& network, Tick time, bool in_order) {
    in_order_ = in_order;
    const std::ptrdiff_t before = std::ssize(rows());
    network.advance_until(time);
    if (in_order) return;
    std::ranges::sort(
        recorder_.rows.begin() + before, recorder_.rows.end(), {},
        [](const auto& row) { return std::tie(row.delivered, row.id, row.destination); });
  }

  bool needs_order() const override { return in_order_; }
  void delivered(const Delivery& delivery) override { recorder_.delivered(delivery); }
  void delivered_on(std::uint32_t thread, const Delivery& delivery) override {
    const std::scoped_lock lock(recording_);
    EXPECT_FALSE(in_order_);
    EXPECT_EQ(thread_of_.emplace(delivery.message.source.index, thread).first->second, thread);
    recorder_.delivered(delivery);
  }
  bool crossed(std::uint32_t /*thread*/, const Crossing& crossing) override {
    const std::scoped_lock lock(recording_);
    crossings.push_back(crossing);
    return crossings.size() < most_crossings;
  }

  std::vector<Crossing> crossings;
  std::size_t most_crossings = ~std::size_t{0};

 private:
  Recorder recorder_;
  bool in_order_ = true;
  std::mutex recording_;
  std::map<std::uint32_t, std::uint32_t> thread_of_;
};

/// Cuts the run at random times, and asks for a deadlock at each, which must change nothing.
bool run_in_pieces(Network& network, FickleRecorder& recorder, Tick until, std::uint64_t seed) {
  Random cuts(seed, 1, Purpose::data);
  bool deadlocked = false;
  for (Tick time{0}; time < until && network.next_event() != kNever;) {
    time = std::min(until, time + Tick{1 + static_cast<std::int64_t>(cuts.below(
                                               400 + static_cast<std::uint64_t>(time.count)))});
    recorder.advance(network, time, cuts.below(2) == 0);
    const bool found = !network.find_deadlock().empty();
    EXPECT_TRUE(found || !deadlocked) << "a deadlock went away";
    deadlocked = found;
    network.flit_visits();
  }
  return deadlocked;
}

void expect_agreement(const Case& tried, Tick until, Tally& tally) {
  const NetworkSetup& setup = tried.setup;
  Script plain_script = tried.script();
  Recorder expected(setup.record_paths);
  ReferenceTotals totals = run_reference(setup, plain_script, expected, until);

  Script script = tried.script();
  FickleRecorder found(setup.record_paths);
  // An observer may lose interest midway, and the shortcuts then take over.
  const bool wants_all_flits = setup.seed % 2 == 0;
  if (!wants_all_flits) found.most_crossings = 30;
  const std::unique_ptr<Network> network = make_network(setup, script, found);
  const bool deadlocked = run_in_pieces(*network, found, until, setup.seed);

  for (std::size_t i = 0; i < std::min(found.rows().size(), expected.rows.size()); ++i) {
    ASSERT_EQ(found.rows()[i], expected.rows[i]);
    tally.delayed += found.rows()[i].head_wait > 0 ? 1 : 0;
  }
  ASSERT_EQ(found.rows().size(), expected.rows.size());
  if (script.closed_loop()) {
    ASSERT_TRUE(script.sent_at == plain_script.sent_at);
    tally.split_loops += network->threads() > 1 ? 1 : 0;
  }
  ASSERT_EQ(network->flit_visits(), totals.activity.crossbar_traversals);
  ASSERT_TRUE(network->activity() == totals.activity);
  if (setup.report_flits && wants_all_flits) {
    sort_crossings(found.crossings);
    sort_crossings(totals.crossings);
    ASSERT_TRUE(std::ranges::equal(found.crossings, totals.crossings, are_equal));
  }
  for (std::uint32_t channel = 0; channel < tried.graph->channels(); ++channel) {
    ASSERT_EQ(network->carried(Channel{channel}).count, totals.carried[channel].count);
  }
  std::size_t due = 0;
  for (const Script::Line& line : tried.lines) {
    due += line.message.group == nullptr ? 1 : line.message.group->size();
  }
  if (until == kNever) {
    ASSERT_EQ(deadlocked, found.rows().size() < due);
  }
  const FastForwarded shortcuts = network->fast_forwarded();
  tally.shortcuts.bursts += shortcuts.bursts;
  tally.shortcuts.trains += shortcuts.trains;
  tally.shortcuts.convoys += shortcuts.convoys;
  tally.shortcuts.periods += shortcuts.periods;
  tally.yields += totals.yields;
  tally.messages += found.rows().size();
  tally.deadlocks += deadlocked ? 1 : 0;
}

/// Returns how many flits took each shortcut.
FastForwarded expect_agreement(const CaseKind& kind, std::uint64_t count, int threads = 1) {
  Tally tally;
  for (std::uint64_t seed = 0; seed < seeds(count) && !testing::Test::HasFailure(); ++seed) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    Case tried = random_case(seed, kind);
    tried.setup.threads = threads;
    tried.setup.report_flits = seed % 7 < 2;
    // Some runs stop midway, where the counters must agree too.
    expect_agreement(tried, seed % 5 == 0 ? Tick{kind.longest_message * 3} : kNever, tally);
  }
  // The cases must contend for the comparison to mean anything, and some must deadlock.
  EXPECT_GT(tally.delayed, tally.messages / 8);
  EXPECT_GT(tally.deadlocks, 0);
  EXPECT_GT(tally.yields, 0);
  return tally.shortcuts;
}

TEST(ReferenceAgreement, ShortMessages) { expect_agreement({}, 600); }

TEST(ReferenceAgreement, ShortMessagesInEveryModeWithEveryOption) {
  EXPECT_GT(expect_agreement({.general = true}, 900).bursts, 10'000);
}

TEST(ReferenceAgreement, BurstsThatAreCut) {
  EXPECT_GT(expect_agreement({.longest_message = 4, .bursts = true}, 300).bursts, 1000);
  EXPECT_GT(
      expect_agreement({.longest_message = 11, .most_messages = 60, .bursts = true}, 300).bursts,
      1000);
  EXPECT_GT(
      expect_agreement({.longest_message = 6, .most_messages = 80, .bursts = true}, 100, 3).bursts,
      1000);
}

TEST(ReferenceAgreement, LongMessagesThatMeetMidway) {
  EXPECT_GT(expect_agreement({.longest_message = 300, .most_messages = 40}, 300).trains, 50'000);
}

TEST(ReferenceAgreement, LongMessagesInEveryModeWithEveryOption) {
  const CaseKind kind{.general = true, .longest_message = 300, .most_messages = 40};
  EXPECT_GT(expect_agreement(kind, 400).trains, 50'000);
}

TEST(ReferenceAgreement, MessagesLongEnoughToSkipPeriods) {
  EXPECT_GT(expect_agreement({.longest_message = 6000, .most_messages = 8}, 60).periods, 10'000);
  const CaseKind kind{.general = true, .longest_message = 6000, .most_messages = 12};
  EXPECT_GT(expect_agreement(kind, 90).periods, 10'000);
}

TEST(ReferenceAgreement, PeriodsWhileOtherPacketsStartAndEnd) {
  EXPECT_GT(expect_agreement({.longest_message = 1500, .most_messages = 30}, 40).periods, 50'000);
  const CaseKind kind{.general = true, .longest_message = 1500, .most_messages = 20};
  EXPECT_GT(expect_agreement(kind, 40, 2).periods, 10'000);
}

TEST(ReferenceAgreement, EveryModeOnEqualLinks) {
  EXPECT_GT(expect_agreement({.most_messages = 80, .uniform = true}, 300).bursts, 5000);
  const CaseKind kind{
      .longest_message = 150, .most_messages = 25, .convoys = true, .uniform = true};
  EXPECT_GT(expect_agreement(kind, 200).convoys, 10'000);
  EXPECT_GT(expect_agreement(kind, 150, 2).convoys, 1000);
}

TEST(ReferenceAgreement, ConvoysThatMeet) {
  CaseKind kind{.general = true, .longest_message = 150, .most_messages = 25, .convoys = true};
  EXPECT_GT(expect_agreement(kind, 400).convoys, 20'000);
  kind.longest_message = 500;
  kind.most_messages = 10;
  EXPECT_GT(expect_agreement(kind, 100, 2).convoys, 5000);
}

/// In this case a stream is cut in the tick in which another starts on its VC, and only one of the
/// two pays the switch latency.
TEST(ReferenceAgreement, SignalsWithUnequalDelaysKeepTheirOrder) {
  Tally tally;
  const Case tried = random_case(
      2358, {.general = true, .longest_message = 150, .most_messages = 25, .convoys = true});
  ASSERT_GT(tried.setup.timing.switch_latency, Tick{0});
  expect_agreement(tried, kNever, tally);
  EXPECT_GT(tally.shortcuts.trains, 0);
}

TEST(ReferenceAgreement, MulticastsUnderContention) {
  expect_agreement({.general = true, .most_messages = 40, .multicast = true}, 300);
  const CaseKind kind{
      .general = true, .longest_message = 200, .most_messages = 15, .multicast = true};
  EXPECT_GT(expect_agreement(kind, 100).trains, 10'000);
}

TEST(ReferenceAgreement, SingleStageRoutersWithAllocatorsAndPriorities) {
  expect_agreement({.general = true, .most_messages = 80, .allocated = true}, 300);
  expect_agreement({.general = true, .most_messages = 60, .allocated = true}, 100, 2);
  expect_agreement({.general = true, .most_messages = 30, .allocated = true, .multicast = true},
                   150);
}

TEST(ReferenceAgreement, SelectionsThatHearTheirNeighbours) {
  expect_agreement({.general = true, .most_messages = 80, .reports = true}, 150);
  expect_agreement({.most_messages = 60, .pipelined = true, .reports = true}, 100);
}

TEST(ReferenceAgreement, EndpointsThatRefuseMessages) {
  expect_agreement({.general = true, .most_messages = 40, .endpoint_queues = true}, 60);
  expect_agreement({.general = true, .most_messages = 40, .endpoint_queues = true}, 40, 2);
  expect_agreement(
      {.general = true, .longest_message = 200, .most_messages = 15, .endpoint_queues = true}, 25);
  expect_agreement(
      {.general = true, .most_messages = 40, .allocated = true, .endpoint_queues = true}, 40);
  expect_agreement(
      {.general = true, .most_messages = 40, .pipelined = true, .endpoint_queues = true}, 50);
}

TEST(ReferenceAgreement, PipelinedRoutersWithEveryOption) {
  expect_agreement({.general = true, .most_messages = 100, .pipelined = true}, 600);
}

TEST(ReferenceAgreement, PipelinedRoutersOnSeveralThreads) {
  expect_agreement({.general = true, .most_messages = 60, .pipelined = true}, 100, 2);
}

/// `make(seed)` gives a case. A third of them run on threads.
template <class Make>
Tally expect_agreement_of(std::uint64_t count, const Make& make) {
  Tally tally;
  for (std::uint64_t seed = 0; seed < seeds(count) && !testing::Test::HasFailure(); ++seed) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    Case tried = make(seed);
    tried.setup.threads = seed % 3 == 1 ? 3 : 1;
    tried.setup.report_flits = seed % 7 < 3;
    expect_agreement(tried, seed % 5 == 0 ? Tick{40} : kNever, tally);
  }
  EXPECT_GT(tally.delayed, tally.messages / 8);
  EXPECT_GT(tally.yields, 0);
  return tally;
}

/// Takes out of a case most of what needs the general instance.
Case varied_case(std::uint64_t seed, CaseKind kind, bool short_wormhole = false) {
  kind.general = true;
  Case tried = random_case(seed, kind);
  NetworkSetup& setup = tried.setup;
  setup.ports = 1;
  setup.oldest_first = false;
  setup.flow_control = credit_flow_control();
  for (LinkTiming& link : setup.timing.links) {
    link.tw = setup.timing.base.tw;
    if (seed % 8 == 0) continue;
    link.th = std::max(link.th, setup.timing.header_delay + Tick{1});
    link.credit_delay = std::max(link.credit_delay, Tick{1});
  }
  if (seed % 4 == 1) setup.timing.switch_latency = Tick{static_cast<std::int64_t>(1 + seed % 11)};
  if (short_wormhole) {
    setup.mode = wormhole();
    setup.framing.flit = Words{1};
    setup.buffer += 2;
  }
  return tried;
}

TEST(ReferenceAgreement, BurstsInVariedNetworks) {
  const auto make = [](std::uint64_t seed) {
    return varied_case(seed, {.longest_message = 5}, true);
  };
  EXPECT_GT(expect_agreement_of(200, make).shortcuts.bursts, 1000);
}

TEST(ReferenceAgreement, TrainsAndConvoysInVariedNetworks) {
  const auto make = [](std::uint64_t seed) {
    return varied_case(seed,
                       {.longest_message = 150, .most_messages = 16, .convoys = seed % 2 == 0});
  };
  const FastForwarded shortcuts = expect_agreement_of(160, make).shortcuts;
  EXPECT_GT(shortcuts.bursts, 1000);
  EXPECT_GT(shortcuts.trains, 1000);
  EXPECT_GT(shortcuts.convoys, 1000);
}

TEST(ReferenceAgreement, ConvoysThatTakeTurnsAtVcs) {
  const auto make = [](std::uint64_t seed) {
    const bool uniform = seed % 4 == 0;
    Case tried = random_case(seed, {.general = !uniform,
                                    .longest_message = 400,
                                    .most_messages = 8,
                                    .convoys = true,
                                    .uniform = uniform});
    tried.setup.vcs += 1 + static_cast<int>(seed / 4 % 3);
    return tried;
  };
  EXPECT_GT(expect_agreement_of(150, make).shortcuts.convoys, 20'000);
}

/// A header delay that outlasts a packet leaves one message's packets in the buffers when the next
/// one's convoy comes.
TEST(ReferenceAgreement, ConvoysThatQueueBehindOtherMessages) {
  const auto make = [](std::uint64_t seed) {
    Case tried = random_case(seed, {.general = seed % 4 != 0,
                                    .longest_message = 60,
                                    .most_messages = 12,
                                    .convoys = true,
                                    .uniform = seed % 4 == 0});
    Timing& timing = tried.setup.timing;
    const Tick more{1 + static_cast<std::int64_t>(seed % 11 * 2)};
    timing.header_delay += more;
    for (LinkTiming& link : timing.links) link.th += more;
    timing.base = timing.links.front();
    tried.setup.vcs += 1 + static_cast<int>(seed / 4 % 2);
    tried.setup.buffer += 40;
    for (Script::Line& line : tried.lines) {
      if (line.message.id % 4 != 0) line.message.source = Node{0};
    }
    return tried;
  };
  EXPECT_GT(expect_agreement_of(400, make).shortcuts.convoys, 5000);
}

TEST(ReferenceAgreement, ConvoysThatLeaveBubbles) {
  const auto make = [](std::uint64_t seed) {
    Case tried = bubble_case(3 * seed);
    NetworkSetup& setup = tried.setup;
    setup.framing.packet = Words{1 + static_cast<std::int64_t>(seed / 3 % 5)};
    setup.classes.clear();
    setup.queues = 1;
    setup.vcs = 1 + static_cast<int>(seed / 2 % 3);
    tried.lines.resize(std::min<std::size_t>(tried.lines.size(), 8));
    for (Script::Line& line : tried.lines) {
      line.message.size = line.message.size * 8;
      line.message.traffic_class = 0;
      line.message.part = 0;
    }
    setup.largest_message = setup.largest_message * 8;
    setup.buffer = 2 * setup.longest_packet() + static_cast<std::int64_t>(seed % 4 * 10);
    return tried;
  };
  EXPECT_GT(expect_agreement_of(150, make).shortcuts.convoys, 2000);
}

/// Takes out of a pipelined case what needs the general instance. A `plain` one also loses what
/// makes it varied.
Case compact_pipeline(std::uint64_t seed, bool plain) {
  Case tried = random_case(seed, {.general = !plain, .most_messages = 100, .pipelined = true});
  Random chance(seed, 2, Purpose::data);
  NetworkSetup& setup = tried.setup;
  for (TrafficClass& each : setup.classes) each.priority = 0;
  if (plain || seed % 2 == 0) {
    setup.classes.clear();
    setup.queues = 1;
    for (Script::Line& line : tried.lines) line.message.part = line.message.traffic_class = 0;
  }
  setup.ports = 1;
  setup.oldest_first = false;
  setup.mode = wormhole();
  setup.flow_control = credit_flow_control();
  setup.timing.switch_latency = Tick{static_cast<std::int64_t>(chance.below(3))};
  for (LinkTiming& link : setup.timing.links) link.tw = setup.timing.base.tw;

  Pipeline stages = *pipeline_of(setup);
  stages.holds_switch = false;
  stages.output_speedup = 1;
  stages.output_buffer = 0;
  stages.direct_injection = chance.below(2) == 0;
  if (plain) {
    const Tick cycle = setup.timing.base.tw * setup.framing.flit.count;
    stages.vc_delay = std::min(stages.vc_delay, cycle);
    stages.switch_delay = std::min(stages.switch_delay, cycle);
    stages.input_speedup = 1;
    stages.switch_tw = Tick{0};
  } else if (chance.below(2) == 0) {
    stages.lookahead = Tick{1};
  }
  stages.clocked = stages.switch_tw > Tick{0};
  tried.use_pipeline(stages);
  return tried;
}

TEST(ReferenceAgreement, PipelinedRoutersInPlainNetworks) {
  expect_agreement_of(250, [](std::uint64_t seed) { return compact_pipeline(seed, true); });
}

TEST(ReferenceAgreement, PipelinedRoutersInVariedNetworks) {
  expect_agreement_of(250, [](std::uint64_t seed) { return compact_pipeline(seed, false); });
}

TEST(ReferenceAgreement, PipelinedRoutersWithADelayForEachLink) {
  expect_agreement_of(40, [](std::uint64_t seed) {
    Case tried = compact_pipeline(seed, false);
    const Graph mesh = make_mesh(4, 4);
    NetworkSetup& setup = tried.setup;
    std::vector<ChannelSpec> channels;
    setup.timing.links.assign(mesh.channels(), setup.timing.base);
    setup.link_buffers.clear();
    for (Channel channel; channel.index < mesh.channels(); ++channel.index) {
      channels.push_back({mesh.source(channel), mesh.target(channel), channel.index});
      setup.timing.links[channel.index].th = Tick{1 + channel.index};
    }
    *tried.graph = Graph(mesh.nodes(), 0, channels);
    tried.routing = std::make_unique<ShortestPaths>(*tried.graph, ShortestPaths::Style{});
    setup.routing = tried.routing.get();
    return tried;
  });
}

TEST(ReferenceAgreement, HeadersThatShrink) {
  expect_agreement_of(150, [](std::uint64_t seed) {
    Case tried = random_case(seed, {.general = true});
    if (tried.setup.multicast || tried.setup.mode->acknowledges()) return tried;
    tried.routing = std::make_unique<ShrinkingHeader>(std::move(tried.routing), *tried.graph,
                                                      Words{1 + static_cast<int>(seed % 3)});
    tried.setup.routing = tried.routing.get();
    return tried;
  });
}

TEST(ReferenceAgreement, OutputQueuedRouters) {
  EXPECT_GT(expect_agreement_of(200, output_queued_case).deadlocks, 0);
}

TEST(ReferenceAgreement, ConvoysInOutputQueuedRouters) {
  EXPECT_GT(expect_agreement_of(200, output_queued_convoy_case).shortcuts.convoys, 10'000);
}

TEST(ReferenceAgreement, DeflectionRouters) {
  EXPECT_EQ(expect_agreement_of(100, deflection_case).deadlocks, 0);
}

TEST(ReferenceAgreement, BubblesKeepPacketsOfMixedSizesMovingInEveryRouter) {
  EXPECT_EQ(expect_agreement_of(90, bubble_case).deadlocks, 0);
}

/// So many VCs make the state outgrow the cache, and so long a mesh is cheap to cut.
void expect_agreement_in_waves(int vcs, std::uint32_t longest) {
  Case tried = make_case(make_mesh(3, 900));
  tried.setup.vcs = vcs;
  tried.setup.timing.header_delay = Tick{1};
  tried.setup.timing.base.th = Tick{2};
  tried.setup.timing.links = {tried.setup.timing.base};
  Random random(1, 0, Purpose::data);
  const auto below = [&](std::uint64_t bound) {
    return static_cast<std::uint32_t>(random.below(bound));
  };
  for (int message = 0; message < 2000; ++message) {
    const std::uint32_t source = below(2600);
    const std::uint32_t destination = source + below(100);
    const std::uint32_t words = 1 + below(longest);
    const bool forwards = below(2) == 0;
    tried.add(forwards ? source : destination, forwards ? destination : source, words, below(40));
  }
  for (const int threads : {1, 2}) {
    tried.setup.threads = threads;
    Tally tally;
    expect_agreement(tried, Tick{150}, tally);
    EXPECT_GT(tally.delayed, 100);
  }
}

TEST(ReferenceAgreement, WhereAThreadHasManyPartitions) {
  expect_agreement_in_waves(kMostVcs, 30);
  // The most VCs that the plain router has, and packets that go as bursts.
  expect_agreement_in_waves(16, 6);
}

/// Makes most messages wait for an earlier one: at its destination, or else with a startup.
void close_loop(Case& tried, bool local) {
  Random random(tried.setup.seed, 2, Purpose::data);
  for (std::size_t id = 1; id < tried.lines.size(); ++id) {
    Script::Line& line = tried.lines[id];
    const std::uint64_t after = random.below(id);
    line.after = id % 3 == 0 ? -1 : static_cast<std::int64_t>(after);
    if (local) {
      line.message.source = tried.lines[after].message.destination;
    } else {
      line.message.ready += Tick{1 + static_cast<std::int64_t>(tried.setup.seed % 3)};
    }
  }
}

TEST(ReferenceAgreement, ClosedLoopsOnSeveralThreads) {
  for (const bool local : {true, false}) {
    Tally tally;
    for (std::uint64_t seed = 0; seed < seeds(90) && !HasFailure(); ++seed) {
      SCOPED_TRACE(testing::Message() << "seed " << seed << ", local " << local);
      Case tried = random_case(seed, {.general = seed % 3 > 0,
                                      .longest_message = seed % 4 == 0 ? 80 : 8,
                                      .most_messages = 50,
                                      .pipelined = seed % 3 == 2});
      tried.setup.threads = 2 + static_cast<int>(seed % 2);
      close_loop(tried, local);
      expect_agreement(tried, seed % 5 == 0 ? Tick{60} : kNever, tally);
    }
    EXPECT_GT(tally.split_loops, 20);
  }
}

TEST(ReferenceAgreement, OnSeveralThreads) {
  expect_agreement({.longest_message = 60, .most_messages = 80}, 100, 2);
  expect_agreement({.general = true, .longest_message = 60, .most_messages = 80}, 150, 3);
}

}  // namespace
}  // namespace flitsim
