#include "switching/engine/engine.h"
#include "switching/engine/instances.h"
#include "switching/pipeline/schedule.h"
#include "switching/pipeline/switch_allocation.h"
#include "switching/pipeline/traversal.h"
#include "switching/pipeline/vc_allocation.h"

namespace flitsim::engine {

std::unique_ptr<Network> make_pipelined(const NetworkSetup& setup, Layout layout,
                                        Workload& workload, Observer& observer) {
  return std::make_unique<Engine<Pipelined>>(setup, std::move(layout), workload, observer);
}

}  // namespace flitsim::engine
