#pragma once

#include <array>

#include "core/config/options.h"

/// The keys of a config's `scale`.
namespace flitsim::scale_key {

using Type = Option::Type;

inline constexpr Option kNodes{"nodes", Type::list, Option::kOptional,
                               "the machine sizes, as a list or {from, to, factor}; by default the "
                               "powers of 2 that fit, up to the topology's own size"};
inline constexpr Option kMode{"mode", Type::list, "strong",
                              "strong keeps n; weak keeps the work per node; or a list of both"};
inline constexpr Option kIsoefficiency{"isoefficiency", Type::real, "0.5",
                                       "the efficiency to hold as the machine grows, or none"};
inline constexpr Option kRunTime{"run_time", Type::time, Option::kOptional,
                                 "for Amdahl's law: the program's time on one core"};
inline constexpr Option kSerialShare{"serial_share", Type::real, "0",
                                     "the share of run_time that nothing speeds up"};
inline constexpr Option kShares{"shares", Type::list, Option::kOptional,
                                "further shares with a speedup of their own: [{share, speedup}]"};
inline constexpr Option kCores{"cores", Type::integer, "1", "the cores of a node, or of each GPU"};
inline constexpr Option kGpus{"gpus", Type::integer, "1", "the GPUs of a node"};
inline constexpr Option kMessages{"messages", Type::integer, Option::kOptional,
                                  "the messages that each node sends in turn; by default the "
                                  "traffic's"};
inline constexpr Option kHops{"hops", Type::text, Option::kOptional,
                              "for the estimate: mean hops, as a number or a formula in the nodes "
                              "p; by default those of the simulated messages"};
inline constexpr Option kSwitchDelay{"switch_delay", Type::time, Option::kOptional,
                                     "for the estimate: a hop's time; by default th + "
                                     "switch_latency"};
inline constexpr Option kMessageTime{"message_time", Type::time, Option::kOptional,
                                     "for the estimate: instead of hops times switch_delay"};

inline constexpr std::array kAmdahlKeys{kSerialShare, kShares, kCores,       kGpus,
                                        kMessages,    kHops,   kSwitchDelay, kMessageTime};
inline constexpr std::array kKeys{kNodes,       kMode,   kIsoefficiency, kRunTime,
                                  kSerialShare, kShares, kCores,         kGpus,
                                  kMessages,    kHops,   kSwitchDelay,   kMessageTime};

}  // namespace flitsim::scale_key
