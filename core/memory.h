#pragma once

#include <string_view>

#include "core/error.h"

namespace flitsim {

/// The least of the machine's memory and the limits set on this process and its control group.
double usable_memory();

/// Throws an InputError that names the limit if `what` would need more than `usable_memory`.
void require_memory(double bytes, std::string_view what, const Place& place = {});

}  // namespace flitsim
