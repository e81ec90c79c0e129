#include <memory>

#include "core/registry.h"
#include "switching/mode.h"

namespace flitsim {

void register_wormhole(Registry& registry) {
  registry.add<SwitchingMode>(
      {.name = "wormhole",
       .help = "Flits follow their head at once; a blocked packet stays spread over its path."},
      [](Options&, const Setting&) { return std::make_unique<SwitchingMode>(); });
}

}  // namespace flitsim
