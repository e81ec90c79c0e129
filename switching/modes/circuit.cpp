#include <memory>

#include "core/read.h"
#include "core/registry.h"
#include "switching/mode.h"

namespace flitsim {
namespace {

constexpr Option kAcknowledge{"acknowledge", Option::Type::flag, "false",
                              "Send a probe first, and the data once its reply is back."};

}  // namespace

void register_circuit(Registry& registry) {
  registry.add<SwitchingMode>(
      {.name = "circuit",
       .help =
           "A message reserves a virtual channel on every link of its path until it is delivered.",
       .options = {kAcknowledge}},
      [](Options& options, const Setting&) {
        return std::make_unique<SwitchingMode>(
            SwitchingMode{.holds_path = true, .acknowledges = read_flag(options[kAcknowledge])});
      });
}

}  // namespace flitsim
