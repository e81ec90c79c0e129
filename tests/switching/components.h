#pragma once

#include <string>

#include "switching/flow_control.h"
#include "switching/mode.h"

// The built-in components, and some that only the tests have. All live as long as the program.

namespace flitsim {

const SwitchingMode* wormhole();
const SwitchingMode* cut_through();
const SwitchingMode* store_and_forward();
const SwitchingMode* circuit(bool acknowledged);
/// A head needs room for up to 3 flits, and awaits up to 20. Its packet holds only its VC.
const SwitchingMode* awaits_some();
/// A head needs room for its whole packet, which holds only its VC.
const SwitchingMode* interleaved_cut_through();

const FlowControl* credit_flow_control();
/// A head that leaves its source needs an empty VC.
const FlowControl* empty_at_source();

}  // namespace flitsim
