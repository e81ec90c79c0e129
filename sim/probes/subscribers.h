#pragma once

#include <vector>

#include "sim/probes/probe.h"

namespace flitsim {

/// The probes of a run, by the event that they want.
struct Subscribers {
  /// Also makes the network report what the probe wants.
  void add(Probe& probe, NetworkSetup& network) {
    const Probe::Events wants = probe.events();
    const bool in_order = wants.in_order || wants.taken;
    if (wants.measured) measured.push_back(&probe);
    if (wants.delivered) delivered.push_back(&probe);
    if (wants.delivered && !(wants.any_order_in_tick && in_order)) sorted.push_back(&probe);
    if (wants.spent) spent.push_back(&probe);
    if (wants.forwarded) forwarded.push_back(&probe);
    if (wants.crossed) crossed.push_back(&probe);
    if (wants.taken) taken.push_back(&probe);
    if (wants.sampled) sampled.push_back(&probe);
    network.report_hops |= wants.forwarded;
    network.report_every_packet |= wants.forwarded && !wants.merged_hops;
    network.report_flits |= wants.crossed;
    if (wants.crossed) {
      network.report_only_at_nodes =
          wants.only_at_nodes && (crossed.size() == 1 || network.report_only_at_nodes);
    }
    network.record_paths |= wants.paths;
    network.report_in_order |= in_order;
  }

  void drop_satisfied() {
    for (std::vector<Probe*>* probes : {&measured, &delivered, &sorted}) {
      std::erase_if(*probes, [](const Probe* probe) { return probe->has_enough(); });
    }
  }

  std::vector<Probe*> measured;
  std::vector<Probe*> delivered;
  /// Those of `delivered` that need the deliveries sorted.
  std::vector<Probe*> sorted;
  std::vector<Probe*> spent;
  std::vector<Probe*> forwarded;
  std::vector<Probe*> crossed;
  std::vector<Probe*> taken;
  std::vector<Probe*> sampled;
};

}  // namespace flitsim
