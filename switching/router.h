#pragma once

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string_view>

#include "core/clock.h"
#include "core/setting.h"
#include "switching/network.h"

namespace flitsim {

/// A kind of router, as `router.type` names it. It holds the router's options, tells the rest of
/// the program what they mean for latency and buffers, and makes networks of such routers.
/// docs/writing-a-router.md builds one step by step.
class RouterType {
 public:
  static constexpr std::string_view kKind = "router";
  using Context = Setting;

  virtual ~RouterType() = default;

  /// Before the tick is chosen: notes any time that follows from the links' time per word.
  virtual void note_times(Duration /*tw*/, TimeBase& /*times*/) {}
  /// Once the tick is chosen: turns its times into ticks, and throws an InputError at `place` if
  /// the network does not suit it. `network.buffer` is not yet set. Nothing changes it afterwards.
  virtual void complete(const NetworkSetup& network, const Clock& clock, const Place& place,
                        Findings& findings);

  /// What an intermediate router adds to a message's latency on an empty network.
  virtual Tick latency(const NetworkSetup& network) const { return network.timing.switch_latency; }
  /// The part of a credit loop that is not spent on the link. The default buffer covers it.
  virtual Tick credit_loop(const NetworkSetup& network) const { return latency(network); }
  /// Whether it uses `NetworkSetup::allocator`. If not, a config that names one is refused.
  virtual bool takes_allocator() const { return false; }
  /// Whether it never holds a flit back for want of room. It then cannot deadlock, needs no VCs,
  /// and does not keep to the routing's paths.
  virtual bool is_bufferless() const { return false; }
  /// Whether each entry of a list of workloads has a source queue even without classes.
  virtual bool separates_queues() const { return false; }
  /// The most that it costs to simulate one packet through one router, in flit visits, however long
  /// the packet is. It sets how much a run may simulate by default. Empty if every flit costs.
  virtual std::optional<std::int64_t> packet_work(const NetworkSetup& /*network*/) const {
    return std::nullopt;
  }

  /// The flits, over all VCs, that the routers at a link's receiving and sending ends can store
  /// for it. Energy and area take each flit on the link to pass through each that is not 0.
  struct LinkBuffers {
    std::int64_t input = 0;
    std::int64_t output = 0;
  };
  virtual LinkBuffers buffers(const NetworkSetup& network, Channel channel) const {
    return {.input = is_bufferless() ? 0 : network.vcs * network.buffer_of(channel)};
  }

  virtual std::unique_ptr<Network> make(const NetworkSetup& network, Workload& workload,
                                        Observer& observer) const = 0;
  /// The bytes that `make` takes before any message moves.
  virtual std::uint64_t memory(const NetworkSetup& network) const;

 protected:
  /// The `packet_work` of a router that moves a packet in one step.
  static constexpr std::int64_t kWholePacketWork = 10;

  /// Tells the user if the network has priorities and one of the allocators ignores them.
  static void note_ignored_priorities(const NetworkSetup& network,
                                      std::initializer_list<const Allocator*> allocators,
                                      Findings& findings);
};

}  // namespace flitsim
