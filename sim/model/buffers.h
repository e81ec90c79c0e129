#pragma once

#include <cstdint>

#include "switching/network.h"

namespace flitsim {

/// The flits of the largest packet.
std::int64_t largest_packet_flits(const NetworkSetup& network);

/// The flits per VC with which a lone message never waits for a credit, on any class of link.
std::int64_t buffer_for_full_rate(const NetworkSetup& network);

/// `router.buffer` when the config does not give it. At least `buffer_for_full_rate`.
std::int64_t default_buffer(const NetworkSetup& network);

}  // namespace flitsim
