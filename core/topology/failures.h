#pragma once

#include "core/config/options.h"
#include "core/setting.h"
#include "core/topology/topology.h"

namespace flitsim {

inline constexpr Option kFailedLinks{
    "failed_links", Option::Type::any, Option::kOptional,
    "a list of pairs, such as [[0, 1]]; or random ones: {count: N} or {fraction: F}"};
inline constexpr Option kFailedSwitches{"failed_switches", Option::Type::any, Option::kOptional,
                                        "a list of switches or routers, whose nodes die too; or "
                                        "random ones: {count: N} or {fraction: F}"};

/// Marks as failed the channels that these two options name. If nodes die, it adds the view
/// `Living`. Random failures leave the living connected; if listed ones do not, throws
/// `CutNetwork`.
void apply_failures(Topology& topology, const Options& options, const Setting& setting);

}  // namespace flitsim
