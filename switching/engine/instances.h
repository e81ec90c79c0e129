#pragma once

#include <memory>

#include "switching/engine/layout.h"
#include "switching/network.h"

// Each instance of the router is compiled in a file of its own, so that they build side by side.

namespace flitsim::engine {

std::unique_ptr<Network> make_plain(const NetworkSetup& setup, Layout layout, Workload& workload,
                                    Observer& observer);
std::unique_ptr<Network> make_general(const NetworkSetup& setup, Layout layout, Workload& workload,
                                      Observer& observer);
std::unique_ptr<Network> make_pipelined(const NetworkSetup& setup, Layout layout,
                                        Workload& workload, Observer& observer);

}  // namespace flitsim::engine
