#include <gmock/gmock.h>

#include <array>

#include "core/error.h"
#include "tests/soak.h"
#include "tests/switching/random_case.h"
#include "tests/switching/reference/reference.h"

namespace flitsim {
namespace {

using testing::ElementsAre;
using Pair = std::pair<std::uint32_t, std::uint32_t>;
using Scheme = KnownAllocator::Scheme;

/// One allocator of four inputs and four outputs.
class Bench {
 public:
  explicit Bench(Scheme scheme, int iterations = 1) : allocator_(scheme, iterations) {}

  std::vector<Pair> match(std::vector<Request> requests) {
    matching_.run(allocator_, requests, {inputs_, outputs_, extra_});
    std::vector<Pair> granted;
    for (const Request& request : requests) {
      if (request.granted) granted.emplace_back(request.input, request.output);
    }
    return granted;
  }

 private:
  KnownAllocator allocator_;
  Matching matching_;
  std::array<AllocatorPort, 4> inputs_{};
  std::array<AllocatorPort, 4> outputs_{};
  std::array<std::uint32_t, 1> extra_{};
};

std::vector<Request> all_pairs() {
  std::vector<Request> requests;
  requests.reserve(16);
  for (std::uint32_t cell = 0; cell < 16; ++cell) requests.push_back({cell / 4, cell % 4});
  return requests;
}

TEST(Allocators, TheSideThatGoesFirstCanWasteItsChoice) {
  const std::vector<Request> two_want_one{{0, 0}, {1, 0}, {1, 1}};
  EXPECT_THAT(Bench(Scheme::input_first).match(two_want_one), ElementsAre(Pair(0, 0)));
  EXPECT_EQ(Bench(Scheme::output_first).match(two_want_one).size(), 2);
  const std::vector<Request> one_wants_two{{0, 0}, {0, 1}, {1, 1}};
  EXPECT_EQ(Bench(Scheme::input_first).match(one_wants_two).size(), 2);
  EXPECT_THAT(Bench(Scheme::output_first).match(one_wants_two), ElementsAre(Pair(0, 0)));
}

TEST(Allocators, EachIterationAddsToTheMatching) {
  for (const Scheme scheme : {Scheme::input_first, Scheme::output_first, Scheme::islip}) {
    for (const int iterations : {1, 2, 3, 4}) {
      EXPECT_EQ(Bench(scheme, iterations).match(all_pairs()).size(), iterations);
    }
  }
}

TEST(Allocators, IslipPointersFallOutOfStepUnderFullLoad) {
  Bench bench(Scheme::islip);
  for (const std::size_t expected : {1, 2, 3, 4, 4, 4}) {
    EXPECT_EQ(bench.match(all_pairs()).size(), expected);
  }
}

TEST(Allocators, AWavefrontTakesOneDiagonalAfterAnother) {
  Bench bench(Scheme::wavefront);
  EXPECT_THAT(bench.match(all_pairs()),
              ElementsAre(Pair(0, 0), Pair(1, 3), Pair(2, 2), Pair(3, 1)));
  EXPECT_TRUE(bench.match({}).empty());
  EXPECT_THAT(bench.match(all_pairs()),
              ElementsAre(Pair(0, 1), Pair(1, 0), Pair(2, 3), Pair(3, 2)));
}

TEST(Allocators, AllButIslipHeedPriority) {
  const std::vector<Request> requests{{0, 2}, {3, 2, {.level = 1}}};
  for (const Scheme scheme : {Scheme::input_first, Scheme::output_first, Scheme::wavefront}) {
    EXPECT_THAT(Bench(scheme).match(requests), ElementsAre(Pair(3, 2)));
  }
  EXPECT_THAT(Bench(Scheme::islip).match(requests), ElementsAre(Pair(0, 2)));
}

TEST(Allocators, OneThatGrantsNothingIsAnErrorAndNoHang) {
  class Idle final : public Allocator {
    void allocate(Matching& /*matching*/, const AllocatorState& /*state*/) const override {}
  };
  std::vector<Request> requests{{0, 0}};
  std::array<AllocatorPort, 1> ports{};
  EXPECT_THROW(Matching().run(Idle(), requests, {ports, ports}), InputError);
}

std::vector<Recorder::Row> deliveries(const Case& tried) {
  Script script = tried.script();
  Recorder recorder(tried.setup.record_paths);
  make_network(tried.setup, script, recorder)->advance_until(kNever);
  return recorder.rows;
}

/// Each of the four low bits of `options` turns one on.
void add_cycle_driven_options(Case& tried, std::uint64_t options, std::uint64_t seed) {
  NetworkSetup& setup = tried.setup;
  Pipeline stages = *pipeline_of(setup);
  const auto pick = [&](std::uint64_t count) { return static_cast<std::int64_t>(seed % count); };
  stages.clocked = (options & 1U) != 0;
  stages.batches = (options & 2U) != 0;
  stages.direct_injection = (options & 4U) != 0;
  if ((options & 8U) != 0) stages.lookahead = Tick{pick(3)};
  setup.timing.switch_latency = Tick{pick(5) * 2};
  stages.switch_tw = Tick{1 + pick(3)};
  if (seed % 7 < 3 && !stages.clocked) stages.switch_tw = Tick{0};
  setup.timing.base.tw = Tick{3 + pick(2)};
  for (LinkTiming& link : setup.timing.links) link.tw = setup.timing.base.tw;
  tried.use_pipeline(stages);
}

TEST(PipelinedRouter, ClocksBatchesInjectionAndLookaheadAgreeWithTheReference) {
  std::array<int, 4> mattered{};
  for (std::uint64_t seed = 0; seed < seeds(480); ++seed) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    Case tried = random_case(seed, {.general = true, .most_messages = 80, .pipelined = true});
    const std::uint64_t options = 1 + seed / 4 % 15;
    const std::uint64_t one = seed % 4;
    if (one == 3) {
      const ShortestPaths::Style by_queues{Routing::Choice::least_delay, false,
                                           tried.routing->vc_classes()};
      tried.routing = std::make_unique<ShortestPaths>(*tried.graph, by_queues);
      tried.setup.routing = tried.routing.get();
    }
    add_cycle_driven_options(tried, options & ~(1U << one), seed);
    const std::vector<Recorder::Row> without = deliveries(tried);
    add_cycle_driven_options(tried, options, seed);

    Script script = tried.script();
    Recorder expected(tried.setup.record_paths);
    run_reference(tried.setup, script, expected, kNever);
    tried.setup.threads = seed % 11 == 0 ? 2 : 1;
    ASSERT_EQ(deliveries(tried), expected.rows);
    for (const Recorder::Row& row : expected.rows) ASSERT_GE(row.head_wait, 0);
    mattered[one] += without != expected.rows ? 1 : 0;
  }
  EXPECT_THAT(mattered, testing::Each(testing::Gt(2)));
}

/// The reference steps one router after another, but shows each the credits from before any moved.
TEST(PipelinedRouter, AGlobalViewDoesNotDependOnTheOrderOfRouters) {
  int mattered = 0;
  for (std::uint64_t seed = 0; seed < seeds(60); ++seed) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    Case tried = random_case(seed, {.general = seed % 2 == 0, .pipelined = true});
    constexpr std::uint64_t kLookahead = 8;
    if (seed % 4 == 0) add_cycle_driven_options(tried, kLookahead, seed);
    const auto deliveries_with_view = [&](bool global) {
      tried.routing = std::make_unique<ShortestPaths>(
          *tried.graph, ShortestPaths::Style{.choice = Routing::Choice::least_delay,
                                             .single = false,
                                             .classes = tried.routing->vc_classes(),
                                             .whole_paths = global});
      tried.setup.routing = tried.routing.get();
      return deliveries(tried);
    };
    const std::vector<Recorder::Row> local = deliveries_with_view(false);
    const std::vector<Recorder::Row> global = deliveries_with_view(true);

    Script script = tried.script();
    Recorder expected(tried.setup.record_paths);
    run_reference(tried.setup, script, expected, kNever);
    ASSERT_EQ(global, expected.rows);
    mattered += local != global ? 1 : 0;
  }
  EXPECT_GT(mattered, 2);
}

TEST(PipelinedRouter, ALoneMessageTakesItsClosedForm) {
  int checked = 0;
  for (std::uint64_t seed = 0; seed < 1000; ++seed) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    Case tried = random_case(seed, {.general = true, .most_messages = 2, .pipelined = true});
    NetworkSetup& setup = tried.setup;
    setup.buffer = 64;
    setup.link_buffers.clear();
    setup.mode = seed % 2 == 0 ? wormhole() : cut_through();
    setup.framing.packet.reset();
    setup.record_paths = true;
    const Tick fastest = std::ranges::min(setup.timing.links, {}, &LinkTiming::tw).tw;
    // A VC sends one flit per allocation, so a longer one holds up the tail.
    if (pipeline_of(setup)->switch_delay > fastest * setup.framing.flit.count) continue;
    if (pipeline_of(setup)->output_buffer > 0) continue;
    tried.lines.resize(1);
    const Message message = tried.lines.front().message;

    const std::vector<Recorder::Row> rows = deliveries(tried);
    ASSERT_EQ(rows.size(), 1);
    const Recorder::Row& row = rows.front();
    if (row.hops < 2) continue;
    Tick expected = message.ready + router_latency(setup) * (row.hops - 1);
    Tick slowest;
    for (const Channel channel : row.path) {
      const LinkTiming& link = setup.timing.links[tried.graph->link_class(channel)];
      expected += link.th;
      slowest = std::max(slowest, link.tw);
    }
    ASSERT_EQ(row.delivered,
              (expected + slowest * setup.framing.on_wire(message.size).count).count);
    ASSERT_EQ(row.source_wait + row.head_wait, 0);
    ++checked;
  }
  EXPECT_GT(checked, 120);
}

}  // namespace
}  // namespace flitsim
