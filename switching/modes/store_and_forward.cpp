#include <memory>

#include "core/registry.h"
#include "switching/mode.h"

namespace flitsim {

void register_store_and_forward(Registry& registry) {
  registry.add<SwitchingMode>(
      {.name = "store_and_forward",
       .help = "Each router receives a whole packet before it sends any of it on."},
      [](Options&, const Setting&) {
        return std::make_unique<SwitchingMode>(
            SwitchingMode{.whole_packets = true, .stores = true});
      });
}

}  // namespace flitsim
