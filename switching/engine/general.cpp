#include "switching/engine/engine.h"
#include "switching/engine/instances.h"

namespace flitsim::engine {

std::unique_ptr<Network> make_general(const NetworkSetup& setup, Layout layout, Workload& workload,
                                      Observer& observer) {
  return std::make_unique<Engine<General>>(setup, std::move(layout), workload, observer);
}

}  // namespace flitsim::engine
