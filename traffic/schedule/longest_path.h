#pragma once

#include <functional>
#include <optional>

#include "traffic/ideal_network.h"
#include "traffic/schedule/job.h"

namespace flitsim {

/// When the job ends on an `IdealNetwork` whose messages take `transit`. It is found step by step,
/// with no events and no mailboxes, which is many times quicker than a run.
///
/// That is possible where no time depends on the order of events, as with most collectives and
/// programs. A step then has no dependencies and uses one processor. Its receives are alike, take
/// all its messages, and come last if they need the processor. For any other job this gives
/// nothing, and neither does it for one that gets stuck.
std::optional<Tick> longest_path(
    const Job& job, const WorkloadSetup& setup, bool one_port,
    const std::function<IdealNetwork::Transit(const Message&)>& transit);

}  // namespace flitsim
