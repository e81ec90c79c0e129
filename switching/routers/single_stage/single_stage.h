#pragma once

#include "switching/router.h"

namespace flitsim {

/// The default router, which docs/timing.md defines. It has no options of its own.
class SingleStageType final : public RouterType {
 public:
  void complete(const NetworkSetup& network, const Clock& clock, const Place& place,
                Findings& findings) override;
  bool takes_allocator() const override { return true; }
  std::optional<std::int64_t> packet_work(const NetworkSetup& network) const override {
    if (!network.mode->holds_link() || network.allocator != nullptr || network.multicast) return {};
    return kWholePacketWork;
  }
  std::unique_ptr<Network> make(const NetworkSetup& network, Workload& workload,
                                Observer& observer) const override;
  std::uint64_t memory(const NetworkSetup& network) const override;
};

}  // namespace flitsim
