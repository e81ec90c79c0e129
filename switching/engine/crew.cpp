#include "switching/engine/crew.h"

#include <algorithm>
#include <exception>
#include <thread>
#include <vector>

namespace flitsim::engine {

void Crew::run(const std::function<void(std::uint32_t)>& work) {
  std::vector<std::exception_ptr> failures(size_);
  const auto member = [&](std::uint32_t index) {
    try {
      work(index);
    } catch (...) {
      failures[index] = std::current_exception();
      abandon();
    }
  };
  {
    std::vector<std::jthread> others;
    try {
      for (std::uint32_t index = 1; index < size_; ++index) others.emplace_back(member, index);
    } catch (...) {
      abandon();
      throw;
    }
    member(0);
  }
  for (const std::exception_ptr& failure : failures) {
    if (failure) std::rethrow_exception(failure);
  }
}

// A window can last less than it takes to wake a thread, so a member spins before it sleeps, which
// std::barrier hardly does. Where spinning keeps failing, cores are scarce, and it spins ever less.
bool Crew::meet() {
  constexpr int kFewestSpins = 1 << 8;
  constexpr int kMostSpins = 1 << 21;
  constexpr std::uint32_t kMeetingsPerTrial = 64;
  const std::uint32_t meeting = meetings_;
  if (abandoned_) return false;
  if (++present_ == size_) {
    present_ = 0;
    end_meeting();
    return true;
  }
  // A short spin seldom succeeds, so without a long one now and then a bad spell would never end.
  const int wanted =
      meeting % kMeetingsPerTrial == 0 ? kMostSpins : spins_.load(std::memory_order_relaxed);
  const int spins = std::clamp(wanted, kFewestSpins, kMostSpins);
  int left = spins;
  while (left > 0 && meetings_ == meeting) --left;
  spins_.store(left > 0 ? kMostSpins : spins / 4, std::memory_order_relaxed);
  meetings_.wait(meeting);
  return !abandoned_;
}

void Crew::end_meeting() {
  ++meetings_;
  meetings_.notify_all();
}

void Crew::abandon() {
  abandoned_ = true;
  end_meeting();
}

}  // namespace flitsim::engine
