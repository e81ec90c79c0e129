#pragma once

#include <cstdint>

#include "core/config/options.h"
#include "core/read.h"
#include "routing/routing.h"

namespace flitsim {

inline constexpr Option kSpread{
    "spread", Option::Type::text, "random",
    "how one of several equally good links is picked: random, adaptive or destination"};

/// The free choices on the way up a fat tree, to the middle of a Clos or Benes network, or among a
/// computed table's equal paths.
class Spread {
 public:
  enum class Kind : std::uint8_t { random, adaptive, destination };

  explicit Spread(const Value& name)
      : kind_(static_cast<Kind>(read_choice(name, {"random", "adaptive", "destination"}))) {}

  /// Offers some of `count` ports. `key` is what is left of the destination after earlier choices.
  void offer(Port first, std::uint32_t count, std::uint32_t key, Candidates& out) const {
    // Ties go to the earliest, so packets for different destinations start their lists apart.
    std::uint32_t next = key % count;
    for (std::uint32_t left = kind_ == Kind::destination ? 1 : count; left > 0; --left) {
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
