#pragma once

#include <array>

#include "core/config/options.h"

/// The keys of `router.pipeline`. `allocator`, `arbitration` and `classes` are read with `router`,
/// which takes them too.
namespace flitsim::key {

inline constexpr Option kAllocator{"allocator", Option::Type::component, "separable_input_first",
                                   "the allocator of both VCs and the switch"};
inline constexpr Option kVcAllocator{"vc_allocator", Option::Type::component, Option::kOptional,
                                     "the allocator of VCs, if it differs"};
inline constexpr Option kSwitchAllocator{"switch_allocator", Option::Type::component,
                                         Option::kOptional,
                                         "the allocator of the switch, if it differs"};
inline constexpr Option kArbitration{"arbitration", Option::Type::text, "round_robin",
                                     "round_robin; or oldest_first, by time of creation"};
inline constexpr Option kRouteDelay{"route_delay", Option::Type::time, "0",
                                    "the time to route a head"};
inline constexpr Option kVcDelay{"vc_delay", Option::Type::time, "0",
                                 "the time to allocate a VC to a head"};
inline constexpr Option kSwitchDelay{"switch_delay", Option::Type::time, "0",
                                     "the time to allocate the switch to each flit"};
inline constexpr Option kCreditProcessing{"credit_processing", Option::Type::time, "0",
                                          "the time until a credit counts at a switch"};
inline constexpr Option kNodeCreditProcessing{"node_credit_processing", Option::Type::time,
                                              Option::kOptional,
                                              "the same at a node; by default credit_processing"};
inline constexpr Option kSpeculative{"speculative", Option::Type::flag, "false",
                                     "a head asks for the switch while it asks for a VC"};
inline constexpr Option kHoldSwitch{"hold_switch", Option::Type::flag, "false",
                                    "a packet keeps its connection while its flits keep coming"};
inline constexpr Option kWaitForTailCredit{"wait_for_tail_credit", Option::Type::flag, "false",
                                           "a VC goes to the next packet only once it is empty"};
inline constexpr Option kCreditBeforeVc{"credit_before_vc", Option::Type::flag, Option::kOptional,
                                        "a head is given only a VC that has a credit"};
inline constexpr Option kOutputBuffer{"output_buffer", Option::Type::integer, Option::kOptional,
                                      "the flits that may wait between the switch and a link"};
inline constexpr Option kInputSpeedup{"input_speedup", Option::Type::integer, "1",
                                      "switch inputs for each link"};
inline constexpr Option kOutputSpeedup{"output_speedup", Option::Type::integer, "1",
                                       "switch outputs for each link"};
inline constexpr Option kInternalSpeedup{"internal_speedup", Option::Type::real, "1",
                                         "how many times faster than a link the switch runs"};
inline constexpr Option kClocked{"clocked", Option::Type::flag, "false",
                                 "switches and links keep to clocks that start at time 0"};
inline constexpr Option kBatchedStages{"batched_stages", Option::Type::flag, "false",
                                       "routing and crossing take no new work while they are busy"};
inline constexpr Option kDirectInjection{"direct_injection", Option::Type::flag, "false",
                                         "a node's queues take turns without the allocators"};
inline constexpr Option kLookahead{
    "lookahead", Option::Type::time, Option::kOptional,
    "a choice by queue lengths is made this long before the head sets out for the router"};
inline constexpr Option kClasses{
    "classes", Option::Type::list, Option::kOptional,
    "a {priority, vcs: [first, last]} for each class that the traffic names"};
inline constexpr std::array kPipelineKeys{kAllocator,    kVcAllocator,      kSwitchAllocator,
                                          kArbitration,  kRouteDelay,       kVcDelay,
                                          kSwitchDelay,  kCreditProcessing, kNodeCreditProcessing,
                                          kSpeculative,  kHoldSwitch,       kWaitForTailCredit,
                                          kInputSpeedup, kOutputSpeedup,    kInternalSpeedup,
                                          kClocked,      kBatchedStages,    kDirectInjection,
                                          kLookahead,    kClasses,          kCreditBeforeVc,
                                          kOutputBuffer};

inline constexpr Option kPipeline{"pipeline", Option::Type::any, Option::kOptional,
                                  "stages, allocators and speedups"};

}  // namespace flitsim::key
