#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string_view>
#include <vector>

#include "core/config/options.h"
#include "core/topology/topology.h"

namespace flitsim {

struct Setting;

/// One destination for each node.
struct Permutation {
  static constexpr std::string_view kKind = "permutation";
  struct Context {
    const Setting& setting;
    const Topology& topology;
    /// The function's name and where the user wrote it, for errors.
    std::string_view name;
    Place place;

    std::uint32_t nodes() const { return topology.graph.nodes(); }
    /// The bits of an address. Throws unless the nodes number a power of 2, at least 2^`least`.
    std::uint32_t bits(std::uint32_t least = 1) const;
    /// The permutation that sends each address to `function(address)`.
    std::unique_ptr<Permutation> tabulate(
        const std::function<std::uint32_t(std::uint32_t)>& function) const;
  };

  std::vector<Node> destinations;
};

}  // namespace flitsim
