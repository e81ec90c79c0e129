#include "switching/mode.h"

#include <fmt/core.h>

namespace flitsim {

Tick SwitchingMode::latency(const Trip& trip) const {
  return trips() * trip.flight + trip.framing.on_wire(trip.size).count * trip.tw;
}

std::string SwitchingMode::formula(const Notation& notation) const {
  return fmt::format("{}{} + {}*{}", acknowledges() ? "3*" : "", notation.flight, notation.message,
                     notation.tw);
}

}  // namespace flitsim
