#pragma once

#include <string_view>

#include "sim/booksim/translation.h"
#include "sim/config/scenario.h"

// `--set` can take a translated config beyond BookSim's model, in which `Statistics` counts. These
// throw an InputError if it has.

namespace flitsim::booksim {

/// Each message is one packet with a flit for each word, from one terminal to one other.
void require_measurable(const Scenario& scenario);
/// The traffic still has the entries, replies and batches that BookSim's keys describe.
void require_same_classes(const Value& translated, const Value& traffic, Mode mode);

[[noreturn]] void refuse_to_measure(std::string_view what);

}  // namespace flitsim::booksim
