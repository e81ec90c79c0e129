#pragma once

#include <memory>

#include "switching/kernel/layout.h"
#include "switching/network.h"
#include "switching/routers/pipelined/pipeline.h"

// The router is compiled once for each kind of network, each in a file of its own so that they
// build side by side.

namespace flitsim::engine::pipelined {

using Make = std::unique_ptr<Network>(const NetworkSetup& setup, Layout layout,
                                      const Pipeline& stages, Workload& workload,
                                      Observer& observer);

Make make_plain;
Make make_varied;
Make make_general;

}  // namespace flitsim::engine::pipelined
