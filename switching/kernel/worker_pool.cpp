#include "switching/kernel/worker_pool.h"

#include <algorithm>

#include "core/start_thread.h"

namespace flitsim::engine {

WorkerPool::WorkerPool(std::uint32_t size)
    : size_(size), has_cores_(size <= std::thread::hardware_concurrency()), failures_(size) {
  threads_.reserve(size);
  try {
    for (std::uint32_t worker = 1; worker < size; ++worker) {
      threads_.push_back(start_thread([this, worker] {
        while (barrier() && do_job(worker)) {
        }
      }));
    }
  } catch (...) {
    dismiss();
    throw;
  }
}

WorkerPool::~WorkerPool() { dismiss(); }

void WorkerPool::run(const Job& job) {
  job_ = &job;
  if (barrier() && do_job(0)) return;
  dismiss();
  std::rethrow_exception(
      *std::ranges::find_if(failures_, [](const auto& failure) { return failure != nullptr; }));
}

/// Returns whether every worker has done it.
bool WorkerPool::do_job(std::uint32_t worker) {
  try {
    (*job_)(worker);
  } catch (...) {
    failures_[worker] = std::current_exception();
    abandon();
  }
  return barrier();
}

// A window can last less than it takes to wake a thread, so a worker spins before it sleeps, which
// std::barrier hardly does. Where spinning keeps failing, cores are scarce, and it spins ever less.
bool WorkerPool::barrier() {
  constexpr int kFewestSpins = 1 << 8;
  constexpr int kMostSpins = 1 << 21;
  constexpr std::uint32_t kBarriersPerTrial = 64;
  const std::uint32_t generation = barriers_;
  if (abandoned_) return false;
  if (++arrived_ == size_) {
    arrived_ = 0;
    release_barrier();
    return true;
  }
  // A short spin seldom succeeds, so without a long one now and then a bad spell would never end.
  const int wanted =
      generation % kBarriersPerTrial == 0 ? kMostSpins : spins_.load(std::memory_order_relaxed);
  const int spins = std::clamp(wanted, kFewestSpins, kMostSpins);
  int left = has_cores_ ? spins : 0;
  while (left > 0 && barriers_ == generation) --left;
  spins_.store(left > 0 ? kMostSpins : spins / 4, std::memory_order_relaxed);
  if (left == 0) {
    // An atomic's own `wait` yields first, which on a busy machine costs a time slice each time.
    std::unique_lock lock(sleeping_);
    ++sleepers_;
    released_.wait(lock, [&] { return barriers_ != generation; });
    --sleepers_;
  }
  return !abandoned_;
}

void WorkerPool::release_barrier() {
  ++barriers_;
  if (sleepers_ == 0) return;
  const std::scoped_lock lock(sleeping_);
  released_.notify_all();
}

void WorkerPool::abandon() {
  abandoned_ = true;
  release_barrier();
}

void WorkerPool::dismiss() {
  abandon();
  for (std::thread& other : threads_) other.join();
  threads_.clear();
}

}  // namespace flitsim::engine
