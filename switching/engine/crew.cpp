#include "switching/engine/crew.h"

#include <algorithm>

#include "core/start_thread.h"

namespace flitsim::engine {

Crew::Crew(std::uint32_t size) : size_(size), failures_(size) {
  others_.reserve(size);
  try {
    for (std::uint32_t member = 1; member < size; ++member) {
      others_.push_back(start_thread([this, member] {
        while (meet() && do_job(member)) {
        }
      }));
    }
  } catch (...) {
    dismiss();
    throw;
  }
}

Crew::~Crew() { dismiss(); }

void Crew::run(const Job& job) {
  job_ = &job;
  if (meet() && do_job(0)) return;
  dismiss();
  std::rethrow_exception(
      *std::ranges::find_if(failures_, [](const auto& failure) { return failure != nullptr; }));
}

/// Returns whether every member has done it.
bool Crew::do_job(std::uint32_t member) {
  try {
    (*job_)(member);
  } catch (...) {
    failures_[member] = std::current_exception();
    abandon();
  }
  return meet();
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

void Crew::dismiss() {
  abandon();
  for (std::thread& other : others_) other.join();
  others_.clear();
}

}  // namespace flitsim::engine
