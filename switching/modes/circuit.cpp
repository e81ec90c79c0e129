#include <memory>

#include "core/read.h"
#include "core/registry.h"
#include "switching/mode.h"

namespace flitsim {
namespace {

constexpr Option kAcknowledge{"acknowledge", Option::Type::flag, "false",
                              "Send a probe first, and the data once its reply is back."};

class Circuit final : public SwitchingMode {
 public:
  explicit Circuit(bool acknowledged) : acknowledged_(acknowledged) {}

  Hold hold() const override { return Hold::path; }
  bool acknowledges() const override { return acknowledged_; }

 private:
  bool acknowledged_;
};

}  // namespace

void register_circuit(Registry& registry) {
  registry.add<SwitchingMode>(
      {.name = "circuit",
       .help =
           "A message reserves a virtual channel on every link of its path until it is delivered.",
       .options = {kAcknowledge}},
      [](Options& options, const Setting&) -> std::unique_ptr<SwitchingMode> {
        return std::make_unique<Circuit>(read_flag(options[kAcknowledge]));
      });
}

}  // namespace flitsim
