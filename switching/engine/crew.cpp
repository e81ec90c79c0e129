#include "switching/engine/crew.h"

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
      abandoned_ = true;
    }
  };
  {
    std::vector<std::jthread> others;
    try {
      for (std::uint32_t index = 1; index < size_; ++index) others.emplace_back(member, index);
    } catch (...) {
      abandoned_ = true;
      throw;
    }
    member(0);
  }
  for (const std::exception_ptr& failure : failures) {
    if (failure) std::rethrow_exception(failure);
  }
}

// A window lasts microseconds, less than it takes to wake a thread, so std::barrier is too slow.
bool Crew::meet() {
  constexpr int kSpinsBeforeYield = 2000;
  const std::uint32_t meeting = meetings_;
  if (++present_ == size_) {
    present_ = 0;
    ++meetings_;
  }
  for (int spins = 0; meetings_ == meeting;) {
    if (abandoned_) return false;
    if (spins < kSpinsBeforeYield) {
      ++spins;
    } else {
      std::this_thread::yield();
    }
  }
  return true;
}

}  // namespace flitsim::engine
