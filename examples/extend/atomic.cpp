// A flow control under which a buffer holds one packet at a time.

#include "core/registry.h"
#include "switching/flow_control.h"

namespace flitsim {
namespace {

class Atomic final : public FlowControl {
 public:
  std::int64_t room(const Hop& hop) const override { return hop.buffer; }
};

}  // namespace

void register_atomic(Registry& registry) {
  registry.add<FlowControl>({"atomic", "a head enters only an empty VC"},
                            [](Options&, const Setting&) -> std::unique_ptr<FlowControl> {
                              return std::make_unique<Atomic>();
                            });
}

}  // namespace flitsim
