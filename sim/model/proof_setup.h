#pragma once

#include "routing/analysis/deadlock.h"
#include "sim/config/scenario.h"

namespace flitsim {

/// The deadlock proof of the scenario's routers, over all pairs.
ProofSetup proof_setup(const Scenario& scenario);

}  // namespace flitsim
