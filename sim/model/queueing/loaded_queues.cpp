#include "sim/model/queueing/loaded_queues.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace flitsim::queueing {
namespace {

/// On a cycle, the utilisations have settled once none changes by this share of its distance from
/// 1. Just below saturation they creep, and the last round stands.
constexpr double kSettled = 2e-3;
constexpr int kMostRounds = 100;

Moments own_time(const Station& station) { return {station.service.time, station.service.square}; }

/// From one message to the next on one VC of an empty network.
double free_cycle(const Service& service) {
  return std::max(service.cycle, service.span + service.turnaround);
}

/// The messages that a link can have under way at once.
double servers_of(const Station& station) {
  const Service& service = station.service;
  const bool lacks_credits = service.cycle > service.time * (1 + kRounding);
  return station.vcs * (lacks_credits ? std::max(1.0, service.following) : 1);
}

/// The chance that a message which meets rivals gets a VC beside them.
double shares_link(double vcs, double rivals) {
  return vcs < 2 ? (vcs - 1) * (1 - rivals) : 1 - std::pow(rivals, vcs - 1);
}

/// "Spraying": the share of a message's work that comes to the output with one of its packets.
double batch_share(const Output& output) {
  const Service& service = output.service;
  return between(std::min(1.0, service.longest * service.time / service.square), 1,
                 output.same_path);
}

/// The share of a `stall` that a message of that `time` still suffers, if sharing a link that is so
/// `busy` draws it out anyway.
double unhidden_share(double stall, double drawn_out, double time, double busy) {
  const double by_chance = 1 - (drawn_out / (time + drawn_out + stall));
  return between(by_chance, positive(1 - (drawn_out / stall)), busy);
}

/// What the covariance adds to the mean square of `time` plus a delay in proportion to it.
double covariance(const Moments& time, double delay) {
  return 2 * delay * ((time.square / time.mean) - time.mean);
}

}  // namespace

/// What keeps a message at the front of an input beyond its own time, as means over the turns.
/// Index 0 is for a message that finds the input idle, and 1 for one that has queued.
struct LoadedQueues::Front {
  /// The waits for outputs and for credits.
  std::array<Moments, 2> random;
  /// The part of all its delay in which no other VC of the input can send.
  std::array<double, 2> blocking = {};
  /// Head delays, and outputs that are slower than the input.
  double fixed = 0;
  /// The waits for credits alone.
  double stall = 0;
  /// The rest of the delay that is in proportion to a message's size.
  double by_size = 0;
  /// Half of what sharing the output draws a message out.
  double shared = 0;
  double spill = 0;

  Moments delay(double busy) const { return between(random[0], random[1], busy).shifted(fixed); }
};

LoadedQueues::LoadedQueues(const Queues& queues)
    : queues_(&queues), inputs_(queues.inputs.size()), outputs_(queues.outputs.size()) {
  for (std::size_t id = 0; id < inputs_.size(); ++id) {
    inputs_[id].hold = free_hold(queues.inputs[id]);
  }
}

Moments LoadedQueues::free_hold(const Input& input) {
  const double time = input.service.time;
  return own_time(input).with_mean(
      shared_time(time, free_cycle(input.service) - time, 0, input.vcs));
}

bool LoadedQueues::solve(double load) {
  load_ = load;
  const Queues& all = *queues_;
  const auto update = [&](std::uint32_t id) {
    return all.routers.output_buffer ? update_stored_input(id) : update_input(id);
  };
  // An input reads how regular its own link's arrivals are.
  for (const std::uint32_t id : all.order) {
    if (!update_output(id)) return false;
  }
  for (int round = 0; round < kMostRounds; ++round) {
    double change = 0;
    for (const std::uint32_t id : all.order) {
      if (all.outputs[id].feeds.empty()) continue;
      const double before = outputs_[id].utilisation;
      if (!std::ranges::all_of(all.outputs[id].feeds, update) || !update_output(id)) return false;
      change = std::max(change, std::abs(outputs_[id].utilisation - before) / (1 - before));
    }
    if (!all.cyclic || change < kSettled) break;
  }
  for (std::uint32_t id = 0; id < inputs_.size(); ++id) {
    if (all.inputs[id].is_source() && !update(id)) return false;
  }
  return true;
}

double LoadedQueues::own_load(const Turn& turn) const {
  return own_rate(turn) * outputs_[turn.output].hold.mean * turn.time /
         queues_->outputs[turn.output].service.time;
}

/// "Arrivals".
double LoadedQueues::regularity(std::uint32_t id, const Turn& turn) const {
  const Input& input = queues_->inputs[id];
  const double spacing =
      queues_->routers.output_buffer ? free_hold(input).mean : input.service.time;
  const double upstream = std::min(load_ * input.rate * spacing, 1 - kRounding);
  const double share = turn.rate / input.rate;
  const double smoothing = (1 / (1 - upstream)) - (1 / (1 - (share * upstream)));
  const double lasting = smoothing / (smoothing + (1 / (1 - outputs_[turn.output].utilisation)));
  return share * between(load_ * input.regularity, upstream, lasting);
}

bool LoadedQueues::update_output(std::uint32_t id) {
  const Output& output = queues_->outputs[id];
  OutputState& state = outputs_[id] = {};
  if (output.feeds.empty()) state.hold = own_time(output);
  for (const std::uint32_t input : output.feeds) {
    const double share = queues_->inputs[input].rate / output.rate;
    state.hold.mix_in(inputs_[input].hold, share);
    state.stall.mix_in(inputs_[input].stall, share);
    state.felt += share * inputs_[input].felt;
    state.spill += share * inputs_[input].spill;
  }
  state.utilisation = load_ * output.rate * state.hold.mean;
  if (state.utilisation >= 1) return false;
  for (const auto& [input, index] : output.senders) {
    const Turn& turn = queues_->inputs[input].turns[index];
    const double own = own_load(turn);
    state.presence += turn.inputs * turn.rate / (turn.rate + turn.same_source) * own / (1 + own);
    state.regularity += turn.inputs * turn.rate / output.rate * regularity(input, turn);
  }
  const double abreast = queues_->routers.interleave ? std::min(output.pace, output.vcs) : 1;
  const double bare = output.service.time / state.hold.mean;
  state.pooling = between(pooling(servers_of(output), state.utilisation),
                          pooling(abreast, state.utilisation), bare * bare) *
                  pooling(output.ways, state.utilisation) / output.ways * batch_share(output);
  return true;
}

/// "The order of messages".
LoadedQueues::Succession LoadedQueues::succession(const Input& input, const Turn& turn) const {
  const double share = turn.rate / input.rate;
  if (turn.own_flow == 0) return {share};
  const double own = turn.own_flow / input.rate;
  if (own > 1 - kRounding) return {share};
  const double busy = std::min(1.0, load_ * input.rate * free_hold(input).mean);
  const double in_rotation = busy * busy;
  return {between(share, positive(share - own) / (1 - own), in_rotation),
          in_rotation * std::min(1.0, own / share)};
}

/// "The wait for an output".
LoadedQueues::Contention LoadedQueues::contention(const Turn& turn, const Succession& order) const {
  const Output& output = queues_->outputs[turn.output];
  const OutputState& state = outputs_[turn.output];
  const Moments& hold = state.hold;
  const double own = own_load(turn);
  const double rivals = state.utilisation - own;
  if (rivals <= kRounding * own) return {};
  const double other_rate = output.rate - turn.rate;
  const double one_rival = std::clamp(
      (output.squares - (turn.rate * turn.rate)) / (other_rate * other_rate), kRounding, 1.0);
  const double fresh =
      hold.residual() * positive((state.presence / (1 - state.presence)) - own) / (1 + own);
  const double same = order.same;
  const double ahead = std::min(
      1 / one_rival, rivals * (1 + ((1 - same) * fresh / hold.mean)) / (1 - (rivals * same)));
  const double following = ahead * hold.mean;
  // The residual's mean square over its mean, with the third moment of a gamma distribution.
  const double spread = 2 * ((2 * hold.square / hold.mean) - hold.mean) / 3;
  Contention met{.fresh = {},
                 .following = {},
                 .rivals = rivals,
                 .one_rival = one_rival,
                 .behind_other = 1 - (order.periodic * one_rival)};
  met.fresh.mix_in({fresh, fresh * (spread + (2 * fresh * (1 - one_rival)))}, state.pooling);
  met.following.mix_in(
      {following, (ahead * hold.square) + (following * following * (1 - one_rival))},
      state.pooling);
  return met;
}

double LoadedQueues::wait(std::uint32_t id, const Turn& turn) const {
  const Input& input = queues_->inputs[id];
  const bool stored = queues_->routers.output_buffer.has_value();
  if (stored && !input.is_source()) return stored_wait(id, turn);
  const Succession order = succession(input, turn);
  const Contention met = contention(turn, order);
  const double queued = between(met.behind_other * met.fresh.mean, met.following.mean, order.same);
  const double at_front = between(met.fresh.mean, queued, inputs_[id].busy);
  return stored ? between(stored_wait(id, turn), at_front, unstored_share(turn)) : at_front;
}

/// "Interleaving".
double LoadedQueues::stretch(const Station& station, double wait) const {
  const Service& service = station.service;
  const double unlimited = wait * service.time / own_time(station).residual();
  const double rivals = unlimited / (service.time + unlimited);
  // An output queue lets in only the packets that arrive while the message does.
  const double by_packet = queues_->routers.output_buffer ? rivals * service.time : unlimited;
  const double by_flit = queues_->routers.interleave && station.vcs > 1
                             ? unlimited * shares_link(station.vcs, rivals)
                             : 0;
  return (positive(1 - (1 / service.packets)) * std::max(by_packet, by_flit)) +
         (positive((1 / service.packets) - (1 / service.flits)) * by_flit);
}

/// "The input".
void LoadedQueues::add_turn(Front& front, const Input& input, const Turn& turn) const {
  const Output& output = queues_->outputs[turn.output];
  const OutputState& beyond = outputs_[turn.output];
  const Service& onward = output.service;
  const Routers& routers = queues_->routers;
  const Succession order = succession(input, turn);
  const Contention met = contention(turn, order);
  const double same = order.same;
  const double share = turn.outputs * turn.rate / input.rate;
  const double size = turn.time / onward.time;
  const double bare = onward.time / beyond.hold.mean;

  const double arriving = input.is_source() ? turn.time : input.service.cycle;
  const double alone = positive((size * onward.span) - arriving);
  const double in_turn = size * shared_time(onward.time, onward.cycle - onward.time, 0, output.vcs);
  const double slower = between(alone, std::max(alone, in_turn - arriving), same);

  // A source has nothing else to send while its tail lags.
  const double drawn_out = stretch(output, met.fresh.mean * bare);
  const double shared = drawn_out / 2;
  const double lag = input.is_source() ? shared : 0;
  const Moments fresh = met.fresh.with_mean(met.fresh.mean + lag);
  const Moments behind_other = met.fresh.with_mean((met.behind_other * met.fresh.mean) + lag);
  Moments stall;
  if (beyond.stall.mean > 0) {
    const double unshared =
        unhidden_share(beyond.stall.mean, drawn_out, turn.time, load_ * output.rate * onward.time);
    // The next buffer drains while a head is routed, unless another input sends meanwhile.
    const double drains = beyond.felt * positive(turn.head_delay - onward.turnaround);
    const double hidden = std::min(unshared, drains / beyond.stall.mean) * turn.rate / output.rate;
    stall.mix_in(beyond.stall, unshared - hidden);
  }
  front.random[0].mix_in(fresh + stall, share);
  front.random[1].mix_in(between(behind_other, met.following, same) + stall, share);
  front.fixed += share * (turn.head_delay + slower);
  front.stall += share * stall.mean;
  front.by_size += share * (slower + lag);
  front.shared += share * shared;
  front.spill += share * beyond.spill;
  if (input.vcs <= 1) return;

  const double out_of_step =
      routers.interleave ? (1 - met.one_rival) * shares_link(output.vcs, met.rivals) : 0;
  const double loses = routers.match_fully ? 0 : std::max(1 / onward.flits, out_of_step);
  const double elsewhere =
      (loses * bare * met.fresh.mean) + positive(turn.time - input.service.time);
  const double longer = positive((size * beyond.hold.mean) - input.service.time);
  front.blocking[0] += share * between(elsewhere, met.fresh.mean + longer, same);
  front.blocking[1] += share * between(elsewhere, met.following.mean + longer, same);
}

bool LoadedQueues::update_input(std::uint32_t id) {
  const Input& input = queues_->inputs[id];
  const Service& service = input.service;
  InputState& state = inputs_[id];
  const double rate = load_ * input.rate;
  Front front;
  for (const Turn& turn : input.turns) add_turn(front, input, turn);

  const Moments base = own_time(input).with_mean(service.cycle);
  std::array<Moments, 2> serve;
  std::array<double, 2> port = {};
  for (std::size_t queued = 0; queued < 2; ++queued) {
    const Moments& random = front.random[queued];
    Moments time =
        base.with_mean(base.mean + front.by_size) + random.shifted(front.fixed - front.by_size);
    time.square += covariance(base, front.stall);
    // Messages that are in the buffer together spend their fixed delays in one credit loop.
    if (service.fitting > 1) {
      time = time.with_mean(random.mean + std::max(service.time + front.fixed,
                                                   base.mean + (front.fixed / service.fitting)));
    }
    port[queued] = std::min(time.mean, service.time + front.blocking[queued]);
    const double aside = time.mean - port[queued];
    const double at_random = std::min(aside, positive(random.mean - front.blocking[queued]));
    serve[queued] =
        time.with_mean(shared_time(port[queued], aside - at_random, at_random, input.vcs));
  }
  state.utilisation = rate * serve[1].mean;
  if (state.utilisation >= 1) return false;
  state.busy = rate * serve[0].mean / (1 - state.utilisation + (rate * serve[0].mean));

  const Moments served = between(serve[0], serve[1], state.busy);
  const double serial = input.vcs > 1 ? between(port[0], port[1], state.busy)
                                      : served.mean - (service.cycle - service.time);
  const double bare = std::min(1.0, serial / served.mean);
  const double pooled = between(pooling(servers_of(input), state.busy), 1, bare * bare);
  const double regularity = input.is_source() ? load_ * input.regularity
                                              : outputs_[input.feeder].regularity * input.rate /
                                                    queues_->outputs[input.feeder].rate;
  const double in_all = queue_wait(rate, regularity, served, serve[1].mean);
  if (input.is_source()) {
    state.queueing = (in_all * pooled * pooling(input.ways, state.busy) / input.ways) + front.spill;
    return true;
  }

  const Moments free = free_hold(input);
  const double for_free_link = queue_wait(rate, regularity, free, free.mean);
  const double inherited = positive(in_all - for_free_link);
  const double overflow = hold_link(id, front, served, inherited);
  if (rate * state.hold.mean >= 1) return false;
  const double for_link = queue_wait(rate, regularity, state.hold, state.hold.mean);
  const double beyond_link = positive(in_all - for_link);
  const double moved =
      std::min(beyond_link, positive((overflow * inherited) - (for_link - for_free_link)));
  state.spill = (pooled * moved) + (overflow * front.spill);
  state.queueing = (pooled * (beyond_link - moved)) + ((1 - overflow) * front.spill);
  return true;
}

/// "Backpressure".
double LoadedQueues::hold_link(std::uint32_t id, const Front& front, const Moments& served,
                               double inherited) {
  const Input& input = queues_->inputs[id];
  const Service& service = input.service;
  InputState& state = inputs_[id];
  const Moments free = free_hold(input);
  const Moments delay = front.delay(state.busy);
  const double excess = positive(served.mean - free.mean);
  state.hold = free;
  state.stall = {};
  state.felt = 0;
  if (delay.mean <= kRounding * service.time) return 0;

  const double rate = load_ * input.rate;
  const double scale = delay.residual() + (inherited / state.busy);
  const double passes = std::log(between(rate * scale / (1 + (rate * scale)), 1, rate * free.mean));
  const double from_beyond = front.stall / delay.mean;
  const double past_buffer = std::exp(passes * service.fitting);
  const double short_ones = 1 - service.too_long;
  const double past_heads =
      short_ones > kRounding ? std::exp(passes * service.following / short_ones) : 1;
  const double past_slack = -service.slack / scale;
  const double overflow =
      between(between(past_heads, 1, service.too_long), past_buffer, from_beyond) *
      std::exp((past_slack * input.vcs) +
               (passes * (input.vcs - 1) * std::max(1.0, service.fitting)));

  // With other VCs to use the link meanwhile, a long message's own stall costs it less.
  double own_stall = 0;
  Moments held = free;
  if (input.vcs > 1 && service.too_long > 0) {
    const double before_tail = (2 * positive(1 - service.fitting)) - 1;
    own_stall = service.too_long * std::exp(past_slack) * between(1, past_buffer, from_beyond) *
                positive(std::max(delay.mean, excess) + (front.shared * before_tail));
    const double time =
        shared_time(service.time, free_cycle(service) - service.time, own_stall, input.vcs);
    held = free.with_mean(std::clamp(time, free.mean, free.mean + excess));
  }
  const double more = overflow * positive(served.mean - held.mean);
  const double stall = std::max(own_stall, held.mean + more - free.mean);
  state.stall = {stall, 2 * stall * delay.residual()};
  state.felt = stall > 0 ? stall / std::max({stall, excess, own_stall > 0 ? delay.mean : 0}) : 0;
  state.hold = held + Moments{more, 2 * more * delay.residual()};
  state.hold.square += covariance(free, more);
  return overflow;
}

/// "Output queues".
double LoadedQueues::stored_wait(std::uint32_t id, const Turn& turn) const {
  const OutputState& state = outputs_[turn.output];
  const double paced = std::min(state.hold.mean, free_hold(queues_->inputs[id]).mean);
  const double all = queue_wait(load_ * queues_->outputs[turn.output].rate, state.regularity,
                                state.hold, state.hold.mean);
  const double alone =
      queue_wait(own_rate(turn), regularity(id, turn), state.hold.with_mean(paced), paced);
  return positive(all - alone) * state.pooling;
}

double LoadedQueues::unstored_share(const Turn& turn) const {
  const Service& service = queues_->outputs[turn.output].service;
  const OutputState& state = outputs_[turn.output];
  const double room = queues_->routers.output_buffer.value_or(0) / service.flits * state.hold.mean;
  const double scale =
      state.hold.residual() * (state.utilisation - own_load(turn)) / (1 - state.utilisation);
  const double share = scale > 0 ? std::exp(-room / (scale / state.utilisation)) : 0;
  return share > kRounding ? share : 0;
}

bool LoadedQueues::update_stored_input(std::uint32_t id) {
  const Input& input = queues_->inputs[id];
  const Service& service = input.service;
  InputState& state = inputs_[id];
  const double rate = load_ * input.rate;
  // The time for which a message that is not stored keeps its place at the input.
  Moments kept;
  for (const Turn& turn : input.turns) {
    const double same = turn.rate / input.rate;
    const double unstored = unstored_share(turn);
    if (unstored == 0) continue;
    const Contention met = contention(turn, {same});
    kept.mix_in(between(met.fresh, met.following, same) + outputs_[turn.output].stall,
                same * turn.outputs * unstored);
  }
  const Moments free = free_hold(input);
  Moments served = own_time(input) + kept;
  if (!input.is_source()) {
    const double places = input.vcs * std::max(1.0, service.fitting);
    const double past_slack =
        kept.mean > 0 ? std::exp(-service.slack / kept.residual() / places) : 0;
    const double more = kept.mean * past_slack * erlang_b(places - 1, rate * kept.mean);
    state.stall = {more, 2 * more * kept.residual()};
    state.hold = served = free + state.stall;
  }
  state.busy = state.utilisation = rate * served.mean;
  if (state.utilisation >= 1) return false;
  if (input.is_source()) {
    state.queueing = queue_wait(rate, load_ * input.regularity, served, served.mean) *
                     pooling(input.ways, state.busy) / input.ways;
  }
  return true;
}

}  // namespace flitsim::queueing
