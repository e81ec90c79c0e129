#include "switching/network.h"

#include <fmt/core.h>

#include "core/error.h"
#include "switching/engine/fabric.h"
#include "switching/engine/instances.h"

namespace flitsim {

std::unique_ptr<Network> make_network(const NetworkSetup& setup, Workload& workload,
                                      Observer& observer) {
  constexpr std::uint64_t kMostVcSlots = std::uint64_t{1} << 31U;
  engine::Layout layout(setup);
  if (layout.vc_slots() > kMostVcSlots) {
    throw InputError(fmt::format("the network has {} virtual channels, but the limit is {}",
                                 layout.vc_slots(), kMostVcSlots));
  }
  if (setup.multicast && setup.mode.holds_path) {
    throw InputError(
        "a circuit has one destination, so it cannot carry a multicast; use another switching mode "
        "or a software broadcast");
  }
  if (setup.pipeline) return engine::make_pipelined(setup, std::move(layout), workload, observer);
  const auto make = layout.plain ? engine::make_plain : engine::make_general;
  return make(setup, std::move(layout), workload, observer);
}

std::uint64_t estimate_memory(const NetworkSetup& setup) {
  const engine::Layout layout(setup);
  if (setup.pipeline) {
    return engine::Fabric<engine::Pipelined>::bytes_needed(setup, layout) +
           engine::PipelineState::bytes_needed(setup, layout);
  }
  return layout.plain ? engine::Fabric<engine::Plain>::bytes_needed(setup, layout)
                      : engine::Fabric<engine::General>::bytes_needed(setup, layout);
}

}  // namespace flitsim
