#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "sim/config/scenario.h"

namespace flitsim {

/// A JSON list with an object for each schedule in the traffic: those of `messages` that each step
/// sent, when the last of them arrived, and for a collective how the step changes the blocks that
/// each node holds. It lists about `most_entries` messages and blocks, and leaves out first the
/// blocks and then the steps of a schedule that has more.
std::string steps_json(const Scenario& scenario, std::span<const MessageRecord> messages,
                       std::int64_t most_entries);

}  // namespace flitsim
