#pragma once

#include "core/options.h"
#include "core/setting.h"
#include "core/topology/topology.h"

namespace flitsim {

inline constexpr Option kLinks{
    "links", Option::Type::any, Option::kOptional,
    "th, and tw or bandwidth, by class of link, such as {global: {th: 50}}"};

/// Sets the times that are not null, unless the class already has its own.
void time_link_class(LinkClass& link_class, const Value& th, const Value& tw,
                     const Value& bandwidth, const Setting& setting);

/// Applies the value of `links`.
void apply_link_timing(Topology& topology, const Value& links, const Setting& setting);

}  // namespace flitsim
