#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <limits>

namespace flitsim::engine {

/// Threads that work in step.
class Crew {
 public:
  explicit Crew(std::uint32_t size) : size_(size) {}

  /// Runs `work(i)` for each member i, the first on this thread, and waits for them all. If any
  /// throws, so does this.
  void run(const std::function<void(std::uint32_t)>& work);
  /// Waits until every member has come here. False if one has thrown, and so the rest must return.
  bool meet();

 private:
  void end_meeting();
  void abandon();

  std::uint32_t size_;
  std::atomic<int> spins_ = std::numeric_limits<int>::max();
  alignas(64) std::atomic<std::uint32_t> present_ = 0;
  alignas(64) std::atomic<std::uint32_t> meetings_ = 0;
  std::atomic<bool> abandoned_ = false;
};

}  // namespace flitsim::engine
