#include "sim/model/job_model.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <deque>

#include "core/random.h"
#include "sim/config/protocol_settings.h"
#include "sim/config/scenario.h"
#include "sim/model/latency.h"
#include "traffic/ideal_network.h"
#include "traffic/protocol_layer.h"
#include "traffic/schedule/longest_path.h"

namespace flitsim {
namespace {

/// Each message takes the closed form of a path that the routing offers it.
class alignas(64) EmptyNetwork final : public IdealNetwork {
 public:
  explicit EmptyNetwork(const NetworkSetup& network)
      : network_(network),
        model_(network),
        known_(std::bit_ceil(std::min(kKnownPerNode * network.graph->nodes(), kMostKnown))) {}

  /// A schedule sends the same few messages again and again, so it pays to remember their times.
  Transit carry(const Message& message, Tick /*start*/) override {
    const std::uint64_t pair =
        (std::uint64_t{message.source.index} << 32U) + message.destination.index;
    Known& known = known_[scramble(pair) & (known_.size() - 1)];
    if (known.pair == pair && known.size == message.size) return known.transit;
    const std::uint64_t starts = network_.routing->starts(message.source, message.destination);
    find_path(message, starts);
    const Transit transit = along_path(message.size);
    if (starts == 1) known = {pair, message.size, transit};
    return transit;
  }

 private:
  static constexpr std::size_t kKnownPerNode = 16;
  static constexpr std::size_t kMostKnown = 1 << 16;

  struct Known {
    std::uint64_t pair = ~std::uint64_t{0};
    Words size;
    Transit transit;
  };

  Transit along_path(Words size) const {
    const Timing& timing = network_.timing;
    const auto hops = static_cast<std::uint32_t>(path_.size());
    const Tick delivered = model_.transit(size, hops, path_);
    if (path_.empty()) return {delivered, delivered};
    const std::int64_t words = network_.framing.on_wire(size).count;
    Tick sent = timing.header_delay + (link(path_.front()).tw * words);
    if (network_.mode->acknowledges()) {
      for (const Channel channel : path_) sent += 2 * link(channel).th;
    }
    return {std::min(sent, delivered), delivered};
  }

  const LinkTiming& link(Channel channel) const {
    return network_.timing.links[network_.graph->link_class(channel)];
  }

  /// From a start that depends on the message, by the first candidate that is not an escape.
  void find_path(const Message& message, std::uint64_t starts) {
    const Routing& routing = *network_.routing;
    const Graph& graph = *network_.graph;
    const Node source = message.source;
    const Node destination = message.destination;
    const std::uint64_t which =
        scale_below(Random(network_.seed, message.id, Purpose::route)(), starts);
    Header header{source, destination, routing.start(source, destination, which)};
    path_.clear();
    if (source == destination && !graph.hangs_off_switch(source)) return;
    do {
      if (path_.size() > std::size_t{kMostVcs} * graph.channels()) {
        throw InputError("the routing can loop; 'flitsim check' shows where");
      }
      candidates_.clear();
      routing.route(header, candidates_);
      const Candidate& hop = *std::ranges::min_element(candidates_.all(), {}, &Candidate::escape);
      path_.push_back(graph.channel(header.at, hop.port));
      header = {graph.target(path_.back()), destination, hop.state};
    } while (!header.arrived());
  }

  const NetworkSetup& network_;
  LatencyModel model_;
  Candidates candidates_;
  std::vector<Channel> path_;
  /// By a hash of the pair of nodes.
  std::vector<Known> known_;
};

/// The forms were derived for a topology's usual routing.
bool routes_as_usual(const Scenario& scenario) {
  const std::string& name = scenario.used().find("routing")->find("type")->text();
  if (scenario.used().find("routing")->find("file") != nullptr) return false;
  return name == scenario.topology().default_routing || name == "dimension_order" || name == "xy" ||
         name == "ecube";
}

bool applies(const ClosedForm& form, const Scenario& scenario) {
  const NetworkSetup& network = scenario.network();
  const Timing& timing = network.timing;
  if (form.multi_hop && (network.mode->stores() || router_latency(network) > Tick{0})) return false;
  return LatencyModel(network).has_equal_links() && network.graph->media() == 0 &&
         !network.graph->has_failures() && network.ports == 1 && !network.mode->acknowledges() &&
         network.framing.header == Words{0} && timing.header_delay == Tick{0} &&
         routes_as_usual(scenario);
}

Term time_term(const char* symbol, Tick time, const Clock& clock) {
  return {symbol, clock.format(time), static_cast<long double>(time.count)};
}

/// A single rank sends nothing, and so waits for nothing.
Term with_lead_in(Term form, const Job& job, const Scenario& scenario) {
  const Clock& clock = scenario.clock();
  const LeadIn lead = lead_in(job, scenario.timing());
  if (form.value() == 0) return form;
  if (const Tick copy = scenario.timing().copy; copy > Tick{0} && lead.copied > Words{0}) {
    form = Term("block", lead.copied.count) * time_term("copy", copy, clock) + form;
  }
  if (lead.startup > Tick{0}) form = time_term("ts", lead.startup, clock) + form;
  return lead.launch == Tick{0} ? form : time_term("launch", lead.launch, clock) + form;
}

/// The job's time if each message takes its latency on an empty network.
JobModel critical_path(const Job& job, const Scenario& scenario, Threads threads) {
  const NetworkSetup& network = scenario.network();
  const WorkloadSetup setup{scenario.clock(), scenario.timing()};
  std::deque<EmptyNetwork> copies;
  const auto transit = [&empty = copies.emplace_back(network)](const Message& message) {
    return empty.carry(message, Tick{0});
  };
  if (const auto time = longest_path(job, setup, network.ports == 1, transit)) {
    return {*time, "critical path", {}};
  }

  const std::uint32_t nodes = network.graph->nodes();
  const auto run = start_job(job, nodes, setup);
  const Tick least_th = std::ranges::min(network.timing.links, {}, &LinkTiming::th).th;
  const std::size_t ranks = job.nodes.size();
  const auto protocols = protocol_layer(*run, scenario);
  Workload& workload = protocols ? static_cast<Workload&>(*protocols) : *run;
  const std::uint32_t groups =
      workload.is_local() && least_th > Tick{0} ? threads.for_nodes(ranks) : 1;

  IdealNetwork::Division division{{}, std::vector<std::uint32_t>(nodes), least_th, threads.sparing};
  while (copies.size() < groups) copies.emplace_back(network);
  for (EmptyNetwork& copy : copies) division.networks.push_back(&copy);
  for (std::size_t rank = 0; rank < ranks; ++rank) {
    division.group_of[job.nodes[rank].index] = static_cast<std::uint32_t>(rank * groups / ranks);
  }
  IdealNetwork::run_divided(division, workload, network.ports == 1);
  return {run->completion(), "critical path", {}, run->reported_time()};
}

}  // namespace

TimeTerms time_terms(const Job& job, const Scenario& scenario) {
  const Clock& clock = scenario.clock();
  const auto term = [&](const char* symbol, Tick time) { return time_term(symbol, time, clock); };
  const LinkTiming& link = scenario.timing().links.front();
  TimeTerms terms{term("ts", scenario.timing().ts), term("th", link.th), term("tw", link.tw),
                  term("tc", clock.ticks(job.tc))};
  if (scenario.timing().protocols.empty()) return terms;
  const MessageProtocol& protocol = scenario.timing().protocol(
      job.largest_message.value_or(scenario.traffic()->largest_message()));
  terms.ts = term("ts", protocol.ts);
  if (protocol.delay > Tick{0}) terms.ts = terms.ts + term("delay", protocol.delay);
  if (protocol.rendezvous) terms.ts = terms.ts + 2 * (terms.th + terms.tw);
  if (protocol.payload < protocol.of) {
    const long double share = static_cast<long double>(protocol.payload) / protocol.of;
    terms.tw = terms.tw / Term("efficiency", fmt::format("{:g}", share), share);
  }
  return terms;
}

JobModel model_job(const Job& job, const Scenario& scenario, Threads threads) {
  if (!job.form || !applies(*job.form, scenario)) return critical_path(job, scenario, threads);
  const Term form = with_lead_in(job.form->formula(time_terms(job, scenario)), job, scenario);
  const Tick time{std::llround(form.value())};
  // The form has the times of one protocol, so it fails if the messages use several.
  if (!scenario.timing().protocols.empty()) {
    JobModel path = critical_path(job, scenario, threads);
    if (path.time != time) return path;
  }
  return {time, form.symbols(), form.numbers()};
}

JobResult job_result(const ScheduleRun& run, const Scenario& scenario, Threads threads) {
  const Job& job = run.job();
  JobResult result{&job, run.completion(), model_job(job, scenario, threads), run.messages()};
  result.ranks.reserve(job.nodes.size());
  for (Rank rank = 0; rank < std::ssize(job.nodes); ++rank) result.ranks.push_back(run.times(rank));
  result.part = run.setup().part;
  result.runs = run.runs();
  result.phases = run.phases();
  result.reported = run.reported_time();
  if (result.runs == 1) return result;
  JobModel& model = result.model;
  model.time = checked_product(model.time, result.runs);
  model.reported = checked_product(model.reported, result.runs);
  model.formula = "repeat*(" + model.formula + ")";
  if (!model.numbers.empty()) {
    model.numbers = std::to_string(result.runs) + "*(" + model.numbers + ")";
  }
  return result;
}

}  // namespace flitsim
