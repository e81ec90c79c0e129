#include <gtest/gtest.h>

#include <cstdint>
#include <map>
#include <mutex>
#include <set>

#include "tests/switching/other_routers.h"

namespace flitsim {
namespace {

/// Notes which slots each message is reported with, and from when to when.
class SlotWatcher final : public Observer {
 public:
  struct Use {
    std::set<std::uint32_t> slots;
    Tick from = kNever;
    Tick until;
  };

  bool crossed(std::uint32_t /*thread*/, const Crossing& flit) override {
    note(flit.message, flit.slot, flit.start);
    return true;
  }
  void delivered(const Delivery& delivery) override {
    note(delivery.message.id, delivery.slot, delivery.delivered);
  }

  /// By message.
  std::map<std::uint64_t, Use> uses;

 private:
  void note(std::uint64_t message, std::uint32_t slot, Tick time) {
    const std::scoped_lock lock(noting_);
    Use& use = uses[message];
    use.slots.insert(slot);
    use.from = std::min(use.from, time);
    use.until = std::max(use.until, time);
  }

  std::mutex noting_;
};

/// Returns how often a slot was used again.
int check_slots(Case tried, int threads) {
  tried.setup.report_flits = true;
  tried.setup.threads = threads;
  Script script = tried.script();
  SlotWatcher watcher;
  make_network(tried.setup, script, watcher)->advance_until(kNever);
  std::multimap<std::pair<Tick, Tick>, std::uint32_t> by_time;
  for (const auto& [message, use] : watcher.uses) {
    EXPECT_EQ(use.slots.size(), 1) << "message " << message;
    by_time.emplace(std::pair(use.from, use.until), *use.slots.begin());
  }
  std::map<std::uint32_t, Tick> free_from;
  for (const auto& [time, slot] : by_time) {
    EXPECT_LE(std::exchange(free_from[slot], time.second), time.first);
  }
  return static_cast<int>(by_time.size() - free_from.size());
}

TEST(Slots, AMessageHasOneOfItsOwnFromItsFirstFlitToItsDelivery) {
  int reused = 0;
  for (std::uint64_t seed = 0; seed < 30; ++seed) {
    SCOPED_TRACE(seed);
    const int threads = seed % 3 == 0 ? 2 : 1;
    reused += check_slots(random_case(seed, {}), threads);
    reused += check_slots(random_case(seed, {.general = true}), threads);
    reused += check_slots(random_case(seed, {.general = true, .pipelined = true}), threads);
    reused += check_slots(output_queued_case(seed), threads);
    reused += check_slots(deflection_case(seed), threads);
  }
  EXPECT_GT(reused, 1000);
}

}  // namespace
}  // namespace flitsim
