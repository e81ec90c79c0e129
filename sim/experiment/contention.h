#pragma once

#include <cstdint>
#include <vector>

#include "switching/network.h"

namespace flitsim {

/// A link, or a node's port, that a schedule's messages had to share.
struct Contended {
  enum class Kind : std::uint8_t { link, injection, ejection };

  Kind kind = Kind::link;
  /// For a port, both are its node.
  Vertex from;
  Vertex to;
  /// How often two messages met there and one of them, a schedule's, was late.
  std::int64_t meetings = 0;
  /// The total time for which both wanted it, each meeting counted up to that lateness.
  Tick overlap;
};

/// Finds where messages met, from their real paths and times. It knows when a message could first
/// have reached each link and when it must have left it, and compares that with the link's last
/// user.
class ContentionFinder {
 public:
  /// The network outlives it.
  explicit ContentionFinder(const NetworkSetup& network);

  /// Every delivery, in order and with its path. `delay` is how late it was, and 0 for a message
  /// that is no part of a schedule.
  void add(const Delivery& delivery, Tick delay);
  /// A few, the worst first.
  std::vector<Contended> worst() const;

 private:
  struct Use {
    Tick from;
    Tick until;
    Tick delay;
    Node source;
    std::uint32_t part = 0;
  };
  struct Resource {
    Use last;
    Tick overlap;
    std::int64_t meetings = 0;
  };

  /// How much later than this link a lone message starts on the next.
  Tick lag(Channel channel, Words size) const;
  std::size_t position(Channel channel) const;
  Contended describe(std::size_t position) const;
  static void meet(Resource& resource, const Use& use, bool in_turn);

  const NetworkSetup& network_;
  /// The channels, then each node's injection and ejection port.
  std::vector<Resource> resources_;
  /// By medium: the one channel that stands for all on it.
  std::vector<Channel> media_;
};

}  // namespace flitsim
