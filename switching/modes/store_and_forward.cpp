#include <fmt/core.h>

#include <algorithm>
#include <memory>

#include "core/registry.h"
#include "switching/mode.h"

namespace flitsim {
namespace {

/// The longest way through the grid of (packet, link): the first packet goes as far as some link,
/// the middle packets queue at the slowest link up to there, and the last goes on from it.
Tick over_unequal_links(const SwitchingMode::Trip& trip) {
  const std::int64_t packets = trip.framing.packets(trip.size);
  const std::int64_t full = trip.framing.first_packet(trip.size).count;
  const std::int64_t last = trip.framing.on_wire(trip.size).count - (packets - 1) * full;
  Tick ahead;
  for (const Tick tw : trip.each_tw) ahead += tw;
  if (packets == 1) return full * ahead;

  Tick behind;
  Tick slowest;
  Tick longest;
  for (const Tick tw : trip.each_tw) {
    behind += tw;
    slowest = std::max(slowest, tw);
    longest = std::max(longest, full * behind + (packets - 2) * full * slowest + last * ahead);
    ahead -= tw;
  }
  return longest;
}

class StoreAndForward final : public SwitchingMode {
 public:
  std::int64_t room(std::int64_t flits) const override { return flits; }
  std::int64_t awaited(std::int64_t flits) const override { return flits; }
  Hold hold() const override { return Hold::link; }

  Tick latency(const Trip& trip) const override {
    if (!trip.each_tw.empty()) return trip.flight + over_unequal_links(trip);
    const Words stored = trip.framing.first_packet(trip.size) * (trip.hops - 1);
    return SwitchingMode::latency(trip) + stored.count * trip.tw;
  }

  std::string formula(const Notation& terms) const override {
    if (!terms.several_packets) {
      return fmt::format("{}(th + {}*tw)", terms.equal_links ? "l*" : "sum", terms.message);
    }
    if (terms.equal_links) {
      return fmt::format("l*th + ({} + (l-1)*{})*tw", terms.message, terms.packet);
    }
    return fmt::format(
        "sum(th) + max_i({0}*sum(tw, j<=i) + (k-2)*{0}*max(tw, j<=i) + r*sum(tw, j>=i))",
        terms.packet);
  }
};

}  // namespace

void register_store_and_forward(Registry& registry) {
  registry.add<SwitchingMode>(
      {.name = "store_and_forward",
       .help = "Each router receives a whole packet before it sends any of it on."},
      [](Options&, const Setting&) -> std::unique_ptr<SwitchingMode> {
        return std::make_unique<StoreAndForward>();
      });
}

}  // namespace flitsim
