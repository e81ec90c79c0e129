#pragma once

#include <algorithm>

#include "switching/routers/single_stage/router.h"

// What the single-stage router adds to arrivals: how an input wakes, and the header delay.

namespace flitsim::engine::single_stage {

template <class F, template <class, class> class Shortcut>
inline void SingleStage<F, Shortcut>::wake_if(bool wanted, VcId id) {
  const LinkId link = link_of(id);
  Input<F>& in = input(link);
  const bool was_scheduled = in.scheduled;
  in.awake |= static_cast<Mask>(VcMask{wanted} << index_of(id));
  in.scheduled = was_scheduled | wanted;
  woken_.put_if(wanted > was_scheduled, link);
}

template <class F, template <class, class> class Shortcut>
inline void SingleStage<F, Shortcut>::receive_timers(std::span<const Timer> timers) {
  woken_.reserve(timers.size());
  const auto ring = [&](Timer timer) {
    Stage& stage = vc(timer.vc).stage;
    stage = timer.stage == Stage::idle ? stage : timer.stage;
    wake_if(true, timer.vc);
  };
  this->visit(timers, [&](Timer timer) { this->prefetch(timer.vc); }, ring);
}

template <class F, template <class, class> class Shortcut>
inline void SingleStage<F, Shortcut>::receive_head(const HeadArrival<F>& arrival) {
  if constexpr (kGeneral) {
    const Packet<F>& head = this->packet(arrival.packet);
    if (!head.targets.empty()) {
      multicast_.receive_head(arrival);
      return;
    }
    // A probe takes no slot.
    if (head.probing) --vc(arrival.flit.vc).buffered;
  }
  this->note_head(arrival);
  const PacketId followers = fast_forward_.on_head_arrival(arrival);
  this->enqueue(arrival.flit.vc, arrival.packet);
  if (followers != kNone) this->enqueue(arrival.flit.vc, followers);
}

template <class F, template <class, class> class Shortcut>
inline void SingleStage<F, Shortcut>::move_up(VcId id, PacketId next) {
  const PacketId head = fast_forward_.first_packet(id, next);
  if (head != kNone) this->promote(id, head);
}

template <class F, template <class, class> class Shortcut>
void SingleStage<F, Shortcut>::move_up_late(VcId id, PacketId next) {
  clear_since_ = Tick{0};
  move_up(id, next);
  clear_since_ = kNever;
}

template <class F, template <class, class> class Shortcut>
inline void SingleStage<F, Shortcut>::receive_body(const FlitArrival<F>& arrival) {
  Vc<F>& buffer = vc(arrival.vc);
  if constexpr (kGeneral) {
    if (layout().acknowledges) circuits_.delay_first_flit(arrival.vc);
    if (this->has_flit_details()) {
      buffer.general.copies == kNone ? Base::receive_body(arrival)
                                     : multicast_.receive_flit(arrival);
      return;
    }
  }
  buffer.buffered += arrival.count;
  if (fast_forward_.takes_back(arrival)) return;
  // With a flit in hand it was awake, or waited for something else.
  wake_if((buffer.stage == Stage::active) & (buffer.buffered <= 1), arrival.vc);
}

template <class F, template <class, class> class Shortcut>
inline void SingleStage<F, Shortcut>::on_ejected(const Packet<F>& ended) {
  if (F::kAnyMode && layout().holds_path) circuits_.release(ended);
}

template <class F, template <class, class> class Shortcut>
inline void SingleStage<F, Shortcut>::inject(VcId queue) {
  if constexpr (kGeneral) {
    if (multicast_.inject(queue)) return;
  }
  const PacketId id = this->injection().fill(queue);
  Packet<F>& head = this->packet(id);
  this->move_to_front(queue, id);
  if constexpr (kGeneral) {
    head.targets.clear();
    head.probing = layout().acknowledges && !routes().ejects(vc(queue));
  }
  // With several VCs, messages wait side by side, so the last one is not in this head's way.
  start_header_delay(queue, head.first && setup().vcs > 1 ? head.arrived : front_is_clear(queue));
}

template <class F, template <class, class> class Shortcut>
inline void SingleStage<F, Shortcut>::on_injected(VcId queue, Tick done) {
  if constexpr (kGeneral) {
    if (multicast_.retire_copy(link_of(queue))) return;
  }
  Base::on_injected(queue, done);
}

template <class F, template <class, class> class Shortcut>
inline void SingleStage<F, Shortcut>::on_head(VcId id) {
  Tick start = front_is_clear(id);
  if constexpr (F::kAnyMode) start = std::max(start, front(id).arrived);
  start_header_delay(id, start);
}

/// Now, or later if the buffer's last flit is still leaving.
template <class F, template <class, class> class Shortcut>
inline Tick SingleStage<F, Shortcut>::front_is_clear(VcId id) {
  const Input<F>& in = input(link_of(id));
  const bool leaving = (in.free_at > now()) & in.sending & (in.next_vc == index_of(id) + 1);
  const Tick since = Shortcut<SingleStage, F>::kStreams ? std::min(now(), clear_since_) : now();
  return leaving ? in.free_at : since;
}

template <class F, template <class, class> class Shortcut>
inline void SingleStage<F, Shortcut>::start_header_delay(VcId id, Tick start) {
  this->start_head(id, routes().ejects(vc(id)) ? start : start + header_delay_);
}

/// A multicast flit takes no slot, and so nothing can be told from the flits on their way.
template <class F, template <class, class> class Shortcut>
void SingleStage<F, Shortcut>::list_arriving(std::vector<Arriving>& out) {
  if (setup().multicast) return;
  const auto add = [&](Tick /*due*/, const FlitArrival<F>& flit) {
    out.push_back({flit.vc, flit.count});
  };
  this->agenda().bodies.for_each(add);
  this->agenda().heads.for_each([&](Tick due, const HeadArrival<F>& head) { add(due, head.flit); });
  fast_forward_.list_arriving(out);
}

template <class F, template <class, class> class Shortcut>
bool SingleStage<F, Shortcut>::blocks(VcId id, VcId to, Count room, std::vector<VcId>& out) {
  if (layout().holds_path) return circuits_.blocks(id, to, out);
  return Base::blocks(id, to, room, out);
}

}  // namespace flitsim::engine::single_stage
