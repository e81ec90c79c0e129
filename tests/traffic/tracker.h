#pragma once

#include <functional>
#include <map>
#include <vector>

#include "traffic/schedule/schedule.h"

namespace flitsim {

/// The ranks whose data is in a block, in order, each as often as it was added.
using Contributions = std::vector<Rank>;
using Memory = std::map<Block, Contributions>;

/// Moves the data as the schedule says, one step at a time, and fails the test unless every message
/// is awaited by its receiver, carries blocks that its sender holds, and has their size; unless
/// every computation has the blocks that it needs; and unless idle steps are idle.
std::vector<Memory> track(const Schedule& schedule, const std::function<Words(Block)>& size_of,
                          std::vector<Memory> memories);

}  // namespace flitsim
