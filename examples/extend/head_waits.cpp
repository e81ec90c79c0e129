#include <algorithm>

#include "sim/probes/probe.h"

namespace flitsim {
namespace {

/// How long the heads of measured messages waited at each router.
class HeadWaits final : public Probe {
 public:
  static constexpr std::string_view kColumns = "router,wait";

  explicit HeadWaits(const ProbeSetup& setup)
      : window_(setup.window), clock_(setup.clock), waits_(setup.network.graph->vertices()) {}

  Events events() const override { return {.forwarded = true}; }

  // A router's events all come on one thread, so its total needs no lock.
  void forwarded(std::uint32_t /*thread*/, const PacketHop& hop) override {
    if (window_.holds(hop.message.created)) waits_[hop.at.index] += hop.start - hop.ready;
  }

  Field fields() const override {
    const auto worst = std::ranges::max_element(waits_);
    return Field::object(
        {{"worst_router", worst - waits_.begin()}, {"worst_wait", Field::time(*worst, clock_)}});
  }

  void write_rows(const RowWriter& write) const override {
    for (std::size_t router = 0; router < waits_.size(); ++router) {
      write({router, Field::time(waits_[router], clock_)});
    }
  }

 private:
  const Window& window_;
  Clock clock_;
  std::vector<Tick> waits_;
};

}  // namespace

void register_head_waits(Registry& registry) {
  registry.add<ProbeType>({"head_waits", "how long heads waited at each router"},
                          [](Options&, const Setting&) { return probe_type<HeadWaits>(); });
}

}  // namespace flitsim
