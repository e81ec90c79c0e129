#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <memory>
#include <vector>

#include "core/event_queue.h"
#include "core/units.h"
#include "routing/routing.h"
#include "switching/kernel/features.h"

namespace flitsim::engine::single_stage {

/// One flit of a pattern: when it goes, counted from the tick of the first, and for how long it
/// holds the link.
struct Beat {
  Instant offset;
  Tick hold;
};

/// Flits or credits whose times are announced in advance: one in each interval, or the same pattern
/// of several, or a convoy's packets with gaps between them.
struct FlitStream {
  static constexpr std::int64_t kEndless = std::numeric_limits<std::int64_t>::max();

  Instant first;
  Tick interval;
  /// How long each flit holds the link, if there is no pattern.
  Tick hold;
  /// The beats that have been entered in the counts, and the most that there will be.
  std::int64_t counted = 0;
  std::int64_t limit = kEndless;
  /// Not 0 if the stream was announced with its tail: how long its last flit holds the link.
  Tick tail_hold;
  /// Of a convoy: the flits of each packet, and 1 if the first head is not among the beats.
  std::int32_t flits = 0;
  std::int32_t skipped = 0;
  /// From one of its heads to the next. It may be 0 if all beats are one interval apart.
  Tick period;
  /// The beats of one interval, if it has several.
  std::shared_ptr<const std::vector<Beat>> pattern;

  bool has_tail() const { return tail_hold > Tick{0}; }
  std::int64_t left() const { return limit - counted; }
  bool has_gaps() const { return period > Tick{0}; }
  /// The time after which the beats repeat, and how many there are in it.
  Tick cycle() const { return has_gaps() ? period : interval; }
  std::int64_t beats_per_cycle() const {
    if (pattern) return std::ssize(*pattern);
    return has_gaps() ? flits : 1;
  }
  /// How many more beats can be timed without overflow.
  std::int64_t reach() const { return kLastTick / interval; }
  /// How many of so many beats an alarm may be set beyond. An alarm cannot be withdrawn, so this is
  /// in proportion to the stream's age, and those of streams that were cut cannot pile up.
  std::int64_t look_ahead(std::int64_t beats) const {
    constexpr std::int64_t kYoung = 256;
    constexpr std::int64_t kGrowth = 64;
    return std::min({beats, reach(), kYoung + kGrowth * counted});
  }

  Instant beat(std::int64_t number) const {
    if (has_gaps()) [[unlikely]] {
      const std::int64_t flit = number + skipped;
      return {first.tick + period * (flit / flits) + interval * (flit % flits - skipped)};
    }
    if (!pattern) return {first.tick + interval * number, first.round};
    const Instant offset = in_pattern(number).offset;
    return {first.tick + interval * (number / std::ssize(*pattern)) + offset.tick, offset.round};
  }
  Tick hold_of(std::int64_t number) const {
    if (has_gaps()) return run_from(number) == 1 ? tail_hold : hold;
    if (number == limit - 1 && has_tail()) return tail_hold;
    return pattern ? in_pattern(number).hold : hold;
  }
  /// Without a pattern: how many beats from this one on are one interval apart, and how long the
  /// flits of a packet take to come round.
  std::int64_t run_from(std::int64_t number) const {
    return has_gaps() ? flits - (number + skipped) % flits : kEndless;
  }
  Tick time_of(std::int64_t packet) const { return has_gaps() ? period : interval * packet; }
  Instant next() const { return beat(counted); }
  /// When the last flit counted ends. The one before the first beat travelled as an event.
  Tick last_end() const { return beat(counted - 1).tick + hold_of(counted - 1); }

  /// Counts the beats before `moment`, and returns how many are new.
  std::int64_t count_before(Instant moment) {
    if (moment <= next()) return 0;
    const Tick span = moment.tick - first.tick;
    const Tick past = span - Tick{moment.round > first.round ? 0 : 1};
    if (has_gaps()) [[unlikely]] {
      const Tick since_head = past + interval * skipped;
      const std::int64_t begun = Tick{since_head.count % period.count} / interval + 1;
      return count_to(since_head / period * flits + std::min<std::int64_t>(begun, flits) - skipped);
    }
    if (!pattern) return count_to(past / interval + 1);
    const std::int64_t whole = span / interval;
    const Instant offset{span - interval * whole, moment.round};
    const auto later = std::ranges::lower_bound(*pattern, offset, {}, &Beat::offset);
    return count_to(whole * std::ssize(*pattern) + (later - pattern->begin()));
  }
  std::int64_t count_through(Instant moment) { return count_before(moment.after(Tick{0})); }
  std::int64_t count_to(std::int64_t total) {
    const std::int64_t fresh = std::min(total, limit) - counted;
    counted += fresh;
    return fresh;
  }
  /// Withdraws the beats from `total` on.
  void cut_to(std::int64_t total) {
    limit = total;
    if (has_tail() && !has_gaps()) tail_hold = hold;
  }

  /// Of a convoy: the heads among its first beats.
  std::int64_t heads_among(std::int64_t beats) const {
    return (beats + (skipped == 0 ? flits - 1 : 0)) / flits;
  }

  /// Makes these the same beats as seen across a delay.
  void delay_by(Tick delay) {
    first = first.after(delay);
    if (!pattern) return;
    std::vector<Beat> beats = *pattern;
    for (Beat& each : beats) each.offset.round = each.offset.after(delay).round;
    pattern = std::make_shared<const std::vector<Beat>>(std::move(beats));
  }

 private:
  const Beat& in_pattern(std::int64_t number) const {
    return (*pattern)[static_cast<std::size_t>(number) % pattern->size()];
  }
};

/// What a sender consumes, flits or credits: those at hand, and those that a stream will bring.
struct Supply {
  std::int64_t at_hand = 0;
  /// Null if no more are announced.
  const FlitStream* coming = nullptr;

  bool has_pattern() const { return coming != nullptr && coming->pattern; }

  /// When there will be one, as far as is known.
  Instant available(Instant now) const {
    if (at_hand > 0) return now;
    return coming != nullptr ? coming->next() : Instant{kNever};
  }

  /// When there will be `count`, which is more than there are, or `kNever` if that is not known.
  Tick when_there_are(std::int64_t count) const {
    if (coming == nullptr || coming->left() < count - at_hand) return kNever;
    return coming->beat(coming->counted + std::min(count - at_hand, coming->reach()) - 1).tick;
  }

  /// Whether each of the train's beats after its next one gets its item exactly then.
  bool paces(const FlitStream& train) const {
    return at_hand == 1 && coming != nullptr && !coming->has_gaps() &&
           coming->interval == train.interval && coming->next() == train.beat(train.counted + 1);
  }

  /// How many beats of a train without a pattern, from its next one, are sure of an item, up to
  /// `most`. An item that is still to come counts only from `lag` after it arrives.
  std::int64_t covers(const FlitStream& train, Tick lag, std::int64_t most) const {
    const std::int64_t from = std::max<std::int64_t>(at_hand, 0);
    if (coming == nullptr || from >= most || coming->pattern) return std::min(from, most);
    most = at_hand + std::min(most - at_hand, coming->left());
    const std::int64_t packet = std::max(train.flits, coming->flits);
    std::int64_t sure = from;
    while (sure < most) {
      // What holds for one packet's worth of beats holds for all, unless the supply is slower.
      if (packet > 0 && sure - from >= packet) {
        return coming->time_of(packet) <= train.time_of(packet) ? most : sure;
      }
      const std::int64_t beat = train.counted + sure;
      const std::int64_t item = coming->counted + sure - at_hand;
      const Instant needed = train.beat(beat);
      const Instant arrives = coming->beat(item);
      const Tick slack =
          needed.tick - arrives.tick - lag - Tick{arrives.round > needed.round ? 1 : 0};
      if (slack < Tick{0}) break;
      std::int64_t run = std::min({most - sure, train.run_from(beat), coming->run_from(item)});
      if (coming->interval > train.interval) {
        run = std::min(run, 1 + slack / (coming->interval - train.interval));
      }
      sure += run;
    }
    return sure;
  }
};

/// The VCs of one link that a convoy's packets take in round-robin order. Any other stream has only
/// the first.
struct Turns {
  VcId first = kNone;
  int count = 0;
  VcMask vcs = 0;
};

/// News of a stream, which travels like the flits or the credits that it stands for.
struct StreamSignal {
  /// A stream that starts. Otherwise only its `limit` counts, to which the present one is cut.
  FlitStream stream;
  Turns turns;
  bool credits = false;
  bool starts = false;
};

}  // namespace flitsim::engine::single_stage
