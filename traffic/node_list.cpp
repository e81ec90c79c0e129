#include "traffic/node_list.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <numeric>
#include <span>
#include <utility>

#include "core/config/options.h"
#include "core/read.h"
#include "core/topology/living.h"
#include "core/topology/topology.h"

namespace flitsim {
namespace {

constexpr Option kFrom{"from", Option::Type::node, Option::kOptional,
                       "the first node; by default the network's"};
constexpr Option kTo{"to", Option::Type::node, Option::kRequired, "the last node"};
constexpr Option kStep{"step", Option::Type::integer, "1", "from one node to the next"};

constexpr Option kCoordinates{"coordinates", Option::Type::list, Option::kRequired,
                              "a list of values for each coordinate"};
constexpr Option kFastest{"fastest", Option::Type::text, "first",
                          "the coordinate that varies fastest: first or last"};

/// Every combination. Of more than `most`, it keeps those in the smallest cube at the first corner.
std::vector<Node> read_combinations(const Value& value, const Topology& topology,
                                    std::size_t most) {
  const Options options(value, std::array{kCoordinates, kFastest}, "a block of nodes");
  const Value& axes = options[kCoordinates];
  std::span<const std::uint32_t> shape = topology.shape;
  // The only node of a switch may go by the switch's coordinates.
  if (axes.items().size() + 1 == shape.size() && shape.front() == 1) shape = shape.subspan(1);
  if (axes.items().size() != shape.size() || axes.items().empty()) {
    axes.reject(
        fmt::format("a list of values for each of the network's {} coordinates", shape.size()));
  }
  struct Member {
    Node node;
    /// The side of the smallest such cube that holds it.
    std::size_t side = 0;
  };
  const bool last_is_fastest = read_choice(options[kFastest], {"first", "last"}) == 1;
  std::vector<Member> members(1);
  std::uint32_t stride = 1;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    std::vector<std::uint32_t> along;
    for (const Value& item : read_list(axes.items()[axis])) {
      along.push_back(static_cast<std::uint32_t>(read_integer(item, 0, shape[axis] - 1)));
      if (std::ranges::count(along, along.back()) > 1)
        item.reject("a value that is not yet listed");
    }
    if (along.empty()) axes.items()[axis].reject("at least one value");
    const std::vector<Member> lower = std::exchange(members, {});
    for (std::size_t at = 0; at < lower.size() * along.size(); ++at) {
      const std::size_t i = last_is_fastest ? at % along.size() : at / lower.size();
      const Member& member = lower[last_is_fastest ? at / along.size() : at % lower.size()];
      members.push_back(
          {Node{member.node.index + (along[i] * stride)}, std::max(member.side, i + 1)});
    }
    stride *= shape[axis];
  }
  std::vector<std::size_t> kept(members.size());
  std::iota(kept.begin(), kept.end(), 0);
  std::ranges::stable_sort(kept, {}, [&](std::size_t i) { return members[i].side; });
  kept.resize(std::min(kept.size(), most));
  std::ranges::sort(kept);
  std::vector<Node> nodes;
  for (const std::size_t i : kept) {
    require_living(members[i].node, topology, value.place());
    nodes.push_back(members[i].node);
  }
  return nodes;
}

std::vector<Node> read_range(const Value& value, const Topology& topology) {
  const Options range(value, std::array{kFrom, kTo, kStep}, "a range of nodes");
  const Node first = range.has(kFrom) ? read_node(range[kFrom], topology) : Node{0};
  const Node last = read_node(range[kTo], topology);
  if (last < first) range[kTo].reject(fmt::format("a node from {} up", describe(first, topology)));
  const auto step = static_cast<std::uint32_t>(read_integer(range[kStep], 1, kMostNodes));
  std::vector<Node> nodes;
  for (Node node = first; node <= last; node.index += step) {
    require_living(node, topology, value.place());
    nodes.push_back(node);
  }
  return nodes;
}

}  // namespace

std::vector<Node> read_node_list(const Value& value, const Topology& topology, std::size_t wanted) {
  if (value.find(kCoordinates.name) != nullptr) return read_combinations(value, topology, wanted);
  if (value.is_map()) return read_range(value, topology);
  std::vector<Node> nodes;
  std::vector<bool> listed(topology.graph.nodes());
  for (const Value& item : read_list(value)) {
    const Node node = read_living_node(item, topology);
    if (listed[node.index]) {
      throw InputError(item.place(),
                       fmt::format("node {} is listed twice; coordinates go in a list of their "
                                   "own, as in [[3, 3]]",
                                   node.index));
    }
    listed[node.index] = true;
    nodes.push_back(node);
  }
  if (nodes.empty()) value.reject("at least one node");
  return nodes;
}

Living read_node_set(const Value& value, const Topology& topology) {
  if (value.is_null()) return Living(topology);
  std::vector<bool> outside(topology.graph.nodes(), true);
  for (const Node node : read_node_list(value, topology)) outside[node.index] = false;
  return Living(outside);
}

}  // namespace flitsim
