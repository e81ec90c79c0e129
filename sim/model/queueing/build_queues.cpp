#include "sim/model/queueing/build_queues.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <map>
#include <tuple>

#include "core/topology/link_timing.h"
#include "routing/analysis/flow_walk.h"
#include "routing/analysis/turn_flows.h"
#include "sim/config/buffers.h"
#include "sim/model/latency.h"
#include "sim/model/load_bound.h"
#include "sim/model/queueing/applicability.h"
#include "sim/model/queueing/service_times.h"
#include "switching/allocator.h"
#include "switching/node_ports.h"

namespace flitsim::queueing {
namespace {

/// Setting up and solving a link's queues takes as long as so many steps of routing.
constexpr double kStepsPerLink = 40;

/// Refuses the model as soon as it would take too long, or too much memory.
class Budget {
 public:
  explicit Budget(double most_steps) : most_steps_(most_steps) {}

  void spend(double steps) {
    steps_ += steps;
    if (steps_ <= most_steps_) return;
    refuse(fmt::format("following all the routes would take more than the limit of {:.0e} steps",
                       most_steps_));
  }
  void keep(std::size_t entries) {
    spend(kStepsPerEntry * static_cast<double>(entries));
    entries_ += entries;
    if (entries_ <= kMostEntries) return;
    refuse("its tables of turns and of kinds of path would pass the limit of ten million entries");
  }

 private:
  static constexpr double kStepsPerEntry = 2;
  /// They take about a gigabyte.
  static constexpr std::size_t kMostEntries = 10'000'000;

  double most_steps_;
  double steps_ = 0;
  std::size_t entries_ = 0;
};

Routers routers_of(const NetworkSetup& network) {
  const Pipeline* stages = pipeline_of(network);
  const Allocator* allocator = stages == nullptr ? network.allocator : stages->switch_allocator;
  Routers routers{
      .interleave = !network.mode->holds_link() && (stages == nullptr || !stages->holds_switch),
      .store = network.mode->stores(),
      .match_fully = allocator != nullptr && !allocator->is_separable(),
      .output_buffer = {}};
  if (const auto* type = dynamic_cast<const OutputQueuedType*>(network.router)) {
    routers.output_buffer = static_cast<double>(type->output_buffers().flits_each(network));
  }
  return routers;
}

/// The channels in groups that a lone message cannot tell apart.
class LinkKinds {
 public:
  LinkKinds(const NetworkSetup& network, bool by_flight) {
    const Graph& graph = *network.graph;
    std::map<std::tuple<Tick, Tick, Tick, std::int64_t, bool>, std::uint32_t> known;
    std::vector<bool> medium_seen(graph.media());
    for (Channel channel; channel.index < graph.channels(); ++channel.index) {
      const LinkTiming& link = network.timing.links[graph.link_class(channel)];
      const auto [entry, is_new] =
          known.try_emplace({by_flight ? link.th : Tick{0}, link.tw,
                             by_flight ? credit_round_trip(network, channel, true, true) : Tick{0},
                             by_flight ? network.buffer_of(channel) : 0,
                             network.flow_control->next_in_ring(channel).has_value()},
                            channels_.size());
      if (is_new) channels_.emplace_back();
      kinds_.push_back(entry->second);
      const Medium medium = graph.medium(channel);
      if (is_new || medium == kNoMedium || !medium_seen[medium.index])
        channels_[entry->second].push_back(channel);
      if (medium != kNoMedium) medium_seen[medium.index] = true;
    }
  }

  std::span<const std::uint32_t> by_channel() const { return kinds_; }
  std::size_t count() const { return channels_.size(); }
  Channel example(std::size_t kind) const { return channels_[kind].front(); }
  /// Channels of those kinds, and as far as possible none twice.
  std::vector<Channel> path(std::span<const std::uint32_t> kinds) const {
    std::vector<std::size_t> used(count());
    std::vector<Channel> channels;
    for (const std::uint32_t kind : kinds) {
      channels.push_back(channels_[kind][used[kind]++ % channels_[kind].size()]);
    }
    return channels;
  }

 private:
  std::vector<std::uint32_t> kinds_;
  std::vector<std::vector<Channel>> channels_;
};

/// Sums over all streams, for a channel or a port. Each term is weighted by its rate.
struct Totals {
  double rate = 0;
  Service service;
  /// The rates that may take each set of VCs.
  std::vector<std::pair<VcMask, double>> open;
  /// For an injection port: the sum over its processes of rate squared times trial time.
  double squares = 0;
  /// As `TurnFlows::apart`.
  double apart = 0;

  void allow(VcMask vcs, double amount) {
    const auto same = std::ranges::find(open, vcs, &std::pair<VcMask, double>::first);
    (same == open.end() ? open.emplace_back(vcs, 0) : *same).second += amount;
  }
  double vcs() const {
    double total = 0;
    double either = 0;
    for (const auto& [one, rate_of_one] : open) {
      total += rate_of_one;
      for (const auto& [other, rate_of_other] : open)
        either += rate_of_one * rate_of_other * std::popcount(one | other);
    }
    return std::max(1.0, either / (total * total));
  }
  Totals& operator+=(const Totals& more) {
    rate += more.rate;
    apart += more.apart;
    service.mix_in(more.service, 1);
    for (const auto& [mask, amount] : more.open) allow(mask, amount);
    return *this;
  }
};

struct TurnTotals {
  std::uint32_t from = 0;
  std::uint32_t to = 0;
  double rate = 0;
  double time = 0;
  double head_delay = 0;
  double same_source = 0;
  double own_flow = 0;
};

class Builder {
 public:
  Builder(const Scenario& scenario, Budget& budget)
      : scenario_(scenario),
        budget_(budget),
        network_(scenario.network()),
        graph_(*network_.graph),
        channels_(graph_.channels()),
        model_(network_),
        kinds_(network_, true),
        path_kinds_(network_, buffer_that_ends_stalls(network_).has_value()),
        offered_(offered_load(scenario)),
        entering_(channels_ + graph_.nodes()),
        ejected_(channels_ + graph_.nodes()) {}

  LoadSetup setup(const Demand& demand) const {
    return {scenario_.topology(), scenario_.routing(), demand, scenario_.timing()};
  }

  void add_stream(const Stream& stream) {
    // Only output queues gain from spraying.
    const bool several_packets = has_router<OutputQueuedType>(network_) &&
                                 std::ranges::any_of(stream.sizes, [&](const Sizes::Share& each) {
                                   return model_.packets(each.size).count > 1;
                                 });
    const TurnFlows flows =
        turn_flows(setup(*stream.demand), path_kinds_.by_channel(), several_packets,
                   [this](std::size_t entries) { budget_.keep(entries); });
    if (!flows.exact) {
      refuse(
          "it needs an oblivious routing, whose paths do not depend on congestion, and this one "
          "is adaptive");
    }
    const ServiceTimes times(network_, model_, stream.sizes,
                             std::max(1, class_of(stream).vcs / network_.routing->vc_classes()));
    const double per_flow = 1 / (times.words() * offered_);
    add_paths(flows, stream, times, per_flow);
    add_turns(flows, stream, times, per_flow);
    add_sources(flows, stream, per_flow);
    for (std::uint32_t channel = 0; channel < channels_; ++channel)
      entering_[channel].apart += flows.apart[channel] * per_flow;
    for (const TurnFlows::VcClass& used : flows.vc_classes) {
      entering_[used.channel.index].allow(vcs_of(stream, used.vc_class), used.flow * per_flow);
    }
  }

  BuiltQueues finish() && {
    built_.queues.routers = routers_of(network_);
    add_stations();
    link_turns();
    complete(built_.queues);
    built_.closed_form /= messages_;
    built_.self_delay /= messages_;
    return std::move(built_);
  }

 private:
  bool is_port(std::uint32_t end) const { return end >= channels_; }
  Tick tw_of(std::uint32_t end) const {
    const Timing& timing = network_.timing;
    return is_port(end) ? timing.base.tw : timing.links[graph_.link_class(Channel{end})].tw;
  }
  double th_of(Channel channel) const {
    return real(network_.timing.links[graph_.link_class(channel)].th);
  }
  TrafficClass class_of(const Stream& stream) const {
    return network_.classes.empty() ? TrafficClass{.vcs = network_.vcs}
                                    : network_.classes[stream.traffic_class];
  }
  VcMask vcs_of(const Stream& stream, std::uint8_t vc_class) const {
    const TrafficClass own = class_of(stream);
    if (own.link) refuse("a class that keeps to one plane does not follow the routing");
    const VcMask vcs = vc_class == kAnyVc ? Routing::first_vcs(own.vcs)
                                          : network_.routing->vcs_of(vc_class, own.vcs);
    return vcs << static_cast<unsigned>(own.first_vc);
  }

  void add_paths(const TurnFlows& flows, const Stream& stream, const ServiceTimes& times,
                 double per_flow) {
    for (const TurnFlows::Path& path : flows.paths) {
      const std::vector<Channel> channels = path_kinds_.path(path.kinds);
      budget_.spend(static_cast<double>(channels.size() * stream.sizes.size()));
      // These links only stand for the path's own, whose flight times are added by their turns.
      for (const Channel channel : channels)
        built_.closed_form -= path.flow * per_flow * th_of(channel);
      const auto hops = static_cast<std::uint32_t>(channels.size());
      MessageRoute route{channels};
      for (const auto& [size, share] : stream.sizes) {
        const double rate = path.flow * per_flow * share;
        route.vcs.assign(hops, std::min<std::int64_t>(times.vcs(), model_.packets(size).count));
        messages_ += rate;
        built_.closed_form += rate * real(model_.latency(size, hops, channels));
        const SelfDelay own = self_delay(network_, model_, size, route);
        built_.self_delay +=
            rate * (own.no_form.empty() ? real(own.time) : times.worst_stall(size, channels));
      }
    }
  }

  void add_turns(const TurnFlows& flows, const Stream& stream, const ServiceTimes& times,
                 double per_flow) {
    // By channel: its flow, and the part of that which ends at its far end.
    std::vector<std::array<double, 2>> onward(channels_);
    for (const TurnFlows::Turn& turn : flows.turns) {
      if (is_port(turn.from)) continue;
      onward[turn.from][0] += turn.flow;
      if (is_port(turn.to)) onward[turn.from][1] += turn.flow;
    }
    // By kind of link, by whether it is a path's first, and by whether it is the last.
    std::vector<std::array<std::array<Service, 2>, 2>> on_link(kinds_.count());
    for (std::size_t kind = 0; kind < kinds_.count(); ++kind) {
      for (const bool first : {false, true}) {
        on_link[kind][first ? 1 : 0] = {times.on_link(kinds_.example(kind), first, false),
                                        times.on_link(kinds_.example(kind), first, true)};
      }
    }
    std::map<Tick, Service> at_port;
    if (turns_.empty()) turns_.reserve(flows.turns.size());
    for (const TurnFlows::Turn& turn : flows.turns) {
      const double rate = turn.flow * per_flow;
      // A port runs at the speed of the link beside it.
      const Tick tw = tw_of(is_port(turn.to) ? turn.from : turn.to);
      const auto [known, is_new] = at_port.try_emplace(tw);
      if (is_new) known->second = times.at_port(tw);
      const Service& port = known->second;
      turns_.push_back({turn.from, turn.to, rate, rate * port.time,
                        is_port(turn.to) ? 0 : rate * times.head_delays(port, is_port(turn.from)),
                        rate * turn.same_pair * per_flow, rate * turn.own_pair * per_flow});
      if (is_port(turn.from)) {
        Totals& source = entering_[turn.from];
        source.rate += rate;
        source.service.mix_in(port, rate);
        source.allow(VcMask{1} << (stream.source_queue % network_.queues % kMostVcs), rate);
      }
      Totals& to = is_port(turn.to) ? ejected_[turn.from] : entering_[turn.to];
      to.rate += rate;
      if (is_port(turn.to)) {
        to.service.mix_in(port, rate);
        to.allow(vcs_of(stream, kAnyVc), rate);
        continue;
      }
      built_.closed_form += rate * th_of(Channel{turn.to});
      const auto& variants = on_link[kinds_.by_channel()[turn.to]][is_port(turn.from) ? 1 : 0];
      const auto [all, ending] = onward[turn.to];
      const double last = all > 0 ? ending / all : 1;
      to.service.mix_in(variants[0], rate * (1 - last));
      to.service.mix_in(variants[1], rate * last);
    }
  }

  void add_sources(const TurnFlows& flows, const Stream& stream, double per_flow) {
    const double trial = stream.trial_time.value_or(0);
    if (trial == 0) return;
    // By source: the sum of its processes' squared flows.
    std::vector<double> squares(graph_.nodes());
    if (stream.process_per_pair) {
      const LoadSetup load = setup(*stream.demand);
      const FunctionDemand demand = demand_in_words(load);
      for (Node node; node.index < graph_.nodes(); ++node.index) {
        demand.senders_to(node,
                          [&](Node source, double flow) { squares[source.index] += flow * flow; });
      }
    } else {
      for (const TurnFlows::Turn& turn : flows.turns) {
        if (is_port(turn.from)) squares[turn.from - channels_] += turn.flow;
      }
      for (double& flow : squares) flow *= flow;
    }
    const LoadLinks links(scenario_.topology());
    for (Node node; node.index < graph_.nodes(); ++node.index) {
      entering_[channels_ + node.index].squares +=
          squares[node.index] * per_flow * per_flow * trial * real(links.tw(node, network_.timing));
    }
  }

  static Station station(const Totals& totals, std::uint32_t place, double copies) {
    Station made{.rate = totals.rate / copies,
                 .service = {},
                 .vcs = totals.vcs(),
                 .ways = copies,
                 .same_path = 1 - (totals.apart / totals.rate),
                 .copies = copies,
                 .place = place};
    made.service.mix_in(totals.service, 1 / totals.rate);
    return made;
  }

  Vertex far_end(std::uint32_t end) const {
    return is_port(end) ? Vertex{end - channels_} : graph_.target(Channel{end});
  }

  /// Ends that have the same key share an output.
  template <class Key>
  void add_outputs(const std::vector<Totals>& totals, std::uint32_t count,
                   std::vector<std::uint32_t>& output_of, const Key& key, bool ejects) {
    std::vector<Output>& outputs = built_.queues.outputs;
    std::map<std::uint32_t, std::vector<std::uint32_t>> groups;
    for (std::uint32_t end = 0; end < count; ++end) {
      if (totals[end].rate > 0) groups[key(end)].push_back(end);
    }
    output_of.assign(count, kNone);
    for (const auto& [unused, ends] : groups) {
      Totals sum;
      double squares = 0;
      for (const std::uint32_t end : ends) {
        sum += totals[end];
        squares += totals[end].rate * totals[end].rate;
        output_of[end] = static_cast<std::uint32_t>(outputs.size());
      }
      const Vertex to = far_end(ends.front());
      outputs.push_back({ejects ? station(sum, channels_ + to.index, std::max(network_.ports, 1))
                                : station(sum, ends.front(), 1)});
      // Each channel of a medium has VCs of its own.
      if (!ejects) outputs.back().vcs *= sum.rate * sum.rate / squares;
    }
  }

  void add_stations() {
    Queues& queues = built_.queues;
    const auto ends = static_cast<std::uint32_t>(entering_.size());
    const auto wire = [&](std::uint32_t end) {
      const Medium medium = graph_.medium(Channel{end});
      return medium == kNoMedium ? end : channels_ + medium.index;
    };
    const auto port = [&](std::uint32_t end) {
      return network_.ports == kAllPorts ? end : far_end(end).index;
    };
    add_outputs(entering_, channels_, link_of_, wire, false);
    add_outputs(ejected_, ends, ejection_of_, port, true);
    const std::vector<std::uint32_t> ports = ports_by_node(network_);
    input_of_.assign(ends, kNone);
    queues.inputs.reserve(std::ranges::count_if(entering_, [](auto& end) { return end.rate > 0; }));
    std::map<std::pair<Vertex, Vertex>, std::vector<std::uint32_t>> parallel;
    for (std::uint32_t end = 0; end < ends; ++end) {
      if (entering_[end].rate <= 0) continue;
      input_of_[end] = static_cast<std::uint32_t>(queues.inputs.size());
      Input made{station(entering_[end], end, is_port(end) ? ports[end - channels_] : 1)};
      // GCC 12 may overwrite its default, which lies in the padding of the base.
      made.feeder = is_port(end) ? kNone : link_of_[end];
      if (is_port(end)) {
        made.regularity = entering_[end].squares / entering_[end].rate / made.copies;
      } else {
        queues.outputs[made.feeder].feeds.push_back(input_of_[end]);
        if (network_.routing->choice() != Routing::Choice::oblivious)
          parallel[{graph_.source(Channel{end}), far_end(end)}].push_back(made.feeder);
      }
      queues.inputs.push_back(std::move(made));
    }
    for (const auto& [unused, outputs] : parallel) {
      for (const std::uint32_t output : outputs)
        queues.outputs[output].ways = static_cast<double>(outputs.size());
    }
  }

  void link_turns() {
    Queues& queues = built_.queues;
    std::vector<std::size_t> position(queues.outputs.size());
    if (!std::ranges::is_sorted(turns_, {}, &TurnTotals::from))
      std::ranges::stable_sort(turns_, {}, &TurnTotals::from);
    for (const TurnTotals& total : turns_) {
      const bool ejects = is_port(total.to);
      const std::uint32_t to = ejects ? ejection_of_[total.from] : link_of_[total.to];
      if (input_of_[total.from] == kNone || to == kNone) continue;
      Input& input = queues.inputs[input_of_[total.from]];
      const Output& output = queues.outputs[to];
      if (position[to] >= input.turns.size() || input.turns[position[to]].output != to) {
        position[to] = input.turns.size();
        input.turns.push_back({.output = to, .outputs = output.copies, .inputs = input.copies});
      }
      Turn& turn = input.turns[position[to]];
      turn.rate += total.rate;
      turn.time += total.time;
      turn.same_source += total.same_source;
      turn.own_flow += total.own_flow;
      turn.head_delay += total.head_delay;
    }
    for (Input& input : queues.inputs) {
      for (Turn& turn : input.turns) {
        turn.time /= turn.rate;
        turn.same_source /= turn.rate * turn.outputs;
        turn.own_flow /= turn.rate;
        turn.head_delay /= turn.rate;
        turn.rate /= turn.inputs * turn.outputs;
      }
    }
  }

  const Scenario& scenario_;
  Budget& budget_;
  const NetworkSetup& network_;
  const Graph& graph_;
  std::uint32_t channels_;
  LatencyModel model_;
  LinkKinds kinds_;
  /// Where no credit is ever missed, a link's flight time only adds to the latency.
  LinkKinds path_kinds_;
  double offered_;
  /// By end, as `TurnFlows::Turn::from` numbers them: all that enters a router by it, and the part
  /// of that which leaves by an ejection port.
  std::vector<Totals> entering_;
  std::vector<Totals> ejected_;
  std::vector<TurnTotals> turns_;
  /// By end: its input, the output that sends on it, and the ejection port that it leads to.
  std::vector<std::uint32_t> input_of_;
  std::vector<std::uint32_t> link_of_;
  std::vector<std::uint32_t> ejection_of_;
  double messages_ = 0;
  BuiltQueues built_;
};

}  // namespace

BuiltQueues build_queues(const Scenario& scenario, double most_steps) {
  require_known_network(scenario);
  const Graph& graph = scenario.topology().graph;
  const double ends = graph.channels() + graph.nodes();
  Budget budget(most_steps);
  budget.spend(kStepsPerLink * ends);
  const std::vector<Stream> streams = streams_of(scenario);
  for (const Stream& stream : streams) {
    budget.spend(ends);
    budget.spend(
        walk_cost({scenario.topology(), scenario.routing(), *stream.demand, scenario.timing()}));
  }
  Builder builder(scenario, budget);
  for (const Stream& stream : streams) builder.add_stream(stream);
  return std::move(builder).finish();
}

}  // namespace flitsim::queueing
