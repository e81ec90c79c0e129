#include <memory>

#include "core/registry.h"
#include "switching/mode.h"

namespace flitsim {
namespace {

class CutThrough final : public SwitchingMode {
 public:
  std::int64_t room(std::int64_t flits) const override { return flits; }
  Hold hold() const override { return Hold::link; }
};

}  // namespace

void register_cut_through(Registry& registry) {
  registry.add<SwitchingMode>(
      {.name = "cut_through",
       .help = "A packet moves on as soon as its head is in; a blocked one is buffered whole.",
       .aliases = {"virtual_cut_through"}},
      [](Options&, const Setting&) -> std::unique_ptr<SwitchingMode> {
        return std::make_unique<CutThrough>();
      });
}

}  // namespace flitsim
