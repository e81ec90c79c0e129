#include <algorithm>

#include "core/read.h"
#include "core/registry.h"
#include "routing/selection.h"

namespace flitsim {
namespace {

constexpr Option kEvery{"every", Option::Type::integer, "8",
                        "the flit times between a router's reports to its neighbours"};
constexpr std::int64_t kLongestInterval = 1'000'000;

/// In 64ths of a flit, so that distant queues still count.
std::int64_t load_of(const Offer& port) { return 64 * port.queued + port.congestion; }

/// Regional congestion awareness, after Gratz, Grot and Keckler: a port's load is its own queue and
/// those further on in the same direction, each counting 3/4 as much as the one before.
class Regional final : public Selection {
 public:
  explicit Regional(std::int64_t interval) : interval_(interval) {}

  std::size_t pick(std::span<const Offer> offers, std::uint64_t /*random*/) const override {
    return static_cast<std::size_t>(std::ranges::min_element(offers, {}, load_of) - offers.begin());
  }

  std::int64_t report_interval() const override { return interval_; }

  /// A link leads straight on if it changes the vertex's number by as much as the one before. Where
  /// none does, all that do not lead back count alike.
  std::int64_t report(const Graph& graph, Channel incoming,
                      std::span<const Offer> ports) const override {
    // `Graph::source` would take a search.
    const auto is_sender = [&](Vertex other) {
      return other.index < graph.vertices() &&
             incoming.index - graph.channel(other, Port{0}).index < graph.degree(other);
    };
    const Vertex at = graph.target(incoming);
    std::int64_t total = 0;
    std::int64_t count = 0;
    for (const Offer& port : ports) {
      const Vertex next = graph.neighbor(at, port.port);
      if (is_sender(Vertex{2 * at.index - next.index})) return load_of(port) * 3 / 4;
      if (is_sender(next)) continue;
      total += load_of(port);
      ++count;
    }
    return count == 0 ? 0 : total * 3 / (4 * count);
  }

 private:
  std::int64_t interval_;
};

}  // namespace

void register_regional(Registry& registry) {
  registry.add<Selection>(
      {"regional", "the port with the shortest queues at it and further on", {kEvery}, {"rca"}},
      [](Options& options, const Setting& /*setting*/) -> std::unique_ptr<Selection> {
        return std::make_unique<Regional>(read_integer(options[kEvery], 1, kLongestInterval));
      });
}

}  // namespace flitsim
