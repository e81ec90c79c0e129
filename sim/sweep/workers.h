#pragma once

#include <cstddef>
#include <functional>
#include <string_view>

#include "sim/output/log.h"

namespace flitsim {

/// The cores that this process may use: those of its affinity mask, but no more than the quota of
/// its container or batch job, rounded up.
int usable_cores();

/// Calls `work` for each index below `count`, in order, on up to `jobs` threads, and shows progress
/// under the name `activity`. After an exception no more work starts, and the one with the lowest
/// index is rethrown, so what a user sees does not depend on `jobs`.
void for_each_index(std::size_t count, int jobs, std::string_view activity, Log& log,
                    const std::function<void(std::size_t)>& work);

}  // namespace flitsim
