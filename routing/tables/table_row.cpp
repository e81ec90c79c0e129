#include "routing/tables/table_row.h"

namespace flitsim {

PackedPaths::PackedPaths(const Graph& graph, const PathGraph& paths)
    : phases_(static_cast<std::size_t>(
          std::ranges::max(paths.states, {}, &PathGraph::State::phase).phase + 1)),
      bytes_(size(graph, phases_)) {
  // By state: the place of its bit for arc 0, which may wrap round.
  std::vector<std::size_t> origins(paths.states.size());
  for (std::size_t i = 0; i < origins.size(); ++i) {
    const auto [router, phase] = paths.states[i];
    std::uint8_t& ample = bytes_[record(graph, router)];
    ample = std::max(ample, static_cast<std::uint8_t>(phase));
    origins[i] =
        8 * (entry(graph, router, phase) + sizeof(Worth)) - graph.channel(router, Port{0}).index;
  }
  const std::span<std::uint8_t> bytes = bytes_;
  for (const PathGraph::Step& step : paths.steps) {
    const std::size_t bit = origins[step.from] + step.arc.index;
    bytes[bit / 8] |= 1U << (bit % 8);
  }
}

void PackedPaths::weigh(const Graph& graph, const PathGraph& paths, PathWeights& weights) {
  weights.find(paths);
  for (std::size_t i = PathGraph::kArrived + 1; i < paths.states.size(); ++i) {
    const Worth value = to_worth(weights.worth(i));
    const auto [router, phase] = paths.states[i];
    std::memcpy(&bytes_[entry(graph, router, phase)], &value, sizeof value);
  }
}

TargetRow::TargetRow(const RouterGraph& routers, const FastestPaths& fastest,
                     const std::function<void(std::uint8_t, const PathGraph&, PackedPaths&)>& use)
    : by_speed(routers.speeds.size()) {
  const auto pack = [&](std::uint8_t speed) {
    if (!by_speed[speed].empty()) return speed;
    const PathGraph paths = fastest.at(speed).graph();
    use(speed, paths, by_speed[speed] = PackedPaths(routers.graph, paths));
    return speed;
  };
  const auto count = static_cast<std::uint8_t>(by_speed.size());
  if (fastest.has_one_speed()) {
    pack(count - 1);
    return;
  }
  for (Vertex at; at.index < routers.graph.vertices(); ++at.index) {
    for (std::uint8_t speed = 0; speed < count; ++speed) {
      speeds.push_back(pack(fastest.speed_for({at, speed})));
    }
  }
}

}  // namespace flitsim
