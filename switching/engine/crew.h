#pragma once

#include <atomic>
#include <cstdint>
#include <exception>
#include <functional>
#include <limits>
#include <thread>
#include <vector>

namespace flitsim::engine {

/// Threads that work in step. They wait between jobs, since a job may be shorter than it takes to
/// start a thread on another core.
class Crew {
 public:
  using Job = std::function<void(std::uint32_t)>;

  explicit Crew(std::uint32_t size);
  Crew(const Crew&) = delete;
  Crew& operator=(const Crew&) = delete;
  ~Crew();

  /// Runs `job(i)` for each member i, the first on this thread, and waits for them all. If any
  /// throws, so does this, and the crew is at an end.
  void run(const Job& job);
  /// Waits until every member has come here. False if one has thrown, and so the rest must return.
  bool meet();

 private:
  bool do_job(std::uint32_t member);
  void end_meeting();
  void abandon();
  void dismiss();

  std::uint32_t size_;
  const Job* job_ = nullptr;
  std::vector<std::exception_ptr> failures_;
  std::vector<std::thread> others_;
  alignas(64) std::atomic<std::uint32_t> present_ = 0;
  std::atomic<int> spins_ = std::numeric_limits<int>::max();
  alignas(64) std::atomic<std::uint32_t> meetings_ = 0;
  std::atomic<bool> abandoned_ = false;
};

}  // namespace flitsim::engine
