#include "switching/routers/single_stage/single_stage.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "core/error.h"
#include "routing/selection.h"
#include "switching/kernel/fabric.h"
#include "switching/routers/single_stage/circuit.h"
#include "switching/routers/single_stage/fast_forward/trains.h"
#include "switching/routers/single_stage/instances/instances.h"
#include "switching/routers/single_stage/missed_links.h"

namespace flitsim {
namespace {

using namespace engine;
using namespace engine::single_stage;

/// With so many flits in a message, its convoys save more than bursts would.
constexpr std::int64_t kLongMessage = 64;
/// With so many packets, they save more than a varied network costs.
constexpr std::int64_t kManyPackets = 32;
constexpr std::int64_t kHugeMessage = std::int64_t{1} << 36U;

/// Whether the `Uniform` features serve the mode.
bool suits_uniform(const NetworkSetup& setup, const Layout& layout) {
  if (!layout.holds_link) return !layout.awaits && !layout.needs_room && !layout.acknowledges;
  // A mode answers for one length at a time. Any that treats short packets differently shows here.
  constexpr std::int64_t kLengthsAsked = 4096;
  const auto is_whole = [&](std::int64_t flits) {
    return setup.mode->room(flits) == flits &&
           setup.mode->awaited(flits) == (layout.awaits ? flits : 0);
  };
  for (std::int64_t flits = 1; flits < layout.longest; flits += 1 + flits / kLengthsAsked) {
    if (!is_whole(flits)) return false;
  }
  return is_whole(layout.longest) && has_packet_bursts(setup, layout) && !setup.report_flits;
}

/// Which of the router's instances serves a network.
struct Plan {
  explicit Plan(const NetworkSetup& setup) : layout(setup) {
    const Routing& routing = *setup.routing;
    const std::int64_t flits = setup.framing.flits(setup.largest_message);
    // An allocator has state that every grant changes, reports read every count, and a head that
    // shrinks keeps to no interval.
    const bool sees_every_flit = setup.allocator != nullptr ||
                                 setup.selection->report_interval() > 0 ||
                                 layout.shrinking_header != nullptr;
    // A convoy has to end before a 32-bit count of its flits would overflow.
    const bool is_huge = setup.framing.packet && flits > kHugeMessage;
    layout.uniform = layout.uniform && !is_huge;
    // A varied network has no instance without shortcuts.
    layout.plain = layout.plain && layout.uniform && !(layout.varied && sees_every_flit);
    layout.uniform =
        layout.plain || (layout.uniform && !sees_every_flit && suits_uniform(setup, layout));
    const bool is_long = layout.longest > kShortestTrain;
    const bool whole = has_whole_trains(setup, layout);
    // Where routes may differ, convoys need what the packets of a varied network record.
    if (whole && !sees_every_flit && !routing.deterministic() &&
        setup.framing.packets(setup.largest_message) >= kManyPackets &&
        routing.starts(Node{0}, Node{setup.graph->nodes() - 1}) == 1) {
      layout.varied = true;
    }
    const bool convoys = whole && forms_convoys(setup, layout) && flits >= kLongMessage;
    trains = !sees_every_flit &&
             (convoys || seeks_periods(setup, layout) || (is_long && setup.fast_forward.trains) ||
              has_packet_bursts(setup, layout) || (whole && layout.holds_link) ||
              (layout.uniform && !layout.plain));

    const bool reads_credits =
        routing.has_escape() ||
        (routing.choice() != Routing::Choice::oblivious && !routing.deterministic());
    bursts = setup.fast_forward.bursts && layout.plain && !sees_every_flit && !is_long &&
             layout.longest > 1 && setup.framing.flit == Words{1} && !reads_credits &&
             links_take_time(setup.timing);
    trains = trains || (layout.uniform && layout.varied && !bursts);
  }

  Make& instance() const {
    if (!layout.uniform) return trains ? make_general_with_trains : make_general;
    if (layout.varied) return trains ? make_varied_with_trains : make_varied_with_bursts;
    return trains ? make_uniform_with_trains : bursts ? make_plain_with_bursts : make_plain;
  }

  Layout layout;
  bool trains = false;
  bool bursts = false;
};

}  // namespace

void SingleStageType::complete(const NetworkSetup& network, const Clock& /*clock*/,
                               const Place& place, Findings& findings) {
  if (network.allocator != nullptr) note_ignored_priorities(network, {network.allocator}, findings);
  if (network.queues > kMostVcs) {
    throw InputError(place, fmt::format("with classes, each entry of the traffic is a VC of the "
                                        "injection port, so there can be {}, but there are {}",
                                        kMostVcs, network.queues));
  }
  if (!network.multicast || !network.mode->holds_path()) return;
  throw InputError(place,
                   "a circuit has one destination, so it cannot carry a multicast; use another "
                   "switching mode or a software broadcast");
}

std::unique_ptr<Network> SingleStageType::make(const NetworkSetup& network, Workload& workload,
                                               Observer& observer) const {
  Plan plan(network);
  plan.layout.require_ids_fit();
  Make& instance = plan.instance();
  return instance(network, std::move(plan.layout), workload, observer);
}

std::uint64_t SingleStageType::memory(const NetworkSetup& network) const {
  const Plan plan(network);
  const Layout& layout = plan.layout;
  return (!layout.uniform ? Fabric<Features<General>>::bytes_needed(network, layout)
          : layout.varied ? Fabric<Features<Varied<Plain>>>::bytes_needed(network, layout)
                          : Fabric<Features<Plain>>::bytes_needed(network, layout)) +
         (MissedLinks::are_counted(network) ? layout.vc_slots() * sizeof(MissedLinks::Count) : 0) +
         (layout.holds_path ? layout.vc_slots() * sizeof(CircuitHop) : 0) +
         (plan.trains ? TrainState::bytes_needed(layout) : 0);
}

void register_single_stage(Registry& registry) {
  registry.add<RouterType>(
      {"single_stage", "a head gets its VC and the switch in one step, and each flit the switch"},
      [](Options&, const Setting&) -> std::unique_ptr<RouterType> {
        return std::make_unique<SingleStageType>();
      });
}

}  // namespace flitsim
