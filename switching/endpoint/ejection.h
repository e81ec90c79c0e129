#pragma once

#include <algorithm>
#include <span>
#include <utility>
#include <vector>

#include "switching/kernel/delivery_log.h"
#include "switching/kernel/kernel.h"

namespace flitsim::engine {

/// The receiving side of a partition's nodes. It reassembles messages from their packets, and
/// reports them to the observer and the workload.
template <class F>
class Ejection {
 public:
  Ejection(Kernel<F>& kernel, const PartitionSetup<F>& given)
      : kernel_(kernel),
        fabric_(kernel.fabric()),
        callbacks_(given.callbacks),
        closed_loop_(given.workload.closed_loop()) {
    for (const LinkTiming& link : fabric_.timings) {
      packets_.add_lane(link.tw * kernel.flit_words().count);
    }
  }

  /// Makes room for so many calls of `eject_if`.
  void reserve(std::size_t packets) { packets_.first_lane().reserve(packets); }
  /// The packet's trailing edge will pass the ejection port at `time`. It has no branch.
  void eject_if(bool wanted, PacketId id, Tick time) {
    packets_.put_if(wanted, kernel_.now(), time - kernel_.now(), id);
  }
  Tick next_event() const { return packets_.next(); }
  Tick seal() { return packets_.seal(kernel_.now()); }

  /// Takes in the packets that are due now, after showing each to `arrived`.
  template <class Arrived>
  void receive(const Arrived& arrived);
  /// Takes in so many packets like this one, which is itself still to come.
  void take_in(const Packet<F>& like, std::int64_t packets);
  /// Reports the deliveries in the log. With several partitions they are merged instead.
  void report();
  /// These records of delivered messages are back in the partition of their source.
  void retire(std::span<const TransferId> ids);

  void keep_order(bool wanted) { in_order_ = wanted; }
  DeliveryLog& log() { return log_; }
  /// Of the packets whose tails have started through an ejection port.
  std::int64_t flits() const;

 private:
  void reassemble(PacketId id);
  void count_hops(Transfer<F>& whole, std::uint32_t hops, Words payload);
  void retire(TransferId id);
  Delivery delivery_of(TransferId id);

  Kernel<F>& kernel_;
  Fabric<F>& fabric_;
  CallbackQueue& callbacks_;
  bool closed_loop_;
  bool in_order_ = true;
  std::int64_t flits_ = 0;
  EventQueue<PacketId> packets_;
  DeliveryLog log_;
  std::vector<Channel> path_;
};

template <class F>
template <class Arrived>
inline void Ejection<F>::receive(const Arrived& arrived) {
  packets_.drain(kernel_.now(), [&](std::span<const PacketId> due) {
    kernel_.visit(
        due, [&](PacketId id) { fetch_early(fabric_.transfers[fabric_.packets[id].transfer]); },
        [&](PacketId id) {
          arrived(fabric_.packets[id]);
          reassemble(id);
        });
  });
}

template <class F>
inline void Ejection<F>::reassemble(PacketId id) {
  Packet<F>& ended = fabric_.packets[id];
  const TransferId transfer = ended.transfer;
  Transfer<F>& whole = fabric_.transfers[transfer];
  if (ended.first) {
    whole.source_wait = ended.source_wait;
    whole.head_wait = ended.waited - ended.source_wait;
  }
  if constexpr (F::kVaried) {
    const auto rank = [](const Trail& trail) { return std::pair(trail.path.size(), trail.number); };
    if (fabric_.layout.paths &&
        (whole.trail.path.empty() || rank(ended.trail) < rank(whole.trail))) {
      whole.trail = ended.trail;
    }
  }
  take_in(ended, 1);
  kernel_.free_packet(id);
  if (whole.due > Words{0}) return;

  whole.delivered = kernel_.now();
  if (closed_loop_) callbacks_.add(Callback::Kind::delivered, kernel_.now(), whole.message);
  if (in_order_) log_.add(delivery_of(transfer));
  if (kernel_.owns_transfer(transfer)) retire(transfer);
}

template <class F>
inline void Ejection<F>::take_in(const Packet<F>& like, std::int64_t packets) {
  Transfer<F>& whole = fabric_.transfers[like.transfer];
  const Framing& framing = fabric_.setup.framing;
  const Words each = framing.flit * (like.flits - 1) + Words{like.tail_words} - framing.header;
  // A circuit's one packet has several headers.
  const Words payload = std::min(whole.due, each * packets);
  count_hops(whole, like.hops, payload);
  whole.due -= payload;
  flits_ += like.flits * packets;
}

template <class F>
inline void Ejection<F>::count_hops(Transfer<F>& whole, std::uint32_t hops, Words payload) {
  if (whole.hops != kNone && hops != whole.hops) [[unlikely]] {
    const bool longer = hops > whole.hops;
    const Words words = longer ? payload : whole.message.size - whole.due;
    whole.extra_word_hops +=
        static_cast<double>(words.count) * (longer ? hops - whole.hops : whole.hops - hops);
  }
  whole.hops = std::min(whole.hops, hops);
}

template <class F>
inline void Ejection<F>::retire(TransferId id) {
  if (!in_order_) {
    kernel_.observer().delivered_on(kernel_.thread(), delivery_of(id));
  }
  kernel_.free_transfer(id);
}

template <class F>
void Ejection<F>::retire(std::span<const TransferId> ids) {
  kernel_.visit(
      ids, [&](TransferId id) { fetch_early(fabric_.transfers[id]); },
      [&](TransferId id) { retire(id); });
}

/// Its path is valid until the next call.
template <class F>
[[gnu::always_inline]] inline Delivery Ejection<F>::delivery_of(TransferId id) {
  const Transfer<F>& whole = fabric_.transfers[id];
  if constexpr (F::kVaried) {
    path_.resize(whole.trail.path.size());
    std::ranges::transform(whole.trail.path, path_.begin(),
                           [&](VcId taken) { return Channel{kernel_.link_of(taken)}; });
  }
  return {.message = whole.message,
          .delivered = whole.delivered,
          .source_wait = whole.source_wait,
          .head_wait = whole.head_wait,
          .hops = whole.hops,
          .extra_hops = whole.extra_word_hops / static_cast<double>(whole.message.size.count),
          .path = path_,
          .slot = id};
}

template <class F>
inline void Ejection<F>::report() {
  if (log_.empty()) return;
  for (const Delivery* delivery : log_.sorted()) kernel_.observer().delivered(*delivery);
  log_.clear();
}

template <class F>
std::int64_t Ejection<F>::flits() const {
  std::int64_t total = flits_;
  packets_.for_each([&](Tick /*due*/, PacketId id) { total += fabric_.packets[id].flits; });
  return total;
}

}  // namespace flitsim::engine
