#pragma once

#include <boost/graph/compressed_sparse_row_graph.hpp>
#include <cstdint>
#include <vector>

#include "core/topology/graph.h"

// Slow to compile: include it only in source files that call Boost's algorithms.

namespace flitsim {

/// Vertex descriptors are vertex numbers, and an edge's `idx` is its channel number.
using BoostGraph =
    boost::compressed_sparse_row_graph<boost::directedS, boost::no_property, boost::no_property,
                                       boost::no_property, std::uint32_t, std::uint32_t>;

struct Graph::Storage {
  BoostGraph csr;
  /// By channel. The last two are empty if no channel has a medium, or has failed.
  std::vector<std::uint32_t> link_class;
  std::vector<Medium> medium;
  std::vector<std::uint8_t> failed;
};

/// Failed channels are included.
inline const BoostGraph& boost_graph(const Graph& graph) { return graph.storage().csr; }

}  // namespace flitsim
