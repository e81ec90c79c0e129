#include "core/topology/attachment.h"

namespace flitsim {

Attachment::Attachment(const Graph& graph) : router(graph.nodes()), port(graph.nodes()) {
  for (Vertex at{graph.nodes()}; at.index < graph.vertices(); ++at.index) {
    for (Port out; out.index < graph.degree(at); ++out.index) {
      const Vertex next = graph.neighbor(at, out);
      if (!graph.is_node(next)) continue;
      router[next.index] = at.index - graph.nodes();
      port[next.index] = out;
    }
  }
}

}  // namespace flitsim
