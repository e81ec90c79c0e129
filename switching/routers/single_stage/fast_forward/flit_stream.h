#pragma once

#include <algorithm>
#include <cstdint>

#include "core/event_queue.h"
#include "core/units.h"

namespace flitsim::engine::single_stage {

/// Flits or credits that come at equal intervals until further notice. All the arithmetic of trains
/// is here.
struct FlitStream {
  Instant first;
  Tick interval;
  /// How long each flit holds the link.
  Tick hold;
  /// The beats that have been entered in the buffer's or the credits' count.
  std::int64_t counted = 0;

  Instant beat(std::int64_t number) const { return {first.tick + interval * number, first.round}; }
  Instant next() const { return beat(counted); }
  /// When the last flit counted ends. The one before the first beat travelled as an event.
  Tick last_end() const { return beat(counted - 1).tick + hold; }

  /// Counts the beats before `moment`, and returns how many are new.
  std::int64_t count_before(Instant moment) {
    if (moment <= next()) return 0;
    const Tick span = moment.tick - first.tick - Tick{moment.round > first.round ? 0 : 1};
    return count_to(span / interval + 1);
  }
  std::int64_t count_through(Instant moment) { return count_before(moment.after(Tick{0})); }
  std::int64_t count_to(std::int64_t total) {
    const std::int64_t fresh = total - counted;
    counted = total;
    return fresh;
  }

  /// The same beats as seen across a delay.
  FlitStream delayed(Tick delay) const { return {first.after(delay), interval, hold, counted}; }
};

/// What a train consumes, flits or credits: those at hand, and those that a stream will bring.
struct Supply {
  std::int64_t at_hand = 0;
  /// Null if no more are announced.
  const FlitStream* coming = nullptr;

  /// When there will be one, as far as is known.
  Instant available(Instant now) const {
    if (at_hand > 0) return now;
    return coming != nullptr ? coming->next() : Instant{kNever};
  }

  /// When there will be `count`, which is more than there are. More must be coming.
  Tick when_there_are(std::int64_t count) const {
    const std::int64_t lacking = std::min(count - at_hand, kLastTick / coming->interval);
    return coming->beat(coming->counted + lacking - 1).tick;
  }

  /// Whether each of the train's beats after its next one gets its item exactly then.
  bool paces(const FlitStream& train) const {
    return at_hand == 1 && coming != nullptr && coming->interval == train.interval &&
           coming->next() == train.beat(train.counted + 1);
  }

  /// How many of the train's beats, from its next one, are sure of an item, up to `most`. An item
  /// that is still to come counts only from `lag` after it arrives.
  std::int64_t covers(const FlitStream& train, Tick lag, std::int64_t most) const {
    if (coming == nullptr || at_hand >= most) return std::min(at_hand, most);
    const Instant needed = train.beat(train.counted + at_hand);
    const Instant arrives = coming->next();
    const Tick slack =
        needed.tick - arrives.tick - lag - Tick{arrives.round > needed.round ? 1 : 0};
    if (slack < Tick{0}) return at_hand;
    if (coming->interval <= train.interval) return most;
    return std::min(most, at_hand + 1 + slack / (coming->interval - train.interval));
  }
};

/// The start or the end of a train, travelling like the flits or the credits that it stands for.
struct TrainSignal {
  /// At the end, `counted` is the number of beats that there were.
  FlitStream stream;
  std::uint32_t vc = 0;
  bool credits = false;
  bool starts = false;
};

}  // namespace flitsim::engine::single_stage
