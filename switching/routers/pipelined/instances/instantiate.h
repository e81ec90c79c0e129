#pragma once

#include <memory>
#include <utility>

#include "switching/routers/pipelined/injection.h"
#include "switching/routers/pipelined/instances/instances.h"
#include "switching/routers/pipelined/lookahead.h"
#include "switching/routers/pipelined/regular_flits.h"
#include "switching/routers/pipelined/schedule.h"
#include "switching/routers/pipelined/sinks.h"
#include "switching/routers/pipelined/stage_times.h"
#include "switching/routers/pipelined/switch_allocation.h"
#include "switching/routers/pipelined/switch_requests.h"
#include "switching/routers/pipelined/traversal.h"
#include "switching/routers/pipelined/vc_allocation.h"

namespace flitsim::engine::pipelined {

template <class Kind>
std::unique_ptr<Network> instantiate(const NetworkSetup& setup, Layout layout,
                                     const Pipeline& stages, Workload& workload,
                                     Observer& observer) {
  SharedState<Kind> shared(setup, layout, stages);
  return std::make_unique<Engine<Pipelined<Kind>>>(setup, std::move(layout), std::move(shared),
                                                   workload, observer);
}

}  // namespace flitsim::engine::pipelined
