#include <fmt/core.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <boost/iostreams/device/back_inserter.hpp>
#include <boost/iostreams/filter/bzip2.hpp>
#include <boost/iostreams/filtering_stream.hpp>

#include "tests/traffic/bench.h"
#include "traffic/schedule/job.h"

namespace flitsim {
namespace {

using testing::HasSubstr;

constexpr const char* kGoal = "{type: goal, file: s.goal}";

std::string goal(const std::vector<std::string>& blocks) {
  std::string text = fmt::format("num_ranks {}\n", blocks.size());
  for (std::size_t rank = 0; rank < blocks.size(); ++rank) {
    text += fmt::format("rank {} {{\n{}\n}}\n", rank, blocks[rank]);
  }
  return text;
}

/// With ts 10, th 1 and tw 1.
std::int64_t finish(const std::string& text, const char* spec = kGoal) {
  Bench bench;
  bench.timing.ts = Tick{10};
  bench.write("s.goal", text);
  bench.play(spec);
  EXPECT_TRUE(bench.run->finished());
  return bench.run->schedules().at(0)->completion().count;
}

TEST(Goal, OnlyDependenciesAndProcessorsOrderOperations) {
  EXPECT_EQ(finish(goal({"calc 5 calc 7"})), 12);
  EXPECT_EQ(finish(goal({"calc 5 calc 7 cpu 1"})), 7);
  EXPECT_EQ(finish(goal({"a requires b a: calc 5 b: calc 7 cpu 1"})), 12);
  EXPECT_EQ(finish(goal({"calc 3 a: calc 20 b: calc 30 cpu 1 b irequires a"})), 33);
  EXPECT_EQ(finish(goal({""})), 0);
}

TEST(Goal, ASendHoldsItsProcessorForTheStartupAndEndsWhenItHasLeft) {
  const std::string receiver = "recv 400b from 0";
  EXPECT_EQ(finish(goal({"send 400b to 1 calc 200", receiver})), 10 + 200);
  EXPECT_EQ(finish(goal({"s: send 400b to 1 c: calc 200 c requires s", receiver})), 110 + 200);
  EXPECT_EQ(finish(goal({"send 0b to 1 send 1b to 2", receiver, receiver})), 20 + 2);
  EXPECT_EQ(finish(goal({"send 4b to 1 send 4b to 2 cpu 1 nic 1", receiver, receiver})), 10 + 3);
  EXPECT_EQ(finish(goal({"send 8b to 0 recv 8b from 0"})), 13);
}

TEST(Goal, ReceivesMatchBySourceAndTag) {
  const std::string early = "send 4b to 0 tag 1";
  const std::string late = "c: calc 100 s: send 4b to 0 tag 2 s requires c";
  const auto first_takes = [&](const char* match) {
    return finish(goal({fmt::format("a: recv 4b from {} c: calc 1000 c requires a\n"
                                    "b: recv 4b from -1 tag -1 b requires c",
                                    match),
                        early, late}));
  };
  EXPECT_EQ(first_takes("2 tag 2"), 1112);
  EXPECT_EQ(first_takes("-1 tag 2"), 1112);
  EXPECT_EQ(first_takes("2 tag -1"), 1112);
  EXPECT_EQ(first_takes("-1 tag -1"), 1012);
}

TEST(Goal, ALargeSendEndsOnlyOnceItIsReceived) {
  const auto schedule = [](int bytes, int busy) {
    return goal({fmt::format("s: send {}b to 1 c: calc 1000000 c requires s", bytes),
                 fmt::format("c: calc {} r: recv {}b from 0 r requires c", busy, bytes)});
  };
  EXPECT_EQ(finish(schedule(65535, 1'000'000)), 10 + 16384 + 1'000'000);
  EXPECT_EQ(finish(schedule(65536, 1'000'000)), 2'000'000);
  EXPECT_EQ(finish(schedule(65536, 0)), 10 + 16385 + 1'000'000);
  EXPECT_EQ(finish(schedule(100'000, 1'000'000), "{type: goal, file: s.goal, eager_limit: 1MB}"),
            10 + 25'000 + 1'000'000);
}

TEST(Goal, ItReadsWhatSchedgenAndAtlahsWrite) {
  EXPECT_EQ(finish(goal({"l1: send 64b to 1 tag 5 cpu 1nic 0", "l1: recv 64b from 0 tag 5"})), 27);
  for (const char* any : {"-1", "4294967295", "18446744073709551615"}) {
    for (const char* tag : {"5", any}) {
      EXPECT_EQ(finish(goal({fmt::format("send 64b to 1 tag {}", tag),
                             fmt::format("recv 64b from {0} tag {0}", any)})),
                27);
    }
  }
  EXPECT_EQ(finish(goal({"first: calc 5\ncpu: calc 7 cpu 1\ncpu requires first\n"
                         "tag: calc 1\ntag requires cpu"})),
            13);
}

TEST(Goal, AWatcherSeesEachRanksTimeline) {
  Bench bench;
  bench.write("s.goal", goal({"c: calc 5 s: send 8b to 1 s requires c", "recv 8b from 0"}));
  bench.build(kGoal);
  bench.run = bench.start();
  std::string spans;
  bench.run->schedules().at(0)->watch([&](Rank rank, Activity activity, Tick from, Tick to) {
    spans +=
        fmt::format("{}{}{}-{} ", rank, "csw"[static_cast<int>(activity)], from.count, to.count);
  });
  bench.play_run();
  EXPECT_EQ(spans, "0c0-5 0s5-7 1w0-8 ");
}

TEST(Goal, CommentsAndWindowsLineEndsChangeNothing) {
  EXPECT_EQ(finish("\xEF\xBB\xBF// two ranks\r\nnum_ranks 2\r\n/* one\r\nway */\r\n"
                   "rank 1{l1 : recv 8 b from 0}\r\nRank 0 {\r\n\tl1:send 8B to 1// go\r\n}"),
            13);
}

TEST(Goal, FaultsAreNamedWithTheirLineBeforeTheRun) {
  for (const auto& [text, cause] : std::vector<std::pair<std::string, const char*>>{
           {goal({"l1: recv 8b from 1 tag 3", "send 8b to 0 tag 4"}),
            "s.goal:3: the schedule is stuck:\n  rank 0 waits at l1 (line 3) for a message from "
            "rank 1 with tag 3, which has finished without sending it"},
           {goal({"r: recv 1b from 1 s: send 1b to 1 s requires r",
                  "r: recv 1b from 0 s: send 1b to 0 s requires r"}),
            "rank 1 waits at r (line 6) for a message from rank 0, which closes a cycle"},
           {goal({"send 8b to 2 tag 4194304", "calc 1", "recv 8b from 1 tag 0"}),
            "for a message from rank 1, which has finished without sending it"},
           {goal({"z: calc 1\na: calc 1\nb: calc 1 z requires a a requires b b irequires a"}),
            "cycle: a (line 4) requires b (line 5) requires a (line 4)"},
           {goal({"a: calc 1\na requires b"}), "s.goal:4: this rank has no operation labelled 'b'"},
           {goal({"a: calc 1\na: calc 2"}), "s.goal:4: this rank uses the label 'a' twice"},
           {goal({"s: send 70000b to 1 r: recv 70000b from 1 r requires s",
                  "s: send 70000b to 0 r: recv 70000b from 0 r requires s"}),
            "'eager_limit', to be received by rank 0, which closes a cycle"},
           {goal({"send 70000b to 1", ""}), "has finished without receiving it"},
           {goal({"sned 1b to 0"}), "s.goal:3: 'sned' is not"},
           {goal({"send 1b to 1"}), "a rank, a whole number from 0 to 0"},
           {goal({"send 1kb to 0"}), "'1kb'"},
           {goal({"calc -1"}), "a time"},
           {goal({"/* calc 1"}), "never ends"},
           {"", "'num_ranks'"},
           {"num_ranks 17", "only 16 nodes"},
           {"num_ranks 1 rank 0 { calc 1", "truncated"},
           {"num_ranks 2 rank 0 { send 1b to 1 }", "no block for rank 1"},
           {"num_ranks 2 rank 0 { } rank 0 { }", "given twice"},
       }) {
    Bench bench;
    bench.write("s.goal", text);
    try {
      bench.build(kGoal);
      ADD_FAILURE() << "accepted " << text;
    } catch (const InputError& error) {
      EXPECT_THAT(error.what(), HasSubstr(cause));
    }
  }
}

TEST(Goal, AStuckScheduleIsFoundThoughOtherTrafficFlows) {
  Bench bench;
  bench.write("s.goal", goal({"recv 1b from -1 recv 1b from -1", "send 1b to 0"}));
  EXPECT_THAT(bench.refusal(fmt::format("[{{type: uniform, load: 0.1}}, {}]", kGoal)),
              HasSubstr("for a message from any rank"));
}

struct TracePacket {
  std::uint64_t cycle = 0;
  int type = 1;
  int source = 0;
  int destination = 1;
  std::vector<int> dependants = {};
};

std::string little_endian(std::uint64_t value, std::size_t bytes) {
  std::string text;
  for (; text.size() < bytes; value >>= 8U) text += static_cast<char>(value & 0xFFU);
  return text;
}

std::string netrace(const std::vector<TracePacket>& packets, int nodes = 16) {
  std::string trace = little_endian(0x484A5455, 4) + little_endian(0x3F800000, 4) +
                      std::string(30, 'n') + little_endian(nodes, 2) + little_endian(0, 8) +
                      little_endian(packets.size(), 8) + little_endian(5, 4) + little_endian(1, 4) +
                      "not zero" + "notes" + std::string(24, 'r');
  int id = 0;
  for (const TracePacket& packet : packets) {
    trace += little_endian(packet.cycle, 8) + little_endian(id++, 8) +
             little_endian(packet.type, 1) + little_endian(packet.source, 1) +
             little_endian(packet.destination, 2) + little_endian(packet.dependants.size(), 1);
    for (const int dependant : packet.dependants) trace += little_endian(dependant, 4);
  }
  return trace;
}

std::string bzip2(const std::string& plain) {
  std::string packed;
  boost::iostreams::filtering_ostream out;
  out.push(boost::iostreams::bzip2_compressor());
  out.push(boost::iostreams::back_inserter(packed));
  out << plain;
  out.reset();
  return packed;
}

TEST(Netrace, PacketsWaitForTheirCycleAndTheirCauses) {
  Bench bench;
  bench.write("t.bz2",
              bzip2(netrace(
                  {{5, 2, 0, 3, {2, 3, 99}}, {5, 1, 1, 3, {2}}, {6, 1, 3, 0}, {400, 30, 15, 15}})));
  const auto carried = bench.play("{type: netrace, file: t.bz2}");
  ASSERT_EQ(carried.size(), 4);
  EXPECT_EQ(carried[0].message.size, Words{18});
  EXPECT_EQ(carried[1].message.size, Words{2});
  EXPECT_EQ(carried[2].message.created, Tick{5 + 18 + 1});
  EXPECT_EQ(carried[3].message.created, Tick{400});
  EXPECT_TRUE(bench.run->finished());
  EXPECT_EQ(bench.play("{type: netrace, file: t.bz2, dependencies: false}")[2].message.created,
            Tick{6});
}

TEST(Netrace, PaddingAfterTheLastPacketIsIgnored) {
  const std::string trace = netrace({{1}, {2}, {3}});
  const std::string zeros(600, '\0');
  for (const std::string& content :
       {bzip2(trace) + zeros, bzip2(trace) + "\n", bzip2(trace + zeros),
        bzip2(trace.substr(0, 110)) + bzip2(trace.substr(110))}) {
    Bench bench;
    bench.write("t.bz2", content);
    EXPECT_EQ(bench.play("{type: netrace, file: t.bz2}").size(), 3);
  }
}

TEST(Netrace, ARegionIsPlayedFromItsOwnStart) {
  // The first packet holds back the third, which is in the next region.
  std::string trace = netrace({{5, 2, 0, 1, {2}}, {90}, {100, 1, 0, 1, {3}}, {101}, {300}});
  const auto region = [](int offset, int cycles, int packets) {
    return little_endian(offset, 8) + little_endian(cycles, 8) + little_endian(packets, 8);
  };
  trace.replace(trace.find(std::string(24, 'r')), 24,
                region(0, 95, 2) + region(46, 105, 2) + region(92, 200, 1));
  trace[60] = 3;
  Bench bench;
  bench.write("t.bz2", bzip2(trace));
  EXPECT_EQ(bench.play("{type: netrace, file: t.bz2}").size(), 5);
  EXPECT_EQ(bench.play("{type: netrace, file: t.bz2, region: 0}").size(), 2);
  EXPECT_TRUE(bench.run->finished());
  const auto carried = bench.play("{type: netrace, file: t.bz2, region: 1}");
  ASSERT_EQ(carried.size(), 2);
  EXPECT_EQ(carried[0].message.id, 2);
  EXPECT_EQ(carried[0].message.created, Tick{5});
  EXPECT_EQ(carried[1].message.created, Tick{5 + 2 + 1});
  EXPECT_THAT(bench.refusal("{type: netrace, file: t.bz2, region: 3}"), HasSubstr("from 0 to 2"));
}

TEST(Netrace, DamagedTracesAreRefused) {
  const std::string good = netrace({{1}, {2}});
  for (const auto& [content, cause] : std::vector<std::pair<std::string, const char*>>{
           {"", "not a whole netrace trace"},
           {good, "compressed with bzip2"},
           {bzip2(good).substr(0, 60), "not a whole netrace trace"},
           {bzip2(good.substr(0, good.size() - 1)), "after 1 of its 2 packets"},
           {bzip2(good + "x"), "after its last packet"},
           {bzip2(netrace({{1}}, 64)), "needs 64 nodes"},
           {bzip2(netrace({{1, 7}})), "unknown type 7"},
           {bzip2(netrace({{1, 1, 16}})), "names node 16"},
           {bzip2(netrace({{2}, {1}})), "cycles not fall"},
           {bzip2(netrace({{~0ULL}})), "past the limit"},
           {bzip2(netrace({{1}, {1, 1, 0, 1, {0}}})), "packet 0 would be stuck"},
       }) {
    Bench bench;
    bench.write("t.bz2", content);
    EXPECT_THAT(bench.refusal("{type: netrace, file: t.bz2}"), HasSubstr(cause));
  }
}

}  // namespace
}  // namespace flitsim
