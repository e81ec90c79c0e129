#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <exception>
#include <functional>
#include <limits>
#include <mutex>
#include <thread>
#include <vector>

namespace flitsim::engine {

/// Threads that work in step. They wait between jobs, since a job may be shorter than it takes to
/// start a thread on another core.
class WorkerPool {
 public:
  using Job = std::function<void(std::uint32_t)>;

  explicit WorkerPool(std::uint32_t size);
  WorkerPool(const WorkerPool&) = delete;
  WorkerPool& operator=(const WorkerPool&) = delete;
  ~WorkerPool();

  /// Runs `job(i)` for each worker i, the first on this thread, and waits for them all. If any
  /// throws, so does this, and the pool is at an end.
  void run(const Job& job);
  /// Waits until every worker has come here. False if one has thrown, and so the rest must return.
  bool barrier();

 private:
  bool do_job(std::uint32_t worker);
  void release_barrier();
  void abandon();
  void dismiss();

  std::uint32_t size_;
  /// Whether every worker can run at once. To spin is otherwise to keep another from its core.
  bool has_cores_;
  const Job* job_ = nullptr;
  std::vector<std::exception_ptr> failures_;
  std::vector<std::thread> threads_;
  alignas(64) std::atomic<std::uint32_t> arrived_ = 0;
  std::atomic<int> spins_ = std::numeric_limits<int>::max();
  alignas(64) std::atomic<std::uint32_t> barriers_ = 0;
  std::atomic<bool> abandoned_ = false;
  std::atomic<std::uint32_t> sleepers_ = 0;
  std::mutex sleeping_;
  std::condition_variable released_;
};

}  // namespace flitsim::engine
