#include "routing/multicast_tree.h"

#include <algorithm>

namespace flitsim {

MulticastTree::MulticastTree(const Graph& graph, const Routing& routing, Node source,
                             std::span<const Node> group)
    : source_(source) {
  Candidates candidates;
  for (const Node member : group) {
    Header header{source, member, routing.start(source, member, 0)};
    for (std::uint32_t depth = 1; !header.arrived(); ++depth) {
      candidates.clear();
      routing.route(header, candidates);
      const Candidate& hop = candidates.all().front();
      const Branch branch{header.at, graph.channel(header.at, hop.port), depth};
      header = {graph.target(branch.channel), member, hop.state};
      Branch& known = branches_.try_emplace(header.at.index, branch).first->second;
      if (depth < known.depth) known = branch;
    }
  }
}

std::vector<Channel> MulticastTree::path_to(Node member) const {
  std::vector<Channel> path;
  for (Vertex at = member; at != source_;) {
    const Branch& branch = branches_.at(at.index);
    path.push_back(branch.channel);
    at = branch.parent;
  }
  std::ranges::reverse(path);
  return path;
}

}  // namespace flitsim
