#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "core/clock.h"
#include "core/registry.h"
#include "core/topology/topology.h"
#include "core/units.h"
#include "core/workload.h"
#include "sim/config/config.h"

namespace flitsim {

/// A network inside another simulator, which sends the messages and moves the clock. Times are in
/// ticks, which `clock()` converts. Misuse throws an InputError and changes nothing.
class EmbeddedNetwork {
 public:
  /// Called when a message's last word has arrived, in order of time and then of id. It may `send`,
  /// and a reply then loses no time. If it throws, the network can only be destroyed.
  using Receiver = std::function<void(const Message& message, Tick now)>;

  /// The config's `traffic` is ignored, and its routing must serve every pair of nodes. Buffers are
  /// sized for `largest_message`.
  EmbeddedNetwork(Config config, Registry registry, Words largest_message, Receiver receiver);
  ~EmbeddedNetwork();

  /// Creates a message at `now()`, which may leave after `ts`. A node's messages leave in order.
  /// Returns its id, which counts from 0. The receiver gets `tag` back.
  std::uint64_t send(Node source, Node destination, Words size, std::uint64_t tag = 0);
  /// Simulates everything that happens before `time`. Results do not depend on the steps taken.
  void advance_until(Tick time);

  Tick now() const;
  /// Nothing is delivered before this time, unless more is sent. `kNever` if nothing can move.
  Tick next_event() const;
  /// Sent and not yet delivered.
  std::uint64_t in_flight() const;
  /// Whether some messages will never arrive. Linear in the size of the network.
  bool deadlocked();

  const Clock& clock() const;
  const Topology& topology() const;
  /// What `flitsim run` would say of the config, such as that its routing can deadlock.
  const std::vector<std::string>& warnings() const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace flitsim
