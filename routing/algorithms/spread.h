#pragma once

#include <array>
#include <cstdint>

#include "core/config/options.h"
#include "core/read.h"
#include "routing/routing.h"

namespace flitsim {

inline constexpr Option kSpread{
    "spread", Option::Type::text, "random",
    "how one of several equal links is picked: random, flow (ECMP), adaptive or destination"};

/// The free choices on the way up a fat tree, to the middle of a Clos or Benes network, or among a
/// computed table's equal paths.
class Spread {
 public:
  enum class Kind : std::uint8_t { random, adaptive, destination };

  /// `flow` offers what `random` does. `pin_flows` then picks among those for the whole routing.
  explicit Spread(const Value& name)
      : kind_(std::array{Kind::random, Kind::random, Kind::adaptive, Kind::destination}.at(
            read_choice(name, {"random", "flow", "adaptive", "destination"}))) {}

  /// Offers some of `count` ports. `key` is what is left of the destination after earlier choices.
  void offer(Port first, std::uint32_t count, std::uint32_t key, Candidates& out) const {
    if (kind_ == Kind::destination) {
      out.add(Port{first.index + key % count});
    } else {
      offer_all(first, count, key, out);
    }
  }
  template <class Count>
  static void offer_all(Port first, const Count& count, std::uint32_t key, Candidates& out) {
    // Ties go to the earliest, so packets for different destinations start their lists apart.
    std::uint32_t next = count == 1 ? 0 : key % count;
    for (std::uint32_t left = count; left > 0; --left) {
      out.add(Port{first.index + next});
      next = next + 1 == count ? 0 : next + 1;
    }
  }

  Kind kind() const { return kind_; }
  Routing::Choice choice() const {
    return kind_ == Kind::random ? Routing::Choice::oblivious : Routing::Choice::adaptive;
  }

 private:
  Kind kind_;
};

}  // namespace flitsim
