#pragma once

#include <span>
#include <string>

#include "sim/config/scenario.h"
#include "sim/experiment/result.h"

namespace flitsim {

/// The most messages that a summary lists one by one.
inline constexpr std::size_t kMostListedMessages = 16;

/// What `run` prints for people. `listed` is all the measured messages, or none.
std::string format_summary(const RunResult& result, const Scenario& scenario,
                           std::span<const MessageRecord> listed);

/// "8x8 mesh, xy routing, wormhole switching, uniform traffic".
std::string format_title(const Scenario& scenario);

}  // namespace flitsim
