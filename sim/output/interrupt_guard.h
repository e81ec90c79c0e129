#pragma once

#include <csignal>
#include <filesystem>
#include <thread>
#include <vector>

namespace flitsim {

/// While it lives, Ctrl-C or a kill removes the files before it ends the process. It must be made
/// before any other thread starts, and destroyed by the thread that made it.
class InterruptGuard {
 public:
  explicit InterruptGuard(std::vector<std::filesystem::path> files);
  InterruptGuard(const InterruptGuard&) = delete;
  InterruptGuard& operator=(const InterruptGuard&) = delete;
  ~InterruptGuard();

 private:
  void watch();

  std::vector<std::filesystem::path> files_;
  sigset_t watched_{};
  sigset_t mask_before_{};
  std::thread watcher_;
};

}  // namespace flitsim
