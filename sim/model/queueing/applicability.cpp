#include "sim/model/queueing/applicability.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "routing/adapters/shrinking_header.h"
#include "sim/model/load_bound.h"
#include "switching/routers/output_queued/output_queued.h"
#include "switching/routers/pipelined/pipeline.h"
#include "switching/routers/single_stage/single_stage.h"
#include "traffic/shared_signals.h"

namespace flitsim::queueing {

void refuse(std::string_view reason) {
  throw InputError(fmt::format("the queueing model does not apply: {}", reason));
}

void require_known_network(const Scenario& scenario) {
  const NetworkSetup& network = scenario.network();
  if (!has_router<SingleStageType>(network) && !has_router<PipelinedType>(network) &&
      !has_router<OutputQueuedType>(network)) {
    refuse("it knows only the single_stage, pipelined and output_queued routers");
  }
  if (shares_signals(scenario.topology()))
    refuse("messages wait for the signals that topology.control shares");
  if (ShrinkingHeader::of(network.routing) != nullptr)
    refuse("port_words changes a packet's length at every hop");
  const SwitchingMode& mode = *network.mode;
  if (mode.holds_path()) refuse("it is a model of packet switching, and a circuit holds its path");
  const bool wormhole = mode.room(kMostWords.count) == 1 && mode.awaited(kMostWords.count) == 0;
  if (!wormhole && !mode.holds_link()) {
    refuse("it knows only wormhole, cut-through and store-and-forward switching");
  }
  if (!network.timing.protocols.empty()) refuse("it does not know timing.protocols");
  if (network.has_priorities()) {
    refuse("it serves all messages alike, and router.classes gives some of them priority");
  }
}

std::vector<Stream> streams_of(const Scenario& scenario) {
  if (scenario.traffic() == nullptr) refuse("the config has no traffic");
  const Traffic& traffic = *scenario.traffic();
  if (traffic.finite() || traffic.load_changes(scenario.clock()).first_burst != kNever) {
    refuse(
        "it gives the steady state of a load that lasts, and some of this traffic ends; use "
        "uniform, hotspot, permutation or flows with a 'load' and no 'until'");
  }
  const std::vector<Leg> legs = traffic.legs();
  if (std::ranges::any_of(legs, &Leg::answers) || traffic.throttled() ||
      traffic.has_endpoint_queues()) {
    refuse(
        "it assumes sources that never wait for the network, and with 'reply', 'outstanding' or "
        "'queue' they do");
  }
  std::vector<Stream> all;
  for (const Leg& leg : legs) {
    const auto* load = dynamic_cast<const SteadyLoad*>(leg.demand);
    if (load == nullptr) refuse("this kind of traffic does not describe its sizes and arrivals");
    for (SteadyLoad::Stream& stream : load->streams()) {
      if (!stream.trial_time) {
        refuse("it needs arrivals that have no memory: traffic.injection bernoulli or poisson");
      }
      all.push_back({std::move(stream), leg.traffic_class, leg.source_queue});
    }
  }
  if (offered_load(scenario) == 0) refuse("no node sends anything");
  return all;
}

}  // namespace flitsim::queueing
