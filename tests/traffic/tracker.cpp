#include "tests/traffic/tracker.h"

#include <gtest/gtest.h>

#include <algorithm>

namespace flitsim {
namespace {

using Kind = Operation::Kind;

void add(Contributions& to, const Contributions& more) {
  to.insert(to.end(), more.begin(), more.end());
  std::sort(to.begin(), to.end());
}

class Tracker {
 public:
  Tracker(const std::function<Words(Block)>& size_of, std::vector<Memory>& memories)
      : size_of_(size_of), memories_(memories) {}

  void send(Rank rank, const Step& step) {
    for (std::size_t i = 0; i < step.operations.size(); ++i) {
      const Operation& operation = step.operations[i];
      if (operation.kind == Kind::receive) continue;
      const Memory data = held(rank, step.blocks[i]);
      if (operation.kind == Kind::compute) continue;
      Words size;
      for (const auto& [block, contributions] : data) size += size_of_(block);
      EXPECT_EQ(size.count, operation.amount);
      for (const Rank to :
           operation.kind == Kind::send ? std::vector{operation.peer} : step.group) {
        EXPECT_NE(to, rank);
        EXPECT_TRUE(in_flight_.emplace(std::pair(rank, to), data).second);
      }
    }
  }

  void receive(Rank rank, const Step& step) {
    for (std::size_t i = 0; i < step.operations.size(); ++i) {
      const Operation& operation = step.operations[i];
      if (operation.kind != Kind::receive) continue;
      const auto message = in_flight_.extract({operation.peer, rank});
      ASSERT_FALSE(message.empty()) << "nothing from " << operation.peer << " to " << rank;
      for (const auto& [block, contributions] : message.mapped()) {
        EXPECT_EQ(std::ranges::count(step.blocks[i], block), 1);
        if (operation.merge == Merge::replace) memories_[rank].erase(block);
        add(memories_[rank][block], contributions);
        if (operation.merge == Merge::combine_prefix) add(memories_[rank][1], contributions);
      }
    }
  }

  bool all_received() const { return in_flight_.empty(); }

 private:
  Memory held(Rank rank, const std::vector<Block>& blocks) const {
    Memory data;
    for (const Block block : blocks) {
      if (size_of_(block) == Words{0}) continue;
      const auto found = memories_[rank].find(block);
      if (found == memories_[rank].end() || !data.insert(*found).second) {
        ADD_FAILURE() << "rank " << rank << " lacks or repeats block " << block;
      }
    }
    return data;
  }

  const std::function<Words(Block)>& size_of_;
  std::vector<Memory>& memories_;
  std::map<std::pair<Rank, Rank>, Memory> in_flight_;
};

/// The step with its blocks, which must be what a simulation finds without them.
Step checked_step(const Schedule& schedule, Rank rank, std::int64_t index) {
  Step step{.tracking = true};
  schedule.produce(rank, index, step);
  Step plain;
  const bool acts = schedule.produce_next(rank, index, plain) == index;
  EXPECT_EQ(acts, !step.operations.empty()) << "rank " << rank << ", step " << index;
  if (acts) {
    EXPECT_TRUE(std::ranges::equal(plain.operations, step.operations, {}, &Operation::amount,
                                   &Operation::amount));
  }
  return step;
}

}  // namespace

std::vector<Memory> track(const Schedule& schedule, const std::function<Words(Block)>& size_of,
                          std::vector<Memory> memories) {
  Tracker tracker(size_of, memories);
  for (std::int64_t index = 0; index < schedule.steps(); ++index) {
    std::vector<Step> steps;
    for (Rank rank = 0; rank < schedule.ranks(); ++rank) {
      tracker.send(rank, steps.emplace_back(checked_step(schedule, rank, index)));
    }
    for (Rank rank = 0; rank < schedule.ranks(); ++rank) tracker.receive(rank, steps[rank]);
    EXPECT_TRUE(tracker.all_received()) << "step " << index;
  }
  return memories;
}

}  // namespace flitsim
