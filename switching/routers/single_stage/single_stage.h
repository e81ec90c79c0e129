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
    // A packet that has each link to itself still starts and stops a few times.
    constexpr std::int64_t kTrainWork = 64;
    if (network.allocator != nullptr || network.multicast) return std::nullopt;
    if (network.mode->hold() == SwitchingMode::Hold::link) return kWholePacketWork;
    return network.vcs == 1 ? std::optional(kTrainWork) : std::nullopt;
  }
  std::unique_ptr<Network> make(const NetworkSetup& network, Workload& workload,
                                Observer& observer) const override;
  std::uint64_t memory(const NetworkSetup& network) const override;
};

}  // namespace flitsim
