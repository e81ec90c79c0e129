#include "routing/tables/packed_paths.h"

#include <ranges>
#include <utility>

namespace flitsim {

PackedPaths::PackedPaths(const Graph& graph, std::vector<LaneMask> arrivals, int phases)
    : stride_(bytes_per_phase(graph)),
      tops_(graph.vertices()),
      ample_(graph.vertices()),
      arrivals_(std::move(arrivals)) {
  bytes_.reserve(stride_ * static_cast<std::size_t>(phases));
}

void PackedPaths::add_phase() {
  bytes_.resize(bytes_.size() + stride_);
  std::uint8_t* const added = &bytes_[bytes_.size() - stride_];
  if (phases_++ > 0) std::copy_n(added - stride_, stride_, added);
}

[[gnu::flatten]] PathGraph PackedPaths::paths_from(const RouterGraph& routers, const Layers& layers,
                                                   std::span<const LaneMask> sources,
                                                   bool in_any_phase) const {
  // A slot is a phase and a router. After them comes one for having arrived.
  const auto count = static_cast<std::uint32_t>(tops_.size());
  const std::uint32_t arrived = static_cast<std::uint32_t>(phases_) * count;
  std::vector<LaneMask> all_reached(arrived);
  std::vector<std::uint32_t> numbers(arrived + 1, PathGraph::kArrived);
  LaneMask* const reached = all_reached.data();
  const std::uint8_t* const tops = tops_.data();
  const LaneMask* const arrivals = arrivals_.data();
  std::size_t most_states = 1;
  std::size_t most_steps = 0;
  for (Vertex at; at.index < count; ++at.index) {
    const auto [first, ends] = routers.exits(at);
    for (std::uint32_t phase = in_any_phase ? 0 : tops[at.index]; phase <= tops[at.index];
         ++phase) {
      const LaneMask* const masks = &bytes_[phase * stride_ + place(first, at) + kArcs];
      LaneMask served = 0;
      for (const LaneMask lanes : std::span(masks, ends.size())) served |= lanes;
      reached[phase * count + at.index] = sources[at.index] & served;
    }
    most_states += tops[at.index] + 1U;
    most_steps += (tops[at.index] + 1U) * (ends.size() + 1);
  }

  PathGraph paths;
  paths.states.reserve(most_states);
  paths.steps.reserve(most_steps);
  paths.states.push_back({.lanes = kAllLanes});
  // A phase's steps lead to slots, until those have numbers. One is written even if no lane takes
  // it, which spares a branch.
  std::vector<PathGraph::Step> found(routers.arcs.size() * 2 + count + 1);
  for (int phase = phases_; phase-- > 0;) {
    const std::uint32_t first_slot = static_cast<std::uint32_t>(phase) * count;
    const std::uint8_t* const drops = layers.drops(phase).data();
    const std::uint8_t* const states = &bytes_[static_cast<std::size_t>(phase) * stride_];
    PathGraph::Step* step = found.data();
    for (const Vertex at : std::views::reverse(layers.order(phase))) {
      const LaneMask here = reached[first_slot + at.index];
      if (here == 0) continue;
      const auto from = static_cast<std::uint32_t>(paths.states.size());
      numbers[first_slot + at.index] = from;
      PathGraph::State& added = paths.states.emplace_back();
      added.router = at;
      added.phase = static_cast<std::uint8_t>(phase);
      added.lanes = here;
      added.is_start = phase == tops[at.index];
      const auto add_step = [&](std::uint32_t to, std::size_t arc, LaneMask lanes) {
        *step = {from, to, static_cast<std::uint32_t>(arc), lanes};
        step += lanes != 0 ? 1 : 0;
      };
      const auto [first, ends] = routers.exits(at);
      const std::uint8_t* const state = states + place(first, at);
      const LaneMask own = here & state[kOwnLanes];
      if (phase > 0) {
        reached[first_slot - count + at.index] |= here ^ own;
        add_step(first_slot - count + at.index, routers.arcs.size(), here ^ own);
      }
      for (std::size_t port = 0; port < ends.size(); ++port) {
        const std::uint32_t next = ends[port].index;
        LaneMask lanes = state[kArcs + port] & own;
        if (const LaneMask arriving = lanes & arrivals[next]; arriving != 0) [[unlikely]] {
          add_step(arrived, first + port, arriving);
          lanes ^= arriving;
        }
        // No lane takes an arc that would drop below phase 0.
        const auto left = static_cast<std::uint32_t>(phase - drops[first + port]);
        const std::uint32_t to = std::min<std::uint32_t>(left, tops[next]) * count + next;
        reached[to] |= lanes;
        add_step(to, first + port, lanes);
      }
    }
    paths.steps.insert(paths.steps.end(), found.data(), step);
  }
  for (PathGraph::Step& step : paths.steps) step.to = numbers[step.to];
  return paths;
}

void PackedPaths::weigh(const RouterGraph& routers, const Layers& layers, PathWeights& weights) {
  // By a path that is only within the tolerance, phases to spare can lead to any state.
  const PathGraph paths =
      paths_from(routers, layers, std::vector(tops_.size(), kAllLanes), !routers.has_equal_costs);
  weights.find(paths);
  for (std::size_t i = paths.states.size(); --i > PathGraph::kArrived;) {
    const auto [router, phase, lanes, is_start] = paths.states[i];
    const std::size_t own = place(routers.exits(router).first, router);
    // Past its ample phase a lane is worth what it is in the phase below.
    const LaneMask changed = bytes_[phase * stride_ + own + kOwnLanes];
    Shorts below{};
    if (phase > 0) std::memcpy(&below, &bytes_[(phase - 1U) * stride_ + own], sizeof below);
    const Shorts worths =
        blend(changed, std::bit_cast<Shorts>(weights.worths(i, lanes & changed)), below);
    const auto end = static_cast<std::size_t>(is_start ? phases_ : phase + 1);
    for (std::size_t each = phase; each < end; ++each) {
      std::memcpy(&bytes_[each * stride_ + own], &worths, sizeof worths);
    }
  }
}

}  // namespace flitsim
