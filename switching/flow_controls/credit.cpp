#include <memory>

#include "core/registry.h"
#include "switching/flow_control.h"

namespace flitsim {
namespace {

class Credit final : public FlowControl {
 public:
  std::int64_t room(const Hop& hop) const override { return hop.room; }
  bool adds_room() const override { return false; }
};

}  // namespace

void register_credit(Registry& registry) {
  registry.add<FlowControl>({"credit", "a head enters a VC that has the room its mode needs"},
                            [](Options&, const Setting&) -> std::unique_ptr<FlowControl> {
                              return std::make_unique<Credit>();
                            });
}

}  // namespace flitsim
