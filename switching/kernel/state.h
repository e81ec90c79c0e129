#pragma once

#include <boost/container/small_vector.hpp>
#include <cstdint>
#include <type_traits>

#include "core/units.h"
#include "core/workload.h"
#include "routing/routing.h"
#include "switching/kernel/features.h"

// Both ends of a link sit side by side, because a flit that touches one soon touches the other.
// Each end is written only by the partition that holds its router. No field is a char type, since
// a store through one would make the compiler reload everything else. What only a general network
// needs is under `extended`.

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

/// The sending end of a link, or an ejection port.
template <class F>
struct Output : F::OutputState {
  struct Extended {
    /// The link whose `Output` stands for the wire: this one, or the first of a shared medium.
    LinkId wire = 0;
    /// Whether a packet keeps the wire until it ends.
    bool held = false;
  };

  Reach reach;
  /// The queue of heads that wait for the wire, if any do.
  std::uint32_t waiters = kNone;
  F::Mask free_vcs = 0;
  /// The VC after the last one given out.
  std::uint16_t next_vc = 0;
  Tick busy_until;
  Words carried;
  [[no_unique_address]] IfGeneral<F, Extended> extended;
};

/// The receiving end of a link, or an injection port.
template <class F>
struct Input : F::InputState {
  struct Extended {
    /// Where the node has several ejection ports, the one that this input tries first.
    LinkId ejection = 0;
    /// For an input that a router has added, the link that its packet came by.
    LinkId came_by = 0;
  };

  Reach reach;
  Vertex vertex;
  /// The link on that vertex's port 0, which spares a large network a look at its graph.
  LinkId port_zero = 0;
  [[no_unique_address]] IfGeneral<F, Extended> extended;
};

template <class F>
struct alignas(64) Link {
  Output<F> output;
  Input<F> input;
};

/// What the packet at the front of a buffer is doing.
enum class Stage : std::uint8_t {
  /// There is no packet, or the router has set it aside until a timer.
  idle,
  /// The head waits for more of its own packet, as its switching mode demands.
  storing,
  /// The head needs a VC on link `out`.
  head,
  /// The head has several routes; `out` is their list.
  choosing,
  /// It holds VC `out`.
  active
};

constexpr bool wants_vc(Stage stage) { return stage == Stage::head || stage == Stage::choosing; }

enum class VcClass : std::uint8_t {};

/// As `Vc::credit_waiter`: the heads that wait at the output, and not one VC.
inline constexpr VcId kWaitingHeads = kNone - 1;

/// A virtual channel: the buffer at the receiving end, and the sender's count of its free slots.
/// Flits are only counted. Packets in one buffer are chained by `Packet::next`.
template <class F>
struct alignas(F::kVcAlignment) Vc : F::VcState {
  struct Extended {
    /// When the newest flit's trailing edge arrives.
    Tick trailing_edge;
    /// When the last flit to leave has wholly left, if the router uses `forward`.
    Tick vacated;
    /// The `remaining` at which the front flit is the last that the next router awaits, or 0.
    F::Count awaited_at = 0;
    /// For a head with one route: the VCs that it may take, and the credits that it needs.
    F::Mask allowed = 0;
    F::Count room = 0;
    /// Whether that is more than its switching mode needs.
    bool extra_room = false;
  };
  /// Sender: how long the present packet's flits fly, and when the last trailing edge is across.
  struct Sent {
    Tick flight;
    Tick clear_at;
  };

  Stage stage = Stage::idle;
  /// The routing's class of the VCs that the head may take.
  VcClass vc_class{};
  PacketId front = kNone;
  PacketId back = kNone;
  F::Count buffered = 0;
  /// The flits of the front packet that have yet to leave.
  F::Count remaining = 0;
  std::uint32_t out = kNone;
  /// Sender: the input VC that is stalled on this VC's credits. The next credit wakes it.
  VcId credit_waiter = kNone;
  F::Count credits = 0;
  [[no_unique_address]] std::conditional_t<F::kFlights, Sent, Absent<Sent>> sent;
  [[no_unique_address]] IfGeneral<F, Extended> extended;
};

/// The way that a packet has come.
struct Trail {
  /// The packet's position in its message.
  std::int64_t number = 0;
  /// Head: the VCs taken so far, if anything needs them. A short path needs no further cache line.
  boost::container::small_vector<VcId, 6> path;
};

/// A packet in flight. Its head and its tail may be in different partitions, so each field that
/// changes belongs to one of them.
template <class F>
struct alignas(F::kGeneral ? 8 : 64) Packet : F::PacketState {
  struct Extended {
    /// The flits that a router awaits before it sends the head on.
    F::Count awaited = 0;
    /// Head: whether those flits are in the same buffer.
    bool stored = false;
    /// Tail: when its trailing edge reaches its router, and the slowest link that it has crossed.
    Tick tail_in;
    Tick slowest_tw;
  };

  RouteState state = 0;
  /// Each hop derives its own random bits from these.
  std::uint64_t random_bits = 0;
  /// Head: when it could first have gone on from this router, its waits so far, and the first.
  Tick arrived;
  Tick waited;
  Tick source_wait;
  F::Count tail_words = 0;
  F::Count flits = 0;
  Node destination;
  TransferId transfer = kNone;
  /// Tail: the packet behind it in its buffer. A circuit has none, and keeps its newest VC here.
  PacketId next = kNone;
  /// Whether it is its message's first packet.
  bool first : 1 = false;
  /// Head: whether it is in its outputs' queues, and whether it is known to yield to nobody there.
  bool waiting : 1 = false;
  bool unhindered : 1 = false;
  /// Head: whether it cannot go before a certain other head has.
  bool behind : 1 = false;
  /// Whether the record stands for several packets, which a router moves together.
  bool several : 1 = false;
  /// Head: the links crossed.
  std::uint32_t hops : 26 = 0;
  /// Head: whether another packet for its destination could have been given another route here.
  bool has_choice : 1 = false;
  [[no_unique_address]] IfVaried<F, std::uint32_t> traffic_class{};
  [[no_unique_address]] IfVaried<F, Trail> trail;
  [[no_unique_address]] IfGeneral<F, Extended> extended;
};

static_assert(sizeof(Packet<Plain>) == 64);

/// A message in flight. Once it is made, only the destination writes to it.
template <class F>
struct Transfer : F::TransferState {
  Message message;
  Tick delivered;
  Tick source_wait;
  Tick head_wait;
  /// The payload that has yet to arrive.
  Words due;
  /// Over the payload that has arrived, the links that each word crossed beyond `hops`.
  double extra_word_hops = 0;
  std::uint32_t hops = kNone;
  /// Of the packet with the shortest path. The earliest wins a tie.
  [[no_unique_address]] IfVaried<F, Trail> trail;
};

/// The message that a source queue is cutting into packets.
struct SourceQueue {
  Words unsent;
  /// When its last packet has wholly left.
  Tick free_at;
  TransferId transfer = kNone;
};

/// When the front packet of a VC was ready to leave, and when its head did.
struct HopTimes {
  Tick ready;
  Tick start;
};

}  // namespace flitsim::engine
