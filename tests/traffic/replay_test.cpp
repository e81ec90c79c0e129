#include <fmt/core.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "core/random.h"
#include "tests/traffic/bench.h"
#include "traffic/replay/replay.h"

namespace flitsim {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

std::vector<std::int64_t> creation_times(const std::vector<Carried>& carried) {
  std::vector<std::int64_t> times;
  times.reserve(carried.size());
  for (const Carried& one : carried) times.push_back(one.message.created.count);
  return times;
}

TEST(Messages, AreCreatedAtTheirTimeOrWhenWhatTheyAwaitArrives) {
  Bench bench;
  bench.timing.ts = Tick{10};
  const auto carried = bench.play(
      "{type: messages, list: [{src: 1, dst: 2, after: [1, 3]}, {src: 0, dst: [1, 1], size: 4},"
      " {src: 3, dst: 0, at: 100, after: 1}, {src: 4, dst: 0, at: 7, size: 8B}]}");
  EXPECT_THAT(creation_times(carried), ElementsAre(7 + 10 + 2 + 1, 0, 100, 7));
  EXPECT_EQ(carried[1].message.destination, Node{5});
  EXPECT_EQ(carried[3].message.id, 3);
  EXPECT_EQ(bench.traffic->largest_message(), Words{4});
  EXPECT_TRUE(bench.run->finished());
}

TEST(Messages, KeepTheirPositionsAsIdsAmongOtherEntries) {
  Bench bench;
  const auto carried = bench.play(
      "[{type: permutation, function: shift, count: 1},"
      " {type: messages, list: [{src: 0, dst: 1}, {src: 1, dst: 2}, {src: 2, dst: 3, after: 1}]},"
      " {type: messages, list: [{src: 4, dst: 5}, {src: 5, dst: 6, after: 0}]}]");
  ASSERT_EQ(carried.size(), 16 + 3 + 2);
  for (std::uint32_t id = 0; id < 3; ++id) {
    EXPECT_EQ(carried[id].message.id, id);
    EXPECT_EQ(carried[id].message.part, 1);
    EXPECT_EQ(carried[id].message.source, Node{id});
  }
  for (std::size_t i = 1; i < carried.size(); ++i)
    EXPECT_LT(carried[i - 1].message.id, carried[i].message.id);
  EXPECT_GT(carried[2].message.created, Tick{0});
  EXPECT_TRUE(bench.run->finished());
}

TEST(Messages, ANodeSendsByTimeAndThenById) {
  Bench bench;
  const auto carried = bench.play(
      "{type: messages, list: [{src: 0, dst: 1, size: 4}, {src: 2, dst: 1, at: 5},"
      " {src: 2, dst: 1, after: 0}, {src: 2, dst: 1, at: 4, size: 9}]}");
  EXPECT_EQ(carried[3].start, Tick{4});
  EXPECT_EQ(carried[1].start, Tick{13});
  EXPECT_EQ(carried[2].start, Tick{14});
}

/// Three messages, which wait for the first. The last says so many times over.
class RepeatedWait final : public Replay {
 public:
  explicit RepeatedWait(std::size_t times) : Replay(16), records_(3) {
    for (std::uint64_t id = 0; id < records_.size(); ++id) {
      records_[id] = {.id = id, .source = Node{id}, .destination = Node{9}, .size = Words{5}};
    }
    records_[1].after = {0};
    records_[2].at = {20};
    records_[2].after.assign(times, 0);
    for (const Record& record : records_) survey(record);
  }

  mutable int openings = 0;

 private:
  struct Stream final : RecordStream {
    explicit Stream(std::span<const Record> all) : rest(all) {}
    const Record* next() override {
      return rest.empty() ? nullptr : std::exchange(rest, rest.subspan(1)).data();
    }
    std::span<const Record> rest;
  };

  std::unique_ptr<RecordStream> open() const override {
    ++openings;
    return std::make_unique<Stream>(records_);
  }

  std::vector<Record> records_;
};

TEST(Replay, OnlyAStreamTooLongToKeepIsReadAgain) {
  for (const std::size_t waits : {1U, 1U << 21U}) {
    Bench bench;
    const RepeatedWait replay(waits);
    bench.run = replay.start({.timing = bench.timing});
    EXPECT_THAT(creation_times(bench.play_run()), ElementsAre(0, 6, 20));
    EXPECT_EQ(replay.openings, waits == 1 ? 0 : 1);
  }
}

TEST(Messages, AFileGivesTheSameWhetherStreamedOrLoaded) {
  Bench bench;
  std::string rows;
  Random random(1, 0, Purpose::data);
  for (std::uint64_t id = 0; id < 400; ++id) {
    rows += fmt::format("{},{},{},{},", random.below(16), random.below(16), 1 + random.below(30),
                        id / 2);
    if (id > 40 && id % 3 == 0) rows += fmt::format("{} {}", id - 1 - random.below(40), id - 40);
    rows += "\n";
  }
  bench.write("ordered.csv", "src,dst,size,at,after\n" + rows + "0,0,1,9000,\n0,0,1,9001,\n");
  bench.write("not.csv", "src,dst,size,at,after\n" + rows + "0,0,1,9001,\n0,0,1,9000,\n");
  const auto streamed = bench.play("{type: messages, file: ordered.csv}");
  const auto loaded = bench.play("{type: messages, file: not.csv}");
  ASSERT_EQ(streamed.size(), 402);
  ASSERT_EQ(loaded.size(), 402);
  int held = 0;
  for (int id = 0; id < 400; ++id) {
    EXPECT_EQ(streamed[id].delivered, loaded[id].delivered) << id;
    held += streamed[id].message.created > Tick{id / 2} ? 1 : 0;
  }
  EXPECT_GT(held, 50);
}

TEST(Messages, ASpreadsheetsFileWithDecimalTimesIsExact) {
  Bench bench;
  bench.write("m.csv",
              "\xEF\xBB\xBFPlan;;;\r\nAt;Note;DST;Src\r\n2.5;x;1;0\r\n;;;\r\n0.25;y;2;3\r\n");
  EXPECT_THAT(creation_times(bench.play("{type: messages, file: m.csv}")), ElementsAre(10, 1));
  EXPECT_THAT(bench.findings.notes, ElementsAre(HasSubstr("Note")));
}

TEST(Messages, WithBackgroundTrafficTheListDecidesTheEnd) {
  Bench bench;
  const char* spec =
      "[{type: uniform, load: 0.1}, {type: messages, list: [{src: 0, dst: 1, at: 50}]}]";
  bench.play(spec, Tick{50});
  EXPECT_TRUE(bench.traffic->finite());
  EXPECT_FALSE(bench.run->finished());
  bench.play(spec, Tick{60});
  EXPECT_TRUE(bench.run->finished());
}

TEST(Messages, BadInputIsRefusedWithTheCause) {
  Bench bench;
  bench.write("far.csv", "src,dst\n0,1\n0,16\n");
  bench.write("loop.csv", "src,dst,after\n0,1,1\n0,1,2\n0,1,3\n0,1,1\n");
  bench.write("empty.csv", "src,dst\n");
  for (const auto& [options, cause] : std::vector<std::pair<const char*, const char*>>{
           {"", "either 'list' or 'file'"},
           {"list: []", "no messages"},
           {"file: empty.csv", "no messages"},
           {"list: [3]", "{src: 0, dst: 1"},
           {"list: [{src: 0}]", "dst"},
           {"list: [{src: 0, dst: 1, sise: 2}]", "'size'"},
           {"list: [{src: 0, dst: 1, after: 1}]", "the ids are 0 to 0"},
           {"list: [{src: 0, dst: 1, after: 0}]", "message 0 waits for 0"},
           {"file: far.csv", "far.csv:3"},
           {"file: loop.csv", "loop.csv:3"},
           {"file: loop.csv", "message 1 waits for 2, which waits for 3, which waits for 1"},
           {"list: [{src: 0, dst: 1, at: 9e18}]", "tick"},
       }) {
    EXPECT_THAT(bench.refusal(fmt::format("{{type: messages, {}}}", options)), HasSubstr(cause));
  }
}

}  // namespace
}  // namespace flitsim
