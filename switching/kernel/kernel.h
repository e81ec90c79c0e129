#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <limits>
#include <optional>
#include <span>

#include "core/callback_queue.h"
#include "core/event_queue.h"
#include "switching/kernel/events.h"
#include "switching/kernel/fabric.h"
#include "switching/kernel/prefetch.h"

namespace flitsim::engine {

/// What the routers of one partition are built from.
template <class F>
struct PartitionSetup {
  Fabric<F>& fabric;
  std::uint32_t index = 0;
  Workload& workload;
  Observer& observer;
  /// What the workload is still to hear of this partition's nodes.
  CallbackQueue& callbacks;
};

/// One partition's view of the network: its clock, its links and its pools. It carries flits,
/// credits and signals across links, to another partition if need be, and decides nothing.
///
/// A router class derives from it. One object stands for all the routers of its partition.
template <class F>
class Kernel {
 public:
  using Features = F;
  using Count = F::Count;
  using Mask = F::Mask;
  static constexpr bool kGeneral = F::kGeneral;

  explicit Kernel(const PartitionSetup<F>& given);

  Tick now() const { return now_.tick; }
  Instant instant() const { return now_; }
  Tick next_event() const { return next_event_; }

  const NetworkSetup& setup() const { return fabric_.setup; }
  const Layout& layout() const { return fabric_.layout; }
  const Graph& graph() const { return fabric_.graph; }
  Fabric<F>& fabric() const { return fabric_; }
  Agenda<F>& agenda() { return agenda_; }
  Observer& observer() const { return observer_; }
  std::uint32_t partition() const { return index_; }
  std::uint32_t thread() const { return thread_; }
  bool is_only_partition() const { return fabric_.parts.count == 1; }

  LinkId link_of(VcId id) const { return id >> vc_bits_; }
  std::uint32_t index_of(VcId id) const { return id & static_cast<VcId>(vc_index_mask_); }
  VcId vc_of(LinkId link, std::uint32_t index) const { return link << vc_bits_ | index; }
  VcId last_vc_beside(VcId id) const { return id | static_cast<VcId>(vc_index_mask_); }
  static Mask bit(std::uint32_t index) { return static_cast<Mask>(VcMask{1} << index); }
  /// The first VC of `vcs` in round-robin order from `next`. There must be one.
  static std::uint32_t first_from(Mask vcs, std::uint32_t next) {
    const int skipped = __builtin_ctzll(std::rotr(vcs, static_cast<int>(next)));
    return (next + static_cast<std::uint32_t>(skipped)) % std::numeric_limits<Mask>::digits;
  }
  bool is_terminal(LinkId link) const { return link >= channels_; }
  /// Empty for a terminal.
  std::optional<Channel> channel_of(VcId id) const {
    return is_terminal(link_of(id)) ? std::nullopt : std::optional(Channel{link_of(id)});
  }

  Vc<F>& vc(VcId id) const { return vcs_[id]; }
  Input<F>& input(LinkId link) const { return links_[link].input; }
  Output<F>& output(LinkId link) const { return links_[link].output; }
  /// The link that keeps this one's arbiter and busy time: itself, or the first of a shared medium.
  LinkId wire_of(LinkId link) const {
    if constexpr (kGeneral) return output(link).extended.wire;
    return link;
  }
  Output<F>& wire(LinkId link) const { return output(wire_of(link)); }
  const LinkTiming& timing(LinkId link) const {
    if constexpr (F::kVaried) return timings_[link_classes_[link]];
    return base_;
  }
  /// The time per word, which only a general network has to look up.
  Tick tw_of(LinkId link) const { return kGeneral ? timing(link).tw : base_.tw; }
  Words flit_words() const { return flit_; }
  /// Of each VC at the link's far end.
  Count buffer_slots(LinkId link) const {
    if constexpr (F::kVaried) return fabric_.depths[link_classes_[link]];
    return buffer_;
  }

  Packet<F>& packet(PacketId id) const { return fabric_.packets[id]; }
  Packet<F>& front(VcId id) const { return packet(vc(id).front); }
  Transfer<F>& transfer(TransferId id) const { return fabric_.transfers[id]; }
  const Message& front_message(VcId id) const { return transfer(front(id).transfer).message; }

  /// Notes in a head that it leaves for VC `to`, having lost `wait` to others in this router.
  void count_hop(Packet<F>& head, VcId to, Tick wait) const {
    const bool crosses = !is_terminal(link_of(to));
    head.waited += wait;
    head.source_wait += wait * (head.hops == 0);
    head.hops += crosses;
    if constexpr (F::kVaried) {
      if (crosses && layout().paths) head.trail.path.push_back(to);
    }
  }

  PacketId new_packet() { return packets_.take(); }
  PacketId copy_packet(PacketId original) {
    const PacketId copy = new_packet();
    packet(copy) = packet(original);
    return copy;
  }
  TransferId new_transfer() { return transfers_.take(); }
  /// A record goes back to where it was made, or one-way traffic would take memory without end.
  void free_packet(PacketId id);
  /// Sends the record home, and returns false, if it is another partition's.
  bool owns_transfer(TransferId id);
  void free_transfer(TransferId id) { transfers_.give_back(id); }
  /// Appends a link that is only an input. References to links and VCs do not survive it.
  LinkId add_input();

  /// Wakes the VC at `time`, after moving it to `stage`. A time that is now means the next round.
  void wake_at(Tick time, VcId id, Stage stage = Stage::idle) {
    agenda_.timers.push(now(), time - now(), {id, stage});
  }
  /// The arrival reaches VC `to` after `flight`. Nothing reaches an ejection port.
  template <class Arrival>
  void send_across(VcId to, Tick flight, const Arrival& arrival);
  /// The credit reaches the VC's sender after `delay`. An injection port gets none.
  void send_credit(CreditArrival credit, Tick delay);
  /// The same for more than one event can count.
  void send_credits(VcId id, std::int64_t count, Tick delay) {
    constexpr std::int32_t kMost = std::numeric_limits<std::int32_t>::max();
    for (; count > kMost; count -= kMost) send_credit({id, kMost}, delay);
    send_credit({id, static_cast<std::int32_t>(count)}, delay);
  }
  /// To the link's receiver, or else `back` to its sender.
  void send_signal(LinkId link, bool back, Tick delay, const F::Signal& signal);

  /// A plain network sends in two passes. The first has no branch, and is for links within the
  /// partition: it uses each queue's first lane, in which the caller has reserved room.
  template <class Arrival>
  void send_locally(VcId to, const Arrival& arrival) {
    queue_for<Arrival>(agenda_).first_lane().put_if(output(link_of(to)).reach.local, arrival);
  }
  void send_credit_locally(CreditArrival credit) {
    agenda_.credits.first_lane().put_if(input(link_of(credit.vc)).reach.local, credit);
  }
  /// The second is for links whose far end is `remote`.
  template <class Arrival>
  [[gnu::noinline]] void send_remotely(VcId to, Tick flight, Arrival arrival) {
    post(queue_for<Arrival>(mail_to(output(link_of(to)).reach)), flight, arrival);
  }
  [[gnu::noinline]] void send_credit_remotely(CreditArrival credit, Tick delay) {
    post(mail_to(input(link_of(credit.vc)).reach).credits, delay, credit);
  }

  /// Handles each item, having fetched its state a while before if that is likely to be in memory.
  template <class Item, class Fetch, class Handle>
  void visit(std::span<const Item> items, const Fetch& fetch, const Handle& handle);
  /// Whether the state for a list so long is likely to have left the cache since the last pass.
  bool is_long_list(std::size_t items) const { return items > in_cache_; }
  [[gnu::always_inline]] void prefetch(VcId id) const {
    fetch_early(vcs_[id]);
    fetch_early(links_[link_of(id)]);
  }

  // For whatever drives the partition.

  /// Moves the clock to the next event.
  void start_instant() {
    now_ = next_event_ == now_.tick ? now_.after(Tick{0}) : Instant{next_event_};
  }
  void set_next_event(Tick time) { next_event_ = time; }
  void expect_event(Tick time) { next_event_ = std::min(next_event_, time); }
  /// Moves the clock to just before `time`, so that an event at `time` arrives in round 0.
  void rest_until(Tick time) {
    if (time > now_.tick && time <= kLastTick) now_ = {time, -1};
  }
  /// Starts a window whose mail goes there.
  void post_to(Outbox<F>& outbox) { outbox_ = &outbox; }
  /// Takes the events and the spent packets out of the mail.
  void collect(Mail<F>& mail);

 private:
  /// The state that a shorter list needs is still in the cache from the pass before.
  static constexpr std::size_t kLongList = 256;
  /// To fetch ahead for a shorter one costs more than it saves, wherever its state is.
  static constexpr std::size_t kShortList = 8;

  template <class Arrival, class Holder>
  static auto& queue_for(Holder& holder) {
    if constexpr (std::is_same_v<Arrival, HeadArrival<F>>) {
      return holder.heads;
    } else {
      return holder.bodies;
    }
  }
  Mail<F>& mail_to(Reach reach) { return outbox_->to(static_cast<std::uint32_t>(reach.far)); }
  template <class Event>
  void post(std::vector<Timed<Event>>& box, Tick delay, const Event& event) {
    box.push_back({now() + delay, event});
    outbox_->first_due = std::min(outbox_->first_due, now() + delay);
  }

  Instant now_{Tick{0}, -1};
  Tick next_event_ = kNever;

  // Copies of what every flit needs from the fabric. The numbers are wider than any id, so that the
  // compiler knows that to store an id cannot change them.
  Link<F>* links_;
  Vc<F>* vcs_;
  const std::uint32_t* link_classes_;
  const LinkTiming* timings_;
  std::size_t vc_bits_;
  std::size_t vc_index_mask_;
  std::size_t channels_;
  LinkTiming base_;
  Words flit_;
  Count buffer_;
  /// The longest list whose state is not fetched ahead. Several partitions keep less in the cache.
  std::size_t in_cache_;

  Fabric<F>& fabric_;
  Observer& observer_;
  std::uint32_t index_;
  std::uint32_t thread_;
  Pool<Packet<F>> packets_;
  Pool<Transfer<F>> transfers_;
  /// Null if there is no other partition.
  Outbox<F>* outbox_ = nullptr;
  Agenda<F> agenda_;
};

template <class F>
Kernel<F>::Kernel(const PartitionSetup<F>& given)
    : links_(given.fabric.links.data()),
      vcs_(given.fabric.vcs.data()),
      link_classes_(given.fabric.link_classes.data()),
      timings_(given.fabric.timings.data()),
      vc_bits_(given.fabric.layout.vc_bits),
      vc_index_mask_((1U << vc_bits_) - 1),
      channels_(given.fabric.layout.channels),
      base_(given.fabric.setup.timing.base),
      flit_(given.fabric.setup.framing.flit),
      buffer_(static_cast<Count>(given.fabric.setup.buffer)),
      in_cache_(given.fabric.parts.count > 1 ? kShortList : kLongList),
      fabric_(given.fabric),
      observer_(given.observer),
      index_(given.index),
      thread_(fabric_.parts.thread_of(index_)),
      packets_(fabric_.packets, index_),
      transfers_(fabric_.transfers, index_) {}

template <class F>
inline void Kernel<F>::free_packet(PacketId id) {
  if (const std::uint32_t home = fabric_.packets.home(id); home == index_) {
    packets_.give_back(id);
  } else {
    outbox_->to(home).spent_packets.push_back(id);
  }
}

template <class F>
inline bool Kernel<F>::owns_transfer(TransferId id) {
  const std::uint32_t home = fabric_.transfers.home(id);
  if (home != index_) outbox_->to(home).spent_transfers.push_back(id);
  return home == index_;
}

template <class F>
LinkId Kernel<F>::add_input() {
  const LinkId id = fabric_.add_input();
  links_ = fabric_.links.data();
  vcs_ = fabric_.vcs.data();
  link_classes_ = fabric_.link_classes.data();
  return id;
}

template <class F>
template <class Arrival>
[[gnu::always_inline]] inline void Kernel<F>::send_across(VcId to, Tick flight,
                                                          const Arrival& arrival) {
  const Reach reach = output(link_of(to)).reach;
  queue_for<Arrival>(agenda_).push_if(reach.local, now(), flight, arrival);
  if (reach.remote()) send_remotely(to, flight, arrival);
}

template <class F>
[[gnu::always_inline]] inline void Kernel<F>::send_credit(CreditArrival credit, Tick delay) {
  const Reach reach = input(link_of(credit.vc)).reach;
  agenda_.credits.push_if(reach.local, now(), delay, credit);
  if (reach.remote()) send_credit_remotely(credit, delay);
}

template <class F>
void Kernel<F>::send_signal(LinkId link, bool back, Tick delay, const F::Signal& signal) {
  const Reach reach = back ? input(link).reach : output(link).reach;
  if (reach.local) agenda_.signals.push(now(), delay, signal);
  if (reach.remote()) post(mail_to(reach).signals, delay, signal);
}

template <class F>
template <class Item, class Fetch, class Handle>
inline void Kernel<F>::visit(std::span<const Item> items, const Fetch& fetch,
                             const Handle& handle) {
  constexpr std::ptrdiff_t kPiece = 16;
  const Item* const end = items.data() + items.size();
  const Item* fetched = is_long_list(items.size()) ? items.data() : end;
  for (const Item* next = items.data(); next != end;) {
    const Item* stop = end;
    if (fetched != end) {
      stop = fetched;
      for (const Item* last = fetched + std::min(kPiece, end - fetched); fetched != last;) {
        fetch(*fetched++);
      }
    }
    while (next != stop) handle(*next++);
  }
}

template <class F>
void Kernel<F>::collect(Mail<F>& mail) {
  const auto enter = [&](auto& box, auto& queue) {
    for (const auto& [due, event] : box) {
      queue.push_at(due, event);
      expect_event(due);
    }
    box.clear();
  };
  enter(mail.heads, agenda_.heads);
  enter(mail.bodies, agenda_.bodies);
  enter(mail.credits, agenda_.credits);
  enter(mail.signals, agenda_.signals);
  for (const PacketId id : mail.spent_packets) packets_.give_back(id);
  mail.spent_packets.clear();
}

}  // namespace flitsim::engine
