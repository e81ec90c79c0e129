#pragma once

#include <memory>

#include "switching/kernel/layout.h"
#include "switching/network.h"

// The router is compiled once for each kind of network and shortcut that occur together, each in a
// file of its own so that they build side by side.

namespace flitsim::engine::single_stage {

using Make = std::unique_ptr<Network>(const NetworkSetup& setup, Layout layout, Workload& workload,
                                      Observer& observer);

Make make_plain;
Make make_plain_with_bursts;
Make make_uniform_with_trains;
Make make_varied_with_bursts;
Make make_varied_with_trains;
Make make_general;
Make make_general_with_trains;

}  // namespace flitsim::engine::single_stage
