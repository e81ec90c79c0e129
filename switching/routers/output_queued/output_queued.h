#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "switching/router.h"

namespace flitsim {

/// The memory at the outputs of an output-queued router.
struct OutputBuffers {
  /// By default each output holds this many of the longest packets.
  static constexpr std::int64_t kDefaultPackets = 64;

  std::int64_t flits_each(const NetworkSetup& network) const {
    return flits.value_or(kDefaultPackets * network.longest_packet());
  }

  /// Of each output, over all its VCs.
  std::optional<std::int64_t> flits;
  /// Whether the outputs of a router pool theirs.
  bool shared = false;
};

/// A router in which a packet joins the queue of its output as it arrives. docs/router.md gives the
/// rules.
class OutputQueuedType final : public RouterType {
 public:
  explicit OutputQueuedType(OutputBuffers memory = {}) : buffers_(memory) {}

  const OutputBuffers& output_buffers() const { return buffers_; }

  void complete(const NetworkSetup& network, const Clock& clock, const Place& place,
                Findings& findings) override;
  /// A flit is stored once in each router, so both kinds of buffer count as one memory.
  LinkBuffers buffers(const NetworkSetup& network, Channel channel) const override {
    return {.input = RouterType::buffers(network, channel).input + buffers_.flits_each(network)};
  }
  std::optional<std::int64_t> packet_work(const NetworkSetup& network) const override {
    if (!network.mode->holds_link()) return std::nullopt;
    return kWholePacketWork;
  }
  std::unique_ptr<Network> make(const NetworkSetup& network, Workload& workload,
                                Observer& observer) const override;
  std::uint64_t memory(const NetworkSetup& network) const override;

 private:
  OutputBuffers buffers_;
};

}  // namespace flitsim
