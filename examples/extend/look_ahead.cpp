// A selection policy that weighs the congestion beyond the next router too.

#include <algorithm>

#include "core/registry.h"
#include "routing/selection.h"

namespace flitsim {
namespace {

/// In 64ths of a flit, so that averages keep some precision.
std::int64_t load_of(const Offer& port) { return 64 * port.queued + port.congestion; }

class LookAhead final : public Selection {
 public:
  std::size_t pick(std::span<const Offer> offers, std::uint64_t /*random*/) const override {
    return static_cast<std::size_t>(std::ranges::min_element(offers, {}, load_of) - offers.begin());
  }

  std::int64_t report_interval() const override { return 4; }

  /// Half the mean load of the ports that do not lead back, so each hop counts half as much.
  std::int64_t report(const Graph& graph, Channel incoming,
                      std::span<const Offer> ports) const override {
    const Vertex sender = graph.source(incoming);
    std::int64_t total = 0;
    std::int64_t count = 0;
    for (const Offer& port : ports) {
      if (graph.neighbor(graph.target(incoming), port.port) == sender) continue;
      total += load_of(port);
      ++count;
    }
    return count == 0 ? 0 : total / (2 * count);
  }
};

}  // namespace

void register_look_ahead(Registry& registry) {
  registry.add<Selection>({"look_ahead", "the port with the least load at and beyond it"},
                          [](Options&, const Setting&) -> std::unique_ptr<Selection> {
                            return std::make_unique<LookAhead>();
                          });
}

}  // namespace flitsim
