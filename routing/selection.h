#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "core/units.h"

namespace flitsim {

struct Setting;

/// A candidate that a head flit could take right now.
struct Offer {
  Port port;
  /// Free buffer slots beyond the port, over all its VCs.
  std::int64_t credits = 0;
};

/// Picks among the candidates of an adaptive routing. It keeps no state.
class Selection {
 public:
  static constexpr std::string_view kKind = "selection";
  using Context = Setting;

  virtual ~Selection() = default;
  /// A position in `offers`, which has two or more, in the routing's order. `random` is 64 random
  /// bits that are fixed for this packet at this router.
  virtual std::size_t pick(std::span<const Offer> offers, std::uint64_t random) const = 0;
};

}  // namespace flitsim
