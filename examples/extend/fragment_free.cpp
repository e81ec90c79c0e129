// A switching mode between cut-through and store-and-forward, as some Ethernet switches have: a
// router sends a packet on once its first few flits are in.

#include <fmt/core.h>

#include <algorithm>

#include "core/read.h"
#include "core/registry.h"
#include "switching/mode.h"

namespace flitsim {
namespace {

constexpr Option kFlits{"flits", Option::Type::integer, "4", "the flits that a router awaits"};

class FragmentFree final : public SwitchingMode {
 public:
  explicit FragmentFree(std::int64_t flits) : flits_(flits) {}

  std::int64_t awaited(std::int64_t flits) const override { return std::min(flits, flits_); }

  /// The fragment is stored before each link but the first. The link that then ends last decides.
  Tick latency(const Trip& trip) const override {
    const std::int64_t words = trip.framing.on_wire(trip.size).count;
    const std::int64_t fragment =
        std::min(trip.framing.flit * flits_, trip.framing.first_packet(trip.size)).count;
    Tick stored;
    Tick longest;
    for (std::int64_t hop = 0; hop < trip.hops; ++hop) {
      const Tick tw = trip.each_tw.empty() ? trip.tw : trip.each_tw[static_cast<std::size_t>(hop)];
      longest = std::max(longest, stored + tw * words);
      stored += tw * fragment;
    }
    return trip.flight + longest;
  }

  std::string formula(const Notation& terms) const override {
    return fmt::format("{} + ({} + (l-1)*fragment)*{}", terms.flight, terms.message, terms.tw);
  }

 private:
  std::int64_t flits_;
};

}  // namespace

void register_fragment_free(Registry& registry) {
  registry.add<SwitchingMode>(
      {"fragment_free", "a router sends a packet on once its first flits are in", {kFlits}},
      [](Options& options, const Setting&) -> std::unique_ptr<SwitchingMode> {
        return std::make_unique<FragmentFree>(read_integer(options[kFlits], 1, 1024));
      });
}

}  // namespace flitsim
