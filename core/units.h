#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <limits>

namespace flitsim {

/// A whole amount of one unit. Amounts of different units do not mix. The operators do not check
/// for overflow; `checked_sum` and `checked_product` in core/clock.h do, for users' values.
template <class Unit>
struct Quantity {
  std::int64_t count = 0;

  constexpr Quantity() = default;
  constexpr explicit Quantity(std::int64_t amount) : count(amount) {}

  friend constexpr bool operator==(Quantity, Quantity) = default;
  friend constexpr auto operator<=>(Quantity, Quantity) = default;
  // GCC makes branches of the comparisons that it derives from that one.
  friend constexpr bool operator<(Quantity a, Quantity b) { return a.count < b.count; }
  friend constexpr bool operator>(Quantity a, Quantity b) { return a.count > b.count; }
  friend constexpr bool operator<=(Quantity a, Quantity b) { return a.count <= b.count; }
  friend constexpr bool operator>=(Quantity a, Quantity b) { return a.count >= b.count; }
  friend constexpr Quantity operator+(Quantity a, Quantity b) { return a += b; }
  friend constexpr Quantity operator-(Quantity a, Quantity b) { return a -= b; }
  friend constexpr Quantity operator*(Quantity a, std::int64_t n) { return Quantity{a.count * n}; }
  friend constexpr Quantity operator*(std::int64_t n, Quantity a) { return a * n; }
  friend constexpr std::int64_t operator/(Quantity a, Quantity b) { return a.count / b.count; }
  constexpr Quantity& operator+=(Quantity other) {
    count += other.count;
    return *this;
  }
  constexpr Quantity& operator-=(Quantity other) {
    count -= other.count;
    return *this;
  }
};

/// A point in simulated time, or a span of it. `Clock` says how long a tick is.
using Tick = Quantity<struct TickUnit>;
using Words = Quantity<struct WordUnit>;

inline constexpr Tick kNever{std::numeric_limits<std::int64_t>::max()};
/// The latest time, and the longest span, that a run may hold. A few of them add without overflow.
inline constexpr Tick kLastTick{std::int64_t{1} << 61};

/// The position of a thing among others of its kind.
template <class Kind>
struct Id {
  std::uint32_t index = 0;

  constexpr Id() = default;
  template <class Integer>
  constexpr explicit Id(Integer position) : index(static_cast<std::uint32_t>(position)) {}

  friend constexpr bool operator==(Id, Id) = default;
  friend constexpr auto operator<=>(Id, Id) = default;
};

/// A node or a switch. Nodes come first, so node n is vertex n.
using Vertex = Id<struct VertexKind>;
/// A vertex that sends and receives messages.
using Node = Vertex;
/// One of a vertex's outgoing channels, counted from 0 at each vertex.
using Port = Id<struct PortKind>;
/// One direction of a link, counted over the whole network.
using Channel = Id<struct ChannelKind>;

inline constexpr std::uint32_t kMostNodes = 4'194'304;

constexpr std::int64_t divide_up(std::int64_t amount, std::int64_t by) {
  return (amount + by - 1) / by;
}

}  // namespace flitsim
