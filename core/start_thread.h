#pragma once

#include <system_error>
#include <thread>
#include <utility>

namespace flitsim {

/// As `std::thread`, whose own error does not say what it was that failed.
template <class Work>
std::thread start_thread(Work work) {
  try {
    return std::thread(std::move(work));
  } catch (const std::system_error& error) {
    throw std::system_error(error.code(), "cannot start a thread (see `ulimit -a`)");
  }
}

}  // namespace flitsim
