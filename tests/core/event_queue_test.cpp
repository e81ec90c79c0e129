#include "core/event_queue.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <map>
#include <vector>

#include "core/random.h"

namespace flitsim {
namespace {

using testing::ElementsAre;

std::vector<int> drained(EventQueue<int>& queue, Tick now) {
  std::vector<int> events;
  queue.drain(
      now, [&](std::span<const int> due) { events.insert(events.end(), due.begin(), due.end()); });
  return events;
}

TEST(EventQueue, ZeroDelayLandsInTheNextRoundOfTheSameTick) {
  EXPECT_EQ((Instant{Tick{5}, 2}.after(Tick{0})), (Instant{Tick{5}, 3}));
  EXPECT_EQ((Instant{Tick{5}, 2}.after(Tick{1})), (Instant{Tick{6}, 0}));

  EventQueue<int> queue;
  queue.add_lane(Tick{0});
  queue.push(Tick{5}, Tick{0}, 1);
  EXPECT_THAT(drained(queue, Tick{5}), ElementsAre());
  EXPECT_EQ(queue.seal(Tick{5}), Tick{5});
  EXPECT_THAT(drained(queue, Tick{5}), ElementsAre(1));
  EXPECT_EQ(queue.seal(Tick{5}), kNever);
}

TEST(EventQueue, AnUnwantedPushLeavesNothing) {
  EventQueue<int> queue;
  queue.add_lane(Tick{3});
  queue.first_lane().reserve(4);
  for (int event = 0; event < 4; ++event) queue.first_lane().put_if(event % 2 == 1, event);
  EXPECT_EQ(queue.seal(Tick{1}), Tick{4});
  EXPECT_THAT(drained(queue, Tick{4}), ElementsAre(1, 3));
}

TEST(EventHeap, EventsDueTogetherKeepTheirOrder) {
  EventHeap<int> heap;
  heap.push_at(Tick{1000}, 1);
  heap.push_at(Tick{999}, 0);
  heap.push_at(Tick{1000}, 2);
  EXPECT_THAT(heap.pop(), ElementsAre(0));
  heap.push_at(Tick{1000}, 3);
  heap.push_at(kLastTick, 4);
  EXPECT_THAT(heap.pop(), ElementsAre(1, 2, 3));
  EXPECT_EQ(heap.next(), kLastTick);
}

TEST(EventQueue, MatchesASortedMapWithMoreDelaysThanLanes) {
  const std::vector<std::int64_t> delays{0, 1, 2, 3, 5, 8, 13, 170, 171, 1000, 1 << 30};
  EventQueue<int> queue;
  for (const std::int64_t delay : delays) queue.add_lane(Tick{delay});
  std::map<Tick, std::vector<int>> expected;
  Random random(1, 0, Purpose::data);
  int made = 0;
  for (Tick now{0}; now != kNever; now = queue.seal(now)) {
    std::vector<int> due = drained(queue, now);
    std::ranges::sort(due);
    if (made > 0) {
      ASSERT_EQ(now, expected.begin()->first);
      ASSERT_EQ(due, expected.extract(now).mapped());
    }
    for (std::uint64_t more = made < 20'000 ? 1 + random.below(6) : 0; more > 0; --more) {
      const Tick delay{delays[random.below(delays.size())]};
      queue.push(now, delay, made);
      expected[now + delay].push_back(made++);
    }
  }
  EXPECT_GE(made, 20'000);
  EXPECT_TRUE(expected.empty());
}

}  // namespace
}  // namespace flitsim
