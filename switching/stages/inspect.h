#pragma once

#include <algorithm>

#include "switching/engine/partition.h"

// What is read between windows: counters, and who waits for whom.

namespace flitsim::engine {

template <class F>
Words Partition<F>::carried(LinkId link) {
  if (const LinkId runner = train_on(link); runner != kNone) settle_train(runner);
  const Output<F>& out = output(link);
  return out.carried - Words{makes_bursts_ ? unsent_beats(out.busy_until) : 0};
}

template <class F>
std::int64_t Partition<F>::flit_visits() {
  std::int64_t visits = flit_visits_;
  agenda_.burst_tails.for_each([&](Tick /*due*/, VcId id) {
    if (vcs_[id].remaining == 0) visits -= unsent_beats(input(link_of(id)).free_at);
  });
  return visits;
}

template <class F>
void Partition<F>::list_arriving(std::vector<Arriving>& out) {
  const auto add = [&](Tick /*due*/, const FlitArrival<F>& flit) {
    out.push_back({flit.vc, flit.count});
  };
  agenda_.bodies.for_each(add);
  agenda_.heads.for_each([&](Tick due, const HeadArrival<F>& head) { add(due, head.flit); });
  agenda_.burst_tails.for_each([&](Tick /*due*/, VcId id) {
    if (vcs_[id].remaining > 0) return;
    out.push_back({vcs_[id].out, -unsent_beats(input(link_of(id)).free_at)});
  });
  const auto add_train = [&](Tick /*due*/, const TrainSignal& signal) {
    if (!signal.credits && !signal.starts) out.push_back({signal.vc, signal.cadence.counted});
  };
  agenda_.signals.for_each(add_train);
}

template <class F>
void Partition<F>::settle_input(LinkId link) {
  if (input(link).free_at == kNever) settle_train(link);
}

/// A buffer that is called full really is, or will be once the flits sent to it have landed.
template <class F>
void Partition<F>::blockers(VcId id, std::vector<VcId>& out) {
  if constexpr (F::kPipelined) {
    pipeline_->blockers(id, out);
    return;
  }
  const Vc<F>& vc = vcs_[id];
  const auto blocks = [&](VcId to, Count room, bool is_own) {
    if (is_terminal(link_of(to))) return false;
    if constexpr (kGeneral) {
      if (setup().mode.holds_path) {
        // Data on a circuit is stuck only behind its own head, so the heads tell it all.
        if (is_own || (output(link_of(to)).free_vcs & bit(index_of(to))) != 0) return false;
        out.push_back(packet(vcs_[to].rare.holder).rare.path.back());
        return true;
      }
    }
    out.push_back(to);
    return buffer_ - vcs_[to].buffered < room;
  };
  const auto all_block = [&](LinkId link, VcMask vcs, Count room) {
    for (; vcs != 0; vcs &= vcs - 1) {
      const auto index = static_cast<std::uint32_t>(std::countr_zero(vcs));
      if (!blocks(vc_of(link, index), room, false)) return false;
    }
    return true;
  };

  out.clear();
  bool stuck = false;
  if (vc.stage == Stage::active) {
    stuck = blocks(vc.out, 1, true);
  } else if (vc.stage == Stage::head) {
    stuck = all_block(vc.out, class_vcs(vc), room_needed(vc));
  } else if (vc.stage == Stage::choosing) {
    stuck = std::ranges::all_of(routes_[vc.out], [&](const Route& route) {
      return all_block(route.link, route.vcs, room_needed(vc, route));
    });
  }
  if (!stuck) out.clear();
}

}  // namespace flitsim::engine
