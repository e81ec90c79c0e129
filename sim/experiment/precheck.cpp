#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "core/memory.h"
#include "core/read.h"
#include "core/topology/families/multistage.h"
#include "core/topology/product.h"
#include "core/topology/reach.h"
#include "routing/adapters/shrinking_header.h"
#include "routing/adapters/switch_limits.h"
#include "routing/analysis/deadlock.h"
#include "routing/analysis/reachability.h"
#include "routing/analysis/route_map.h"
#include "sim/experiment/experiment.h"
#include "sim/model/proof_setup.h"
#include "switching/flow_control.h"
#include "switching/routers/single_stage/single_stage.h"
#include "traffic/shared_signals.h"

namespace flitsim {
namespace {

/// What the instruments and the traffic keep, besides the network.
constexpr std::uint64_t kBytesPerNode = 160;
constexpr std::uint64_t kBytesPerChannel = 8;
/// Networks this small are checked whatever their routing, because it costs nothing unless a huge
/// job must be gone through to find who sends to whom.
constexpr std::uint32_t kAlwaysCheckedNodes = 32;
/// A few seconds. A route that is missing from a larger network is met during the run.
constexpr double kMostCheckSteps = 1e8;
constexpr double kUnnoticedSteps = 1e7;

void check_memory(const NetworkSetup& network, const Traffic& traffic) {
  const std::uint64_t needed = estimate_memory(network) + kBytesPerNode * network.graph->nodes() +
                               kBytesPerChannel * network.graph->channels() +
                               traffic.extra_memory();
  const auto allowed = static_cast<std::uint64_t>(usable_memory());
  if (needed <= allowed) return;
  throw InputError(fmt::format(
      "this run needs about {} MiB of memory, past the limit of {} MiB that the process may use. "
      "Use fewer nodes, VCs or ports",
      needed >> 20U, allowed >> 20U));
}

/// Steady traffic fills its first links before anything arrives, however short the run.
void check_messages_in_flight(const NetworkSetup& network, const Traffic& traffic) {
  if (network.mode->holds_path()) return;
  double link_words = std::numeric_limits<double>::infinity();
  for (const LinkTiming& link : network.timing.links) {
    link_words = std::min(link_words, static_cast<double>(link.th / link.tw));
  }
  const auto longest = static_cast<double>(network.framing.on_wire(network.largest_message).count);
  const double credited_words = static_cast<double>(network.buffer) * network.vcs;
  double messages = 0;
  for (Node node{0}; node.index < network.graph->nodes(); ++node.index) {
    messages += std::min(std::min(traffic.load(node), 1.0) * link_words, credited_words) / longest;
  }
  require_memory(messages * sizeof(Message),
                 fmt::format("timing.th is {:.3g} times timing.tw, so the {:.3g} messages on the "
                             "links at once",
                             link_words, messages));
}

/// Every living node sends to each destination of the traffic.
class FromAnywhere final : public Demand {
 public:
  FromAnywhere(const Topology& topology, const Demand& traffic)
      : all_(topology), traffic_(traffic) {}
  void senders_to(Node destination, const Visitor& visit) const override {
    bool receives = false;
    traffic_.senders_to(destination, [&](Node /*source*/, double /*amount*/) { receives = true; });
    if (receives) all_.senders_to(destination, visit);
  }

 private:
  AllPairs all_;
  const Demand& traffic_;
};

/// Whether it would take long to go through a job's messages to find who sends to whom.
bool has_too_many_messages(const Demand* demand) {
  const auto* traffic = dynamic_cast<const Traffic*>(demand);
  return traffic != nullptr && traffic->work().messages > kMostCheckSteps;
}

void check_routes(const Scenario& scenario) {
  const Topology& topology = scenario.topology();
  const Routing& routing = scenario.routing();
  const Traffic& traffic = *scenario.traffic();
  const Place& place = scenario.used().find("routing")->place();
  if (has_too_many_messages(&traffic) ||
      estimate_stops(topology, routing, traffic) > kMostCheckSteps)
    return;
  require_routes(topology, routing, traffic, place);
  if (!scenario.network().router->is_bufferless()) return;

  const FromAnywhere deflected(topology, traffic);
  if (estimate_stops(topology, routing, deflected) > kMostCheckSteps) return;
  const std::vector<Unreachable> gaps = find_unreachable(topology, routing, deflected, 1);
  if (gaps.empty()) return;
  throw InputError(place, fmt::format("a flit may be deflected to any node, so each needs a route "
                                      "to the traffic's destinations: {}",
                                      gaps.front().reason));
}

/// Whether the component, or one that is part of it, has an option that passes the test.
bool has_option(const Value& component, bool (*test)(const Value::Entry&)) {
  return std::ranges::any_of(component.entries(), [test](const Value::Entry& option) {
    return test(option) || has_option(option.value, test);
  });
}

bool names_a_file(const Value::Entry& option) { return option.key == "file"; }

/// These find a path wherever there is one, and every network that is accepted is connected.
bool joins_every_pair(const Value& routing, const Topology& topology) {
  const std::string& name = routing.find("type")->text();
  if (name == "dimension_order") {
    return topology.view<CartesianProduct>() != nullptr && !topology.graph.has_failures();
  }
  return nodes_may_relay(topology) &&
         (name == "table" || name == "source" || name == "up_down" || name == "fault_tolerant");
}

bool drops_datelines(const Value::Entry& option) {
  return option.key == "dateline" && !read_flag(option.value);
}

bool strips_words(const Value::Entry& option) {
  return option.key == "port_words" && option.value.text() != "0";
}

void check_shrinking_header(const NetworkSetup& network, const Value& routing) {
  if (!has_option(routing, strips_words)) return;
  const auto refuse_if = [&](bool found, std::string_view reason) {
    if (!found) return;
    throw InputError(routing.place(), fmt::format("'port_words' {}; remove it", reason));
  };
  if (ShrinkingHeader::of(network.routing) == nullptr) {
    const Value* own = routing.find("port_words");
    refuse_if(own == nullptr, "works only where 'source' routes over the whole network");
    return;
  }
  refuse_if(dynamic_cast<const SingleStageType*>(network.router) == nullptr,
            "needs router.type: single_stage, whose flits may differ in length");
  refuse_if(network.multicast, "describes one path, and so not the tree of a multicast");
  refuse_if(network.mode->acknowledges(), "has no use where a probe reserves the path");
}

/// Whether a message may cross the stages twice, by way of another node.
bool turns_at_nodes(const Scenario& scenario) {
  bool turns = scenario.routing().each_of_two_phases() != nullptr;
  if (!has_option(*scenario.used().find("routing"), names_a_file)) return turns;
  const Topology& topology = scenario.topology();
  const std::size_t links = topology.view<Multistage>()->stages.size() + 1;
  for (Node to; to.index < topology.graph.nodes() && !turns; ++to.index) {
    scenario.traffic()->senders_to(to, [&](Node from, double /*amount*/) {
      turns = turns || trace_route(topology, scenario.routing(), from, to).steps.size() > links;
    });
  }
  return turns;
}

void check_shared_signals(const Scenario& scenario) {
  if (!shares_signals(scenario.topology())) return;
  const auto refuse_if = [&](bool refused, std::string_view reason) {
    if (!refused) return;
    throw InputError(scenario.used().find("topology")->find("control")->place(),
                     fmt::format("{} use 'control: switch'", reason));
  };
  refuse_if(
      scenario.network().multicast,
      "a shared signal sets its switches straight or cross, so they cannot copy a multicast;");
  refuse_if(scenario.network().endpoint_queues,
            "a pass could not end while a full 'queue' holds one of its messages; remove that, or");
  refuse_if(turns_at_nodes(scenario),
            "a pass sets the signals for one crossing of the stages, but this routing sends "
            "messages by way of other nodes; leave out 'routing', or");
}

std::vector<std::string> check_deadlock(const ProofSetup& setup, const FlowControl& flow_control) {
  if (has_too_many_messages(setup.demand) || proof_cost(setup) > kMostCheckSteps) {
    return {
        "the network or the job is too large to check this routing for deadlock before the run"};
  }
  const DeadlockProof proof = prove_deadlock_freedom(setup);
  if (proof.deadlock_free()) return {};
  return {fmt::format(
      "this routing can deadlock{}: {} channels may wait for each other in a cycle, which 'flitsim "
      "check' shows",
      flow_control.adds_room() && !flow_control.protects_rings()
          ? ", unless the flow control prevents it"
          : "",
      proof.cycle.size())};
}

}  // namespace

std::vector<std::string> check_before_run(const Scenario& scenario) {
  check_memory(scenario.network(), *scenario.traffic());
  check_messages_in_flight(scenario.network(), *scenario.traffic());
  // The built-in algorithms are known to serve whole networks of their own families.
  const Value& routing = *scenario.used().find("routing");
  check_shrinking_header(scenario.network(), routing);
  check_shared_signals(scenario);

  const Graph& graph = scenario.topology().graph;
  const bool is_small = graph.nodes() <= kAlwaysCheckedNodes &&
                        scenario.traffic()->work().messages <= kUnnoticedSteps;
  const bool unproven = has_option(routing, names_a_file) || is_small;
  const bool irregular =
      graph.has_failures() || has_option(*scenario.used().find("topology"), names_a_file);
  if (unproven || has_limited_switches(scenario.topology()) ||
      (irregular && !joins_every_pair(routing, scenario.topology()))) {
    check_routes(scenario);
  }
  std::vector<std::string> warnings;
  ProofSetup proof = proof_setup(scenario);
  proof.demand = scenario.traffic();
  const bool protects_rings = scenario.network().flow_control->protects_rings();
  const bool is_in_doubt =
      unproven || (has_option(routing, drops_datelines) && !protects_rings) ||
      ((scenario.routing().vc_classes() > 1 || protects_rings) && overlap_unevenly(proof.ranges));
  if (is_in_doubt && !scenario.network().router->is_bufferless()) {
    warnings = check_deadlock(proof, *scenario.network().flow_control);
  }
  const std::optional<ProofSetup> protocol = protocol_proof_setup(scenario);
  if (warnings.empty() && protocol && proof_cost(*protocol) <= kUnnoticedSteps &&
      !prove_deadlock_freedom(*protocol).deadlock_free()) {
    warnings.emplace_back(
        "this protocol can deadlock: requests and their answers may wait for each other in a cycle "
        "through the nodes' queues, which 'flitsim check' shows");
  }
  if (scenario.traffic()->finite() && (scenario.run().warmup || scenario.run().measure)) {
    warnings.emplace_back(
        "run.warmup and run.measure do not apply: this traffic ends, so it runs to its end and "
        "every message is measured");
  }
  return warnings;
}

}  // namespace flitsim
