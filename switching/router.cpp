#include "switching/router.h"

#include <algorithm>

#include "core/error.h"
#include "switching/allocator.h"
#include "switching/kernel/fabric.h"

namespace flitsim {

void RouterType::complete(const NetworkSetup& network, const Clock& /*clock*/, const Place& place,
                          Findings& /*findings*/) {
  const auto refuse_if = [&](bool unsuitable, const char* reason) {
    if (unsuitable) throw InputError(place, reason);
  };
  refuse_if(network.mode->holds_path(),
            "this router allocates its switch to each flit, but a circuit's data crosses switches "
            "that its head has set for good; use router.type: single_stage");
  refuse_if(network.multicast,
            "this router's switch joins an input to one output, so it cannot copy a multicast; use "
            "router.type: single_stage, or a software broadcast");
  refuse_if(network.timing.header_delay > Tick{0},
            "timing.header_delay is the time that a single-stage router takes over a head, and "
            "this router has delays of its own; leave it at 0");
}

void RouterType::note_ignored_priorities(const NetworkSetup& network,
                                         std::initializer_list<const Allocator*> allocators,
                                         Findings& findings) {
  if (!network.has_priorities() || std::ranges::all_of(allocators, &Allocator::heeds_priority))
    return;
  findings.notes.emplace_back(
      "the allocator ignores priority and age between inputs; the separable ones heed them");
}

std::uint64_t RouterType::memory(const NetworkSetup& network) const {
  return engine::Fabric<engine::General>::bytes_needed(network, engine::Layout(network));
}

}  // namespace flitsim
