#include "sim/sweep/workers.h"

#include <fmt/core.h>
#include <sched.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cmath>
#include <future>
#include <mutex>
#include <vector>

#include "core/control_group.h"
#include "sim/output/text.h"

namespace flitsim {
namespace {

using WallClock = std::chrono::steady_clock;
using std::chrono::duration;

constexpr std::chrono::milliseconds kRedrawEvery{200};
/// Where stderr is a file, such as a batch job's log.
constexpr std::chrono::seconds kNoteEvery{15};

std::string rough_time(double seconds) {
  if (seconds < 100) return fmt::format("{:.0f} s", std::max(seconds, 1.0));
  if (seconds < 6000) return fmt::format("{:.0f} min", seconds / 60);
  return fmt::format("{:.1f} h", seconds / 3600);
}

class Meter {
 public:
  Meter(std::string_view activity, std::size_t count, Log& log)
      : activity_(activity), count_(static_cast<std::int64_t>(count)), log_(log) {}

  void show(std::int64_t done) {
    const WallClock::time_point now = WallClock::now();
    std::string line =
        fmt::format("{}: {} of {}", activity_, format_count(done), format_count(count_));
    if (done > 0) {
      const double each = duration<double>(now - start_).count() / static_cast<double>(done);
      line += fmt::format(", about {} left", rough_time(each * static_cast<double>(count_ - done)));
    }
    if (log_.on_terminal()) {
      log_.progress(line);
    } else if (now - last_note_ >= kNoteEvery) {
      log_.note(line);
      last_note_ = now;
    }
  }

 private:
  std::string_view activity_;
  std::int64_t count_;
  Log& log_;
  WallClock::time_point start_ = WallClock::now();
  WallClock::time_point last_note_ = start_;
};

}  // namespace

int usable_cores() {
  cpu_set_t cores;
  const double allowed = sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
  return static_cast<int>(std::clamp(std::ceil(control_group_cores()), 1.0, allowed));
}

void for_each_index(std::size_t count, int jobs, std::string_view activity, Log& log,
                    const std::function<void(std::size_t)>& work) {
  std::atomic<std::size_t> next = 0;
  std::atomic<std::int64_t> done = 0;
  std::mutex mutex;
  std::size_t first_failed = count;
  std::exception_ptr failure;
  const auto take_work = [&] {
    for (std::size_t index = next++; index < count; index = next++) {
      try {
        work(index);
        ++done;
      } catch (...) {
        next = count;
        const std::scoped_lock lock(mutex);
        if (index < first_failed) {
          first_failed = index;
          failure = std::current_exception();
        }
      }
    }
  };

  Meter meter(activity, count, log);
  std::vector<std::future<void>> workers;
  while (workers.size() < std::min(count, static_cast<std::size_t>(jobs))) {
    workers.push_back(std::async(std::launch::async, take_work));
  }
  for (const std::future<void>& worker : workers) {
    while (worker.wait_for(kRedrawEvery) != std::future_status::ready) meter.show(done);
  }
  log.progress("");
  if (failure) std::rethrow_exception(failure);
}

}  // namespace flitsim
