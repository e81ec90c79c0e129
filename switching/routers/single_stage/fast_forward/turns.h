#pragma once

#include <algorithm>
#include <cstdint>

#include "switching/routers/single_stage/fast_forward/flit_stream.h"

namespace flitsim::engine::single_stage {

/// Calls `visit(turn, vc)` for each of the VCs, with turns that count from 0.
template <class Router, class Visit>
void for_each_turn(const Router& router, Turns turns, const Visit& visit) {
  const auto vcs = static_cast<Router::Mask>(turns.vcs);
  VcId id = turns.first;
  for (int turn = 0;;
       id = router.vc_of(router.link_of(id), router.first_from(vcs, router.index_of(id) + 1))) {
    visit(turn, id);
    if (++turn == turns.count) return;
  }
}

/// How a convoy's first beats fall to the VCs that it takes in turn.
class Shares {
 public:
  /// The first head is no beat.
  Shares(std::int64_t beats, std::int64_t flits, int turns)
      : beats_(beats), flits_(flits), turns_(turns) {}

  std::int64_t beats(int turn) const {
    if (turns_ == 1) return beats_;
    const std::int64_t rounds = (beats_ + 1) / (flits_ * turns_);
    const std::int64_t rest = (beats_ + 1) % (flits_ * turns_);
    const std::int64_t in_last_round = std::clamp<std::int64_t>(rest - flits_ * turn, 0, flits_);
    return rounds * flits_ + in_last_round - (turn == 0 ? 1 : 0);
  }
  std::int64_t heads(int turn) const {
    return (beats(turn) + (turn == 0 ? 0 : flits_ - 1)) / flits_;
  }
  /// The number, among all beats, of the one that has this number on the VC of its turn.
  static std::int64_t number_of(std::int64_t number, std::int64_t flits, int turn, int turns) {
    const std::int64_t flit = number + (turn == 0 ? 1 : 0);
    return (flit / flits * turns + turn) * flits + flit % flits - 1;
  }

 private:
  std::int64_t beats_;
  std::int64_t flits_;
  int turns_;
};

/// Calls `visit(turn, vc)` for each of the VCs, while a convoy's `stream` is that VC's share of it.
template <class Router, class Visit>
void for_each_share(const Router& router, Turns turns, FlitStream& stream, const Visit& visit) {
  const Shares counted(stream.counted, stream.flits, turns.count);
  const Shares limit(stream.limit, stream.flits, turns.count);
  const Tick head = stream.first.tick - stream.interval;
  const Tick period = stream.period;
  const bool is_even = turns.count == 1 && period == stream.interval * stream.flits &&
                       stream.tail_hold == stream.hold;
  stream.period = is_even ? Tick{0} : period * turns.count;
  for_each_turn(router, turns, [&](int turn, VcId id) {
    stream.counted = counted.beats(turn);
    stream.limit = limit.beats(turn);
    if (turn > 0) {
      stream.first.tick = head + period * turn;
      stream.skipped = 0;
    }
    visit(turn, id);
  });
}

}  // namespace flitsim::engine::single_stage
