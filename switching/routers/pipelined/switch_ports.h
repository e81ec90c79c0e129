#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <type_traits>

#include "core/branchless.h"
#include "core/fifo.h"
#include "routing/routing.h"
#include "switching/kernel/features.h"
#include "switching/routers/pipelined/grants.h"

namespace flitsim::engine::pipelined {

/// A switch port that a packet keeps.
struct Hold {
  VcId holder = kNone;
  /// The first of the lanes that sleep until it is given up.
  VcId first_waiter = kNone;
};

/// An input or an output of a switch.
template <class Kind>
struct SwitchPort {
  /// Between a request and the grants, `PortArbiters` keep a claim here, which is below 0.
  Tick free_at;
  [[no_unique_address]] IfGeneral<Kind, Hold> hold;
  /// For `PortArbiters`: the port of the other side that it prefers.
  std::uint16_t pointer = 0;
};

template <class Kind>
struct SwitchInput : SwitchPort<Kind> {
  /// The lane after the last one granted.
  std::uint16_t next_lane = 0;
};

/// Who allocates the switch: the config's allocator, or `PortArbiters` in its place.
enum class Arbitration : std::uint8_t { allocator, inputs_first, outputs_first };

/// Calls `act` with the value as a constant.
template <class Act>
[[gnu::always_inline]] inline void with_constant(Arbitration by, const Act& act) {
  using enum Arbitration;
  if (by == allocator) act(std::integral_constant<Arbitration, allocator>());
  if (by == inputs_first) act(std::integral_constant<Arbitration, inputs_first>());
  if (by == outputs_first) act(std::integral_constant<Arbitration, outputs_first>());
}

/// A router has fewer ports than this on each side, if they keep their own arbiters.
inline constexpr std::uint16_t kMostArbitratedPorts = 1U << 15U;

/// One iteration of a separable allocator, whose arbiters are in the switch's own ports. A request
/// then touches no memory that its flit does not.
///
/// Ports go by numbers that rise within a router, modulo 2^16. A free port's claim is the rank of
/// its best request, which takes no branch to find.
template <class Kind>
class PortArbiters {
 public:
  struct Request {
    SwitchInput<Kind>* in = nullptr;
    SwitchPort<Kind>* out = nullptr;
    /// At the arbiter that it has last been shown to.
    std::int64_t rank = 0;
    Grant grant;
    /// In the order in which a lane has them, so that they are copied as one word.
    std::uint32_t input = 0;
    std::uint16_t list = 0;
    std::uint16_t output = 0;
  };

  /// Unless it `heeds_priority`, speculation gives way only to a request for the same two ports.
  explicit PortArbiters(bool heeds_priority)
      : speculative_(heeds_priority ? kStep << 16U : kStep / 2) {}

  Fifo<Request>& requests() { return requests_; }
  /// Shows a request for two free ports to the first rank of arbiters. `lane` is its number at its
  /// input.
  template <bool kInputFirst>
  void offer(Request& request, std::uint32_t lane, bool certain) const {
    const std::int64_t turn = (lane - request.in->next_lane) % (2U * kMostVcs);
    request.rank =
        kFirstRank + (certain ? 0 : speculative_) + distance<kInputFirst>(request) + turn;
    claim<kInputFirst>(request);
  }
  /// Adds each request to its list if it wins, and else to the losers. The caller sets `free_at` in
  /// each winner's ports, and moves their pointers.
  template <bool kInputFirst>
  void allocate(Grants& grants);

 private:
  /// From the highest bits down, a rank has its sign, speculation if that is heeded, the distance
  /// from the pointer in steps, speculation if not, and the lane's turn.
  static constexpr std::int64_t kStep = 4 * kMostVcs;
  static constexpr std::int64_t kFirstRank = -(kStep << 17U);

  template <bool kAtInput>
  static SwitchPort<Kind>& port(const Request& request) {
    return kAtInput ? *request.in : *request.out;
  }
  /// It is unsigned, so what lies before the pointer comes last.
  template <bool kAtInput>
  static std::int64_t distance(const Request& request) {
    const std::uint32_t other = kAtInput ? request.output : request.input;
    return kStep * static_cast<std::uint16_t>(other - port<kAtInput>(request).pointer);
  }
  template <bool kAtInput>
  static void claim(const Request& request) {
    const std::int64_t rival = port<kAtInput>(request).free_at.count;
    const std::int64_t own = request.rank;
    port<kAtInput>(request).free_at.count = std::min(rival, own);
  }
  template <bool kAtInput>
  static bool is_chosen(const Request& request) {
    return port<kAtInput>(request).free_at.count == request.rank;
  }

  std::int64_t speculative_;
  Fifo<Request> requests_;
};

/// A request that the first rank turns down loses its sign, and so comes after any time.
template <class Kind>
template <bool kInputFirst>
[[gnu::noinline]] void PortArbiters<Kind>::allocate(Grants& grants) {
  const std::span all(&requests_[0], requests_.size());
  for (Request& request : all) {
    const std::int64_t sign = std::int64_t{!is_chosen<kInputFirst>(request)} << 63U;
    request.rank = ((request.rank & -(kStep << 16U)) + distance<!kInputFirst>(request)) ^ sign;
    claim<!kInputFirst>(request);
  }
  for (Request& request : all) {
    request.list = choose(is_chosen<!kInputFirst>(request), request.list, Grants::kLosers);
    port<kInputFirst>(request).free_at = Tick{0};
  }
  // In a pass of its own, which list grows is known early, and the processor overlaps the requests.
  grants.add_all(requests_.pop_all());
}

}  // namespace flitsim::engine::pipelined
