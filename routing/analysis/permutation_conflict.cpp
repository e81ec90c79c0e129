#include "routing/analysis/permutation_conflict.h"

#include <algorithm>
#include <vector>

#include "routing/analysis/route_map.h"

namespace flitsim {
namespace {

/// Each destination's one sender, or `nobody`. Empty if the demand is no permutation.
std::vector<Node> senders_of(const Demand& demand, Node nobody) {
  std::vector<Node> senders(nobody.index, nobody);
  std::vector<bool> sends(nobody.index);
  for (Node destination; destination < nobody; ++destination.index) {
    bool permutation = true;
    demand.senders_to(destination, [&](Node source, double /*amount*/) {
      if (senders[destination.index] == source) return;
      permutation = permutation && senders[destination.index] == nobody && !sends[source.index];
      senders[destination.index] = source;
      sends[source.index] = true;
    });
    if (!permutation) return {};
  }
  return senders;
}

}  // namespace

std::optional<PermutationConflict> find_permutation_conflict(const Topology& topology,
                                                             const Routing& routing,
                                                             const Demand& demand) {
  const Graph& graph = topology.graph;
  const Node nobody{graph.nodes()};
  const std::vector<Node> senders = senders_of(demand, nobody);
  if (senders.empty()) return std::nullopt;

  struct User {
    Node destination;
    Channel channel;
    bool has_choice = false;
  };
  // Channels, then media.
  std::vector<User> users(std::size_t{graph.channels()} + graph.media(), {nobody});
  RouteMap map(topology, routing);
  for (Node destination; destination < nobody; ++destination.index) {
    const Node source = senders[destination.index];
    if (source == nobody) continue;
    map.reset(destination);
    map.enter_all(demand);
    const bool has_choice =
        map.starts(source) > 1 ||
        std::ranges::any_of(map.backwards(), [&](auto id) { return map.hops(id).size() > 1; });
    for (std::size_t position = map.size(); position-- > 0;) {
      for (const RouteMap::Hop& hop : map.hops(map.backwards()[position])) {
        const Medium medium = graph.medium(hop.channel);
        User& user =
            users[medium == kNoMedium ? hop.channel.index : graph.channels() + medium.index];
        if (user.destination != nobody && user.destination != destination) {
          return PermutationConflict{{{user.channel, senders[user.destination.index],
                                       user.destination, source, destination}},
                                     !has_choice && !user.has_choice};
        }
        user = {destination, hop.channel, has_choice};
      }
    }
  }
  return PermutationConflict{};
}

}  // namespace flitsim
