#include <memory>

#include "core/registry.h"
#include "switching/mode.h"

namespace flitsim {

void register_cut_through(Registry& registry) {
  registry.add<SwitchingMode>(
      {.name = "cut_through",
       .help = "A packet moves on as soon as its head is in; a blocked one is buffered whole.",
       .aliases = {"virtual_cut_through"}},
      [](Options&, const Setting&) {
        return std::make_unique<SwitchingMode>(SwitchingMode{.whole_packets = true});
      });
}

}  // namespace flitsim
