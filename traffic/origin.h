#pragma once

#include <array>
#include <cstdint>

#include "core/random.h"
#include "core/topology/link_timing.h"
#include "traffic/injection/injection.h"
#include "traffic/traffic.h"

namespace flitsim {

/// Gives the messages of one entry of the traffic their ids, times and random streams. A message's
/// `number` is unique within the entry and decides all that is drawn for it, so nothing depends on
/// the order in which messages are made.
class Origin {
 public:
  explicit Origin(const WorkloadSetup& setup, std::uint64_t seed = 0)
      : ts_(setup.timing.ts),
        seed_(seed + scramble((std::uint64_t{setup.replication} << 32U) + setup.part)),
        usual_{{{seed_, Purpose::gap}, {seed_, Purpose::destination}, {seed_, Purpose::size}}},
        part_(setup.part),
        parts_(setup.parts) {}

  Tick ts() const { return ts_; }
  /// When a source's next message is ready, one gap on. `kNever` if that is past `kLastTick`.
  Tick ready_after(double gap, ArrivalClock& clock, Tick tw) const {
    const Tick created = clock.advance(gap, tw, kLastTick - ts_);
    return created == kNever ? kNever : created + ts_;
  }
  Random random(std::uint64_t number, Purpose purpose) const {
    const auto position = static_cast<std::size_t>(purpose);
    return {position < usual_.size() ? usual_[position] : Random::Family(seed_, purpose), number};
  }

  Message message(std::uint64_t number, Node source, Node destination, Words size,
                  Tick ready) const {
    return {.id = (number * parts_) + part_,
            .source = source,
            .destination = destination,
            .size = size,
            .created = ready - ts_,
            .ready = ready,
            .part = part_};
  }
  std::uint64_t number(const Message& message) const { return message.id / parts_; }

 private:
  Tick ts_;
  std::uint64_t seed_;
  static_assert(Purpose::gap == Purpose{0} && Purpose::destination == Purpose{1} &&
                Purpose::size == Purpose{2});
  /// By purpose, for those that every message needs.
  std::array<Random::Family, 3> usual_;
  std::uint32_t part_;
  std::uint32_t parts_;
};

}  // namespace flitsim
