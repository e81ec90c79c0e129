#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <initializer_list>
#include <string>
#include <vector>

#include "sim/booksim/settings.h"
#include "sim/config/config.h"

namespace flitsim::booksim {

enum class Mode : std::uint8_t { latency, throughput, batch };

/// The flitsim config of the same experiment. Its values are placed at the BookSim keys that they
/// come from, so that an error names what the user wrote.
struct Translation {
  Config config;
  Mode mode = Mode::latency;
  std::vector<std::string> notes;
  /// By class: `injection_rate` in packets.
  std::vector<double> packet_rates;
};

Translation translate(const Settings& settings);

// The parts of `translate`, in order.

/// Returns the number of nodes.
std::uint32_t translate_network(const Settings& settings, Translation& into);
void translate_router(const Settings& settings, Translation& into);
void translate_traffic(const Settings& settings, std::uint32_t nodes, Translation& into);

/// The number of traffic classes.
std::size_t read_classes(const Settings& settings);
/// A number, or `time` for one that differs from run to run.
Value read_seed(const Value& value, std::vector<std::string>& notes);

/// A value that is worked out from another.
template <class Printable>
Value derived(const Printable& value, const Value& from) {
  return Value::scalar(fmt::format("{}", value), from.place());
}

inline Value map_of(const Value& from, std::initializer_list<Value::Entry> entries) {
  Value map = Value::map(from.place());
  for (const Value::Entry& entry : entries) map.append(entry.key, entry.value);
  return map;
}

inline Value component(std::string_view type, const Value& from,
                       std::initializer_list<Value::Entry> options = {}) {
  Value map = map_of(from, {{"type", derived(type, from)}});
  for (const Value::Entry& entry : options) map.append(entry.key, entry.value);
  return map;
}

}  // namespace flitsim::booksim
