#include "sim/output/interrupt_guard.h"

#include <pthread.h>
#include <unistd.h>

#include "core/start_thread.h"

namespace flitsim {
namespace {

/// Ends the watch. A process ignores it by default, so a stray one does no harm.
constexpr int kRelease = SIGURG;

}  // namespace

InterruptGuard::InterruptGuard(std::vector<std::filesystem::path> files)
    : files_(std::move(files)) {
  sigemptyset(&watched_);
  sigaddset(&watched_, kRelease);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    // One that is ignored, as under nohup, or handled by a host program will not end the process.
    struct sigaction action = {};
    sigaction(signal, nullptr, &action);
    if (action.sa_handler == SIG_DFL) sigaddset(&watched_, signal);
  }
  pthread_sigmask(SIG_BLOCK, &watched_, &mask_before_);
  try {
    watcher_ = start_thread([this] { watch(); });
  } catch (...) {
    pthread_sigmask(SIG_SETMASK, &mask_before_, nullptr);
    throw;
  }
}

InterruptGuard::~InterruptGuard() {
  pthread_kill(watcher_.native_handle(), kRelease);
  watcher_.join();
  pthread_sigmask(SIG_SETMASK, &mask_before_, nullptr);
}

void InterruptGuard::watch() {
  int signal = kRelease;
  sigwait(&watched_, &signal);
  if (signal == kRelease) return;
  for (const std::filesystem::path& file : files_) unlink(file.c_str());
  pthread_sigmask(SIG_UNBLOCK, &watched_, nullptr);
  std::raise(signal);
}

}  // namespace flitsim
