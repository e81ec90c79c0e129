#include "sim/model/self_delay.h"

#include <algorithm>
#include <bitset>
#include <map>
#include <set>
#include <utility>

#include "core/random.h"
#include "routing/adapters/shrinking_header.h"
#include "routing/routing.h"
#include "switching/flow_control.h"
#include "switching/router.h"
#include "switching/routers/output_queued/output_queued.h"
#include "switching/routers/pipelined/pipeline.h"
#include "switching/routers/single_stage/single_stage.h"

namespace flitsim {
namespace {

constexpr Tick kZero{0};
constexpr std::string_view kIrregular =
    "its packets stall, and take their paths or VCs in no fixed order";
constexpr std::string_view kOtherMode = "it can stall, and its switching mode has no form for that";
constexpr std::string_view kExtraRoom =
    "its later packets may wait for the room that the flow control asks for";

SelfDelay no_form(std::string_view why) { return {.no_form = why}; }
SelfDelay loss(Tick time, std::string_view term) {
  return time > kZero ? SelfDelay{time, term} : SelfDelay{};
}

/// These two are given the network's `pipeline_of`, which is too slow to ask for at each hop.
Tick round_trip(const NetworkSetup& network, const Pipeline* stages, Channel channel, bool first,
                bool last) {
  const Timing& timing = network.timing;
  const Graph& graph = *network.graph;
  const LinkTiming& link = timing.links[graph.link_class(channel)];
  Tick loop = link.th + link.credit_delay - timing.header_delay;
  if (stages == nullptr) return last ? loop : loop + network.router->credit_loop(network);
  loop += last ? link.tw * network.framing.flit.count : stages->switch_delay;
  loop += graph.is_node(graph.source(channel)) ? stages->node_credit_processing
                                               : stages->credit_processing;
  return first ? loop : loop + stages->switch_delay + timing.switch_latency;
}

Tick delay_of_head(const NetworkSetup& network, const Pipeline* stages, bool first) {
  if (stages == nullptr || first) return network.timing.header_delay;
  return stages->route_delay + (stages->speculative ? kZero : stages->vc_delay);
}

/// A link of the path, and the router that sends on it.
struct Hop {
  Tick th;
  Tick tw;
  /// From when a flit that is no head starts on the link until its credit lets another start.
  Tick loop;
  /// What a head waits before the link, and the flits behind it do not.
  Tick head_delay;
  std::int64_t vcs = 1;
  std::int64_t buffer = 0;
};

/// The symbols are those of docs/validate.md.
class LoneMessage {
 public:
  LoneMessage(const NetworkSetup& network, const LatencyModel& model, Words size,
              const MessageRoute& route)
      : network_(network),
        stages_(pipeline_of(network)),
        route_(route),
        sent_(model.packets(size)),
        packet_flits_(network.framing.flits(sent_.first)),
        flits_((sent_.count - 1) * packet_flits_ + network.framing.flits(sent_.last)) {
    hops_.resize(route.path.size());
    for (std::size_t index = 0; index < hops_.size(); ++index) hops_[index] = hop(index);
    const auto [fastest, slowest] = std::ranges::minmax(hops_, {}, &Hop::tw);
    const auto [shallowest, deepest] = std::ranges::minmax(hops_, {}, &Hop::buffer);
    buffer_ = shallowest.buffer;
    equal_buffers_ = buffer_ == deepest.buffer;
    tw_ = slowest.tw;
    equal_speeds_ = fastest.tw == slowest.tw;
    flit_time_ = tw_ * network.framing.flit.count;
    const std::int64_t odd_words = sent_.first.count % network.framing.flit.count;
    whole_flits_ = sent_.count == 1 || odd_words == 0;
    shortest_flit_ = fastest.tw * (whole_flits_ ? network.framing.flit.count : odd_words);
  }

  /// Each cause has a form where it acts alone.
  SelfDelay delay() const {
    if (!has_textbook_mode() && can_bunch()) return no_form(kOtherMode);
    SelfDelay found;
    for (const SelfDelay& cause : {clock(), credits(), later_heads(), slow_switch()}) {
      if (!cause.no_form.empty()) return cause;
      if (cause.time == kZero) continue;
      if (!has_textbook_mode()) return no_form(kOtherMode);
      if (found.time > kZero) return no_form("several kinds of stall act on it together");
      found = cause;
    }
    return with_second_crossing(found);
  }

 private:
  Hop hop(std::size_t index) const {
    const Channel channel = route_.path[index];
    const LinkTiming& link = network_.timing.links[network_.graph->link_class(channel)];
    const bool first = index == 0;
    Hop made{link.th,
             link.tw,
             round_trip(network_, stages_, channel, first, index + 1 == route_.path.size()),
             delay_of_head(network_, stages_, first),
             route_.vcs.empty() || waits_for_empty_vcs() ? 1 : route_.vcs[index],
             network_.buffer_of(channel)};
    // A protected ring keeps room for one more packet, as if the buffer were shorter by that.
    if (sent_.count > 1 && network_.flow_control->next_in_ring(channel))
      made.buffer -= packet_flits_;
    return made;
  }

  /// The terms for stalls are those of wormhole, cut-through and store-and-forward switching.
  bool has_textbook_mode() const {
    const bool awaits = sent_.awaited > Words{0};
    if (sent_.whole) return network_.mode->holds_link() && (sent_.stored || !awaits);
    return !awaits && network_.mode->room(packet_flits_) == 1;
  }
  /// Whether flits that a router has held back can then catch up with others, or mingle with them.
  bool can_bunch() const {
    if (sent_.count == 1) return !equal_speeds_ && flits_ > buffer_;
    return !equal_speeds_ || !is_regular() || std::ranges::max(hops_, {}, &Hop::vcs).vcs > 1;
  }
  /// Whether the path has a router with pipeline stages in it.
  bool is_staged() const { return stages_ != nullptr && hops_.size() > 1; }
  bool has_speedup() const { return is_staged() && stages_->switch_tw > kZero; }
  /// Then only an escape VC is sure to take a packet that follows another.
  bool waits_for_empty_vcs() const { return sent_.count > 1 && network_.routing->has_escape(); }
  bool is_regular() const {
    return route_.paths == MessageRoute::Paths::one && route_.vcs_in_turn && !waits_for_empty_vcs();
  }
  bool passes_a_router_twice() const {
    std::set<Vertex> routers;
    for (const Channel channel : route_.path) routers.insert(network_.graph->source(channel));
    return routers.size() < route_.path.size();
  }
  bool crosses_a_channel_twice() const {
    // Most paths do not even have two channels with the same hash, which spares the sort.
    std::bitset<4096> seen;
    const auto is_new = [&](Channel channel) {
      auto bit = seen[scramble(channel.index) % seen.size()];
      return static_cast<bool>(bit.flip());
    };
    if (std::ranges::all_of(route_.path, is_new)) return false;
    std::vector<Channel> channels(route_.path.begin(), route_.path.end());
    std::ranges::sort(channels);
    return std::ranges::adjacent_find(channels) != channels.end();
  }
  Tick packet_time() const { return tw_ * sent_.first.count; }
  Tick longest_head_delay() const {
    return std::ranges::max(hops_, {}, &Hop::head_delay).head_delay;
  }

  /// A clock or a batch makes a flit wait for as long as its phase dictates.
  SelfDelay clock() const {
    if (stages_ == nullptr) return {};
    if (is_staged() && stages_->batches && flits_ > 1 &&
        (network_.timing.switch_latency > shortest_flit_ || passes_a_router_twice() ||
         (sent_.count > 1 && stages_->route_delay > packet_time()))) {
      return no_form("its flits wait for the batches of a router's stages");
    }
    const auto on_beat = [&](Tick time) { return time.count % flit_time_.count == 0; };
    if (stages_->clocked &&
        !(tw_.count % stages_->switch_tw.count == 0 && on_beat(network_.timing.ts) &&
          on_beat(network_.timing.switch_latency) && on_beat(stages_->route_delay) &&
          on_beat(stages_->vc_delay) && on_beat(stages_->switch_delay) && whole_flits_ &&
          std::ranges::all_of(hops_, on_beat, &Hop::th))) {
      return no_form("it meets the routers' clocks out of phase");
    }
    return {};
  }

  /// The longest that a credit can take, with the delays of a head and of a clock.
  Tick longest_loop(std::size_t index) const {
    const bool last = index + 1 == hops_.size();
    return hops_[index].loop + (last ? kZero : hops_[index + 1].head_delay) +
           (last ? kZero : tw_ * sent_.awaited.count) + (has_speedup() ? flit_time_ * 2 : kZero);
  }

  /// The least time in which the message can use up the credits of one VC of a link.
  Tick time_to_fill(const Hop& link) const {
    const std::int64_t slots = link.buffer - (network_.mode->room(packet_flits_) - 1);
    const Tick shortfall = flit_time_ * packet_flits_ - packet_time();
    return flit_time_ * slots -
           (sent_.count > 1 ? shortfall * divide_up(slots, packet_flits_) : kZero) +
           packet_time() * ((link.vcs - 1) * (link.buffer / packet_flits_));
  }

  SelfDelay credits() const {
    const bool waits_for_tail = stages_ != nullptr && stages_->waits_for_tail_credit;
    if (stages_ != nullptr && stages_->switch_tw > kZero && !whole_flits_ &&
        (flits_ > buffer_ || waits_for_tail)) {
      return no_form("the credits of its short flits queue behind a faster switch");
    }
    const bool needs_extra_room = sent_.count > 1 && network_.flow_control->adds_room();
    if (needs_extra_room && !network_.flow_control->protects_rings()) return no_form(kExtraRoom);
    // In a protected ring the last packet takes as many as the others.
    const std::int64_t slots = needs_extra_room ? sent_.count * packet_flits_ : flits_;
    std::vector<Hop> stalling;
    for (std::size_t index = 0; index < hops_.size(); ++index) {
      const Hop& link = hops_[index];
      if (waits_for_tail && link.vcs < sent_.count &&
          longest_loop(index) > packet_time() * (link.vcs - 1) + shortest_flit_) {
        return no_form("its packets wait for each other's tail credits");
      }
      const std::int64_t on_one_vc = link.vcs < sent_.count ? slots : packet_flits_;
      if (on_one_vc > link.buffer && longest_loop(index) > time_to_fill(link)) {
        stalling.push_back(link);
      }
    }
    if (stalling.empty()) return {};
    if (needs_extra_room) return no_form(kExtraRoom);
    if (dynamic_cast<const OutputQueuedType*>(network_.router) != nullptr) {
      return no_form("short buffers stall it, and output buffers return its credits early");
    }
    if (!has_textbook_mode()) return no_form(kOtherMode);
    const Tick cycle = std::ranges::min(network_.timing.links, {}, &LinkTiming::tw).tw *
                       network_.framing.flit.count;
    const bool heads_wait = longest_head_delay() > kZero;
    if (has_speedup() || (stages_ != nullptr && stages_->holds_switch) ||
        (is_staged() && stages_->switch_delay > std::min(shortest_flit_, cycle))) {
      return no_form("short buffers stall it in routers that act only at certain times");
    }
    if ((!equal_speeds_ && (heads_wait || sent_.whole || stages_ != nullptr)) ||
        (sent_.count > 1 && heads_wait)) {
      return no_form("short buffers stall it together with head delays or links of unequal speed");
    }
    if (!is_regular()) return no_form(kIrregular);
    if (!equal_buffers_) return unequal_buffer_stall(stalling);
    if (sent_.whole) return whole_packet_stall();
    const Hop& longest = *std::ranges::max_element(hops_, {}, &Hop::loop);
    // Where the first link holds a packet up, the next waits at the source.
    if (packet_flits_ > buffer_ && std::ranges::min(hops_, {}, &Hop::vcs).vcs > 1 &&
        equal_speeds_ && longest.loop == hops_.front().loop) {
      return loss(stream_stall(packet_flits_) * (sent_.count - 1) +
                      stream_stall(network_.framing.flits(sent_.last)),
                  "sum(floor((f-1)/B))*(R - B*tf)");
    }
    if (longest.vcs > 1 || !whole_flits_) {
      return no_form("short buffers stall packets that differ in their VCs or end in short flits");
    }
    return loss(stream_stall(flits_), (heads_wait && stages_ != nullptr) || !equal_speeds_
                                          ? "floor((F-1)/B)*(R - B*tf) - hidden"
                                          : "floor((F-1)/B)*(R - B*tf)");
  }

  /// Each bufferful of flits after the first goes once round a credit loop, at best the longest.
  /// But credits start to come back only behind the head: if that gets as far as link `far` first,
  /// they come back through each loop on the way, and the head delays further on are hidden. So
  /// is the last flit's time on a slow link, if it stalls after that link.
  Tick stream_stall(std::int64_t flits) const {
    const std::int64_t rounds = (flits - 1) / buffer_;
    const auto idle = [&](std::size_t index) { return hops_[index].loop - flit_time_ * buffer_; };
    const std::int64_t last_words = (sent_.last.count - 1) % network_.framing.flit.count + 1;
    const auto hidden_time = [&](std::size_t from) {
      if (equal_speeds_) return kZero;
      return (tw_ - std::ranges::max(std::span(hops_).subspan(from), {}, &Hop::tw).tw) * last_words;
    };
    Tick most;
    Tick hidden;
    Tick idle_ahead;
    for (std::size_t far = hops_.size(); far-- > 0; hidden += hops_[far].head_delay) {
      idle_ahead = std::max(idle_ahead, idle(far));
      Tick longest = equal_speeds_ ? idle_ahead : std::max(kZero, idle(far));
      Tick on_the_way;
      for (std::int64_t back = 0; back <= std::min<std::int64_t>(rounds, far); ++back) {
        if (back > 0) {
          on_the_way += idle(far - back);
          longest = std::max(longest, idle(far - back));
        }
        most = std::max(most,
                        on_the_way + longest * (rounds - back) - hidden - hidden_time(far - back));
      }
    }
    return most;
  }

  /// Links whose buffers cover their loops add nothing, so the form stands if the others are alike.
  SelfDelay unequal_buffer_stall(const std::vector<Hop>& stalling) const {
    const Hop& longest = *std::ranges::max_element(stalling, {}, &Hop::loop);
    if (sent_.count > 1 || sent_.whole || !equal_speeds_ || longest_head_delay() > kZero ||
        std::ranges::count(stalling, longest.buffer, &Hop::buffer) != std::ssize(stalling)) {
      return no_form("buffers of unequal depth stall it");
    }
    return loss((longest.loop - flit_time_ * longest.buffer) * ((flits_ - 1) / longest.buffer),
                "floor((F-1)/B)*(R - B*tf)");
  }

  /// A head waits for the credit of the flit that makes room for all of its packet.
  SelfDelay whole_packet_stall() const {
    if (sent_.last != sent_.first || !whole_flits_ ||
        std::ranges::max(hops_, {}, &Hop::vcs).vcs > 1) {
      return no_form("short buffers stall packets that differ in their VCs or their sizes");
    }
    const std::int64_t held = buffer_ / packet_flits_;
    Tick loop;
    for (std::size_t index = 0; index < hops_.size(); ++index) {
      loop = std::max(loop, longest_loop(index));
    }
    const Tick idle = loop - flit_time_ * (buffer_ - packet_flits_ + 1);
    return loss(idle * ((sent_.count - 1) / held), "floor((k-1)/floor(B/f))*(R - (B-f+1)*tf)");
  }

  /// Each head after the first starts its delays only when the packet before it has left.
  SelfDelay later_heads() const {
    if (sent_.count == 1 || longest_head_delay() == kZero) return {};
    const bool one_vc = std::ranges::max(hops_, {}, &Hop::vcs).vcs == 1;
    if (!equal_speeds_ || has_speedup() || (sent_.stored && !one_vc && sent_.last != sent_.first)) {
      return no_form("the head delays of its later packets partly overlap other waits");
    }
    if (route_.paths != MessageRoute::Paths::one ||
        (!is_regular() && (stages_ != nullptr || sent_.stored))) {
      return no_form(kIrregular);
    }
    if (stages_ == nullptr) {
      return loss(longest_head_delay() * (sent_.count - 1), "(k-1)*header_delay");
    }
    if (one_vc) return loss(longest_head_delay() * (sent_.count - 1), "(k-1)*head_delay");
    const std::int64_t fewest = std::ranges::min(hops_, {}, &Hop::vcs).vcs;
    if (fewest == sent_.count || packet_time() * (fewest - 1) >= longest_head_delay()) return {};
    return no_form("the head delays of its later packets partly overlap other waits");
  }

  /// A VC asks for the switch for one flit at a time.
  SelfDelay slow_switch() const {
    if (!is_staged() || flits_ == 1 || stages_->switch_delay <= shortest_flit_) return {};
    if (sent_.count > 1 || !equal_speeds_ || has_speedup() || stages_->holds_switch) {
      return no_form("a switch_delay longer than a flit holds up some of its flits and not others");
    }
    return loss((stages_->switch_delay - flit_time_) * (flits_ - 1), "(F-1)*(switch_delay - tf)");
  }

  /// A bus or half-duplex link that the path crosses twice carries the message twice, and is never
  /// idle once the head is back, which takes D.
  SelfDelay with_second_crossing(const SelfDelay& stall) const {
    const Graph& graph = *network_.graph;
    if (graph.media() == 0 && !crosses_a_channel_twice()) return stall;
    const Tick duration = tw_ * (sent_.first * (sent_.count - 1) + sent_.last).count;
    const Tick at_router = router_latency(network_);
    // How long after its due time the tail may still be on a link, or in the router beyond it.
    const Tick lag = equal_speeds_ ? kZero : (longest_head_delay() + at_router) * std::ssize(hops_);
    // By medium or else by channel: when the head last reached it, and by which channel.
    std::map<std::pair<Medium, Channel>, std::pair<Tick, Channel>> reached;
    Tick now;
    std::vector<Tick> overlaps;
    bool same_channel = false;
    for (std::size_t index = 0; index < hops_.size(); ++index) {
      const Channel channel = route_.path[index];
      const Medium medium = graph.medium(channel);
      const auto [entry, is_new] =
          reached.try_emplace({medium, medium == kNoMedium ? channel : Channel{0}}, now, channel);
      const auto [then, before] = std::exchange(entry->second, {now, channel});
      const Tick overlap = duration - (now - then);
      if (!is_new &&
          (stall.time > kZero || overlap + lag + (before == channel ? at_router : kZero) > kZero)) {
        overlaps.push_back(overlap);
        same_channel = same_channel || before == channel;
      }
      now += hops_[index].th + at_router + hops_[index].tw * sent_.awaited.count;
    }
    if (overlaps.empty() || (sent_.stored && sent_.count == 1)) return stall;
    if (!has_textbook_mode()) return no_form(kOtherMode);
    // The form follows from how that router arbitrates.
    const bool is_single_stage = dynamic_cast<const SingleStageType*>(network_.router) != nullptr;
    const bool flows_evenly = sent_.whole ? sent_.count == 1 : flit_time_ * flits_ == duration;
    if (overlaps.size() > 1 || same_channel || !flows_evenly || stall.time > kZero ||
        !equal_speeds_ || !is_single_stage || longest_head_delay() > kZero ||
        (flits_ > buffer_ && hops_.size() > 2)) {
      return no_form("it crosses a link twice, and is in its own way there");
    }
    return loss(overlaps.front(), "(m*tw - D)");
  }

  const NetworkSetup& network_;
  /// Null unless the routers are pipelined.
  const Pipeline* stages_;
  const MessageRoute& route_;
  LatencyModel::Packets sent_;
  /// The least on the path.
  std::int64_t buffer_ = 0;
  bool equal_buffers_ = true;
  std::int64_t packet_flits_;
  std::int64_t flits_;
  std::vector<Hop> hops_;
  /// Both are of the slowest link.
  Tick tw_;
  Tick flit_time_;
  bool equal_speeds_ = true;
  /// These two leave out the message's last flit, which holds up no other.
  bool whole_flits_ = true;
  Tick shortest_flit_;
};

/// No path is quicker than one of as many links that are all as good as the best.
Tick least_latency(const Timing& timing, Words size, std::int64_t hops) {
  return timing.ts + std::ranges::min(timing.links, {}, &LinkTiming::th).th * hops +
         std::ranges::min(timing.links, {}, &LinkTiming::tw).tw * size.count;
}

}  // namespace

Tick credit_round_trip(const NetworkSetup& network, Channel channel, bool first, bool last) {
  return round_trip(network, pipeline_of(network), channel, first, last);
}

Tick head_delay(const NetworkSetup& network, bool first) {
  return delay_of_head(network, pipeline_of(network), first);
}

SelfDelay self_delay(const NetworkSetup& network, const LatencyModel& model, Words size,
                     const MessageRoute& route) {
  if (route.path.empty()) return {};
  const LatencyModel::Packets sent = model.packets(size);
  const bool paths_alike = route.paths == MessageRoute::Paths::equally_long &&
                           model.has_equal_links() && network.graph->media() == 0 &&
                           (sent.awaited == Words{0} || sent.last == sent.first);
  if (route.paths != MessageRoute::Paths::one && !paths_alike) {
    const auto hops = static_cast<std::uint32_t>(route.path.size());
    return {
        .time = least_latency(network.timing, size, hops) - model.latency(size, hops, route.path),
        .no_form = "its packets take paths that differ in time"};
  }
  if (network.router->is_bufferless()) return {};
  const SelfDelay delay = LoneMessage(network, model, size, route).delay();
  if (delay.time == Tick{0} || ShrinkingHeader::of(network.routing) == nullptr) return delay;
  return {.time = Tick{0}, .no_form = "a header that shrinks hides a part of its stalls"};
}

}  // namespace flitsim
