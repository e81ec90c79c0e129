#pragma once

#include <cstdint>
#include <vector>

#include "core/units.h"
#include "core/workload.h"
#include "routing/routing.h"
#include "switching/engine/features.h"

// Both ends of a link sit side by side, because a flit that touches one soon touches the other.
// Each end is written only by the partition that holds its router. No field is a char type, since
// a store through one would make the compiler reload everything else.

namespace flitsim::engine {

/// The number of another partition.
enum class Far : std::uint8_t { none = kMostPartitions };

/// Where the other end of a link is. A terminal has none.
struct Reach {
  bool remote() const { return far != Far::none; }

  bool local = true;
  Far far = Far::none;
};
inline constexpr Reach kNoFarEnd{.local = false};

/// A bid's rank at its output, above its place among the bids of the round. The least wins.
enum class Claim : std::uint64_t {};
inline constexpr Claim kNoClaim{~std::uint64_t{0}};

/// The sending end of a link, or an ejection port.
template <class F>
struct Output {
  struct Rare {
    /// The link whose `Output` stands for the wire: this one, or the first of a shared medium.
    LinkId wire = 0;
    /// Whether a packet keeps the wire until it ends.
    bool held = false;
  };

  /// `kNever` while a train runs.
  Tick busy_until;
  Words carried;
  /// The arbiter: the best claim of this round, and the VC that won last.
  Claim best_claim = kNoClaim;
  VcId last = kNone;
  /// The heads that wait for one of its VCs, as a list in the partition's pool.
  std::uint32_t waiters = kNone;
  F::Mask free_vcs = 0;
  std::uint16_t next_vc = 0;
  Reach reach;
  [[no_unique_address]] IfGeneral<F, Rare> rare;
};

/// The receiving end of a link, or an injection port.
template <class F>
struct Input {
  struct Rare {
    /// All VCs, or the one whose packet keeps the input until it ends.
    VcMask allowed = ~VcMask{0};
    /// Where the node has several ejection ports, the one that this input tries first.
    LinkId ejection = 0;
  };

  /// When it may bid again. `kNever` while a train runs.
  Tick free_at;
  Vertex vertex;
  /// The link on that vertex's port 0, which spares a large network a look at its graph.
  LinkId port_zero = 0;
  /// The VCs that may be ready. Any other is sure to be roused when it becomes so.
  F::Mask awake = 0;
  /// The VC after the last one granted.
  std::uint16_t next_vc = 0;
  /// Whether it is listed to bid in this round, or at `free_at`.
  bool scheduled = false;
  /// Whether `free_at` is the end of a flit, and not of the pause after a lost bid.
  bool sending = false;
  Reach reach;
  [[no_unique_address]] IfGeneral<F, Rare> rare;
};

template <class F>
struct alignas(64) Link {
  Output<F> output;
  Input<F> input;
  [[no_unique_address]] IfGeneral<F, std::uint32_t> link_class;
};

/// What the packet at the front of a buffer is doing.
enum class Stage : std::uint8_t {
  /// There is no packet, or it waits for a timer, or it is going as a burst.
  idle,
  /// Store-and-forward: it waits for its own tail.
  storing,
  /// The head needs a VC of class `vc_class` on link `out`.
  head,
  /// The head has several routes; `out` is their list.
  choosing,
  /// It holds VC `out`.
  active
};

enum class VcClass : std::uint8_t {};

/// As `Vc::hungry`: the heads that wait at the output, and not one VC.
inline constexpr VcId kWaitingHeads = kNone - 1;

/// A virtual channel: the buffer at the receiving end, and the sender's count of its free slots.
/// Flits are only counted. Packets in one buffer are chained by `Packet::next`.
template <class F>
struct alignas(F::kGeneral ? 8 : 32) Vc {
  struct Rare {
    /// Receiver: when the newest flit's trailing edge arrives.
    Tick trailing_edge;
    /// Sender: how long the present packet's flits fly, and when the last trailing edge is across.
    Tick flight;
    Tick clear_at;
    /// Sender: the packet that took it last.
    PacketId holder = kNone;
    /// Receiver: the first of the copies that arriving flits go to, instead of this buffer.
    VcId copies = kNone;
    VcId next_copy = kNone;
  };

  PacketId front = kNone;
  PacketId back = kNone;
  /// This and `credits` may be behind under a train, until somebody looks, and ahead under a burst.
  F::Count buffered = 0;
  /// The flits of the front packet that have yet to leave.
  F::Count remaining = 0;
  std::uint32_t out = kNone;
  Stage stage = Stage::idle;
  VcClass vc_class{};
  bool flit_train = false;

  bool credit_train = false;
  F::Count credits = 0;
  /// Whom the next credit must rouse.
  VcId hungry = kNone;
  [[no_unique_address]] IfGeneral<F, Rare> rare;
};

static_assert(sizeof(Link<Plain>) == 64 && sizeof(Vc<Plain>) == 32);

/// One destination of a multicast.
struct Target {
  Node node;
  TransferId transfer = kNone;
  /// The link that it takes next, and the one before.
  LinkId via = kNone;
  LinkId came_by = kNone;
};

/// A packet in flight. Its head and its tail may be in different partitions, so each field that
/// changes belongs to one of them.
template <class F>
struct alignas(F::kGeneral ? 8 : 64) Packet {
  struct Rare {
    std::int64_t number = 0;
    /// Head: the VCs taken so far, if anything needs them.
    std::vector<VcId> path;
    /// Head: whether it is a circuit's probe, and whether the tail is in the same buffer.
    bool probing = false;
    bool stored = false;
    /// Where a probe's reply goes.
    VcId source_vc = kNone;
    /// Tail: when its trailing edge reaches its router, and the slowest link that it has crossed.
    Tick tail_in;
    Tick slowest_tw;
    /// A multicast copy's destinations.
    std::vector<Target> targets;
  };

  RouteState state = 0;
  /// Random bits, from which each hop derives its own.
  std::uint64_t dice = 0;
  /// Head: when it could first have gone on from this router, its waits so far, and the first.
  Tick arrived;
  Tick waited;
  Tick source_wait;
  F::Count tail_words = 0;
  F::Count flits = 0;
  Node destination;
  TransferId transfer = kNone;
  /// Tail: the packet behind it in its buffer.
  PacketId next = kNone;
  bool first : 1 = false;
  std::uint32_t hops : 31 = 0;
  [[no_unique_address]] IfGeneral<F, Rare> rare;
};

static_assert(sizeof(Packet<Plain>) == 64);

/// A message in flight. Once it is made, only the destination writes to it.
template <class F>
struct Transfer {
  struct Rare {
    std::vector<VcId> path;
    /// The packet that took that path. The earliest wins a tie.
    std::int64_t path_packet = 0;
    /// For a multicast at its source: every destination, each with a transfer of its own.
    std::vector<Target> targets;
    /// For one destination of a multicast: its branch of the tree.
    std::vector<Channel> plan;
  };

  Message message;
  Tick delivered;
  Tick source_wait;
  Tick head_wait;
  std::int64_t packets_due = 0;
  std::uint32_t hops = kNone;
  [[no_unique_address]] IfGeneral<F, Rare> rare;
};

/// The message that an injection port is cutting into packets.
struct Injector {
  Words unsent;
  std::int64_t packets_made = 0;
  TransferId transfer = kNone;
};

}  // namespace flitsim::engine
