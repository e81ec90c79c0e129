#pragma once

#include <cstdint>
#include <limits>
#include <vector>

#include "switching/kernel/state.h"
#include "switching/routers/single_stage/fast_forward/flit_stream.h"

namespace flitsim::engine::single_stage {

/// An input VC asks for an output VC, or for the switch towards the one that it holds.
struct SwitchRequest {
  VcId from = kNone;
  VcId to = kNone;
};

/// A request's rank at its output's arbiter, above its place among the requests of the round. The
/// least wins.
using Claim = Quantity<struct ClaimUnit>;
inline constexpr Claim kNoClaim{std::numeric_limits<std::int64_t>::max()};

/// As `Packet::destination`: the record is a copy that stays in its buffer, and ends there.
inline constexpr Node kStaysBehind{kNone};

/// One destination of a multicast.
struct Target {
  Node node;
  TransferId transfer = kNone;
  /// The link that it takes next, and the one before.
  LinkId via = kNone;
  LinkId came_by = kNone;
};

/// What the single-stage router adds to the kernel's records, in each kind of network.
template <class Network>
struct Features : Network {
  static constexpr bool kFlights = Network::kVaried;

  struct GeneralInput {
    /// All VCs, or the one whose packet keeps the input until it ends.
    VcMask allowed = ~VcMask{0};
    /// For a multicast copy: its place in the round-robin order, which is after the real inputs.
    std::uint32_t rank = 0;
  };
  struct InputState {
    [[no_unique_address]] IfGeneral<Network, GeneralInput> general;
    /// When it may make a request again.
    Tick free_at;
    /// The VCs that may be ready. Any other is sure to be woken when it becomes so.
    Network::Mask awake = 0;
    /// The VC after the last one granted.
    std::uint16_t next_vc = 0;
    /// Whether it is listed to make a request in this round, or at `free_at`.
    bool scheduled = false;
    /// Whether `free_at` is the end of a flit, and not of the pause after a lost request.
    bool sending = false;
  };

  struct GeneralOutput {
    std::uint32_t last_rank = kNone;
  };
  struct OutputState {
    /// The arbiter: the best claim of this round, and the VC that won last.
    Claim best_claim = kNoClaim;
    VcId last = kNone;
    [[no_unique_address]] IfGeneral<Network, GeneralOutput> general;
  };

  struct GeneralVc {
    /// Receiver: the first of the multicast copies that arriving flits go to, instead of this
    /// buffer.
    VcId copies = kNone;
    VcId next_copy = kNone;
  };
  struct VcState {
    [[no_unique_address]] IfGeneral<Network, GeneralVc> general;
    /// Whether a `FlitStream` brings it flits, and credits. Its counts may then be behind.
    bool flit_stream = false;
    bool credit_stream = false;
  };

  struct GeneralPacket {
    /// Head: whether it is a circuit's probe, and where its reply goes.
    bool probing = false;
    VcId source_vc = kNone;
    /// A multicast copy's destinations.
    std::vector<Target> targets;
  };
  using PacketState = IfGeneral<Network, GeneralPacket>;

  struct GeneralTransfer {
    /// For a multicast at its source: every destination, each with a transfer of its own.
    std::vector<Target> targets;
    /// For one destination of a multicast: its branch of the tree.
    std::vector<Channel> plan;
  };
  using TransferState = IfGeneral<Network, GeneralTransfer>;

  using Signal = StreamSignal;
};

static_assert(sizeof(Link<Features<Plain>>) == 64 && sizeof(Vc<Features<Plain>>) == 32 &&
              sizeof(Packet<Features<Plain>>) == 64);
static_assert(sizeof(Link<Features<Varied<Plain>>>) == 64 &&
              sizeof(Vc<Features<Varied<Plain>>>) == 48);

}  // namespace flitsim::engine::single_stage
