#include "core/topology/links.h"

#include <algorithm>
#include <numeric>
#include <tuple>

#include "core/memory.h"

namespace flitsim {
namespace {

/// Sorting these brings together the channels of a medium, and the others between two vertices.
struct Strand {
  Medium medium;
  Vertex low;
  Vertex high;
  bool descends = false;
  std::uint32_t link_class = 0;
  Channel channel;

  friend auto operator<=>(const Strand&, const Strand&) = default;
};

std::vector<Strand> sorted_strands(const Graph& graph) {
  require_memory(3.0 * sizeof(Strand) * graph.channels(), "the list of the network's links");
  std::vector<Strand> strands;
  strands.reserve(graph.channels());
  for (Vertex from; from.index < graph.vertices(); ++from.index) {
    for (Port port; port.index < graph.degree(from); ++port.index) {
      const Channel channel = graph.channel(from, port);
      const Vertex to = graph.target(channel);
      if (graph.failed(channel)) continue;
      strands.push_back({graph.medium(channel), std::min(from, to), std::max(from, to), to < from,
                         graph.link_class(channel), channel});
    }
  }
  std::sort(strands.begin(), strands.end());
  return strands;
}

}  // namespace

Links::Links(const Graph& graph) : link_(graph.channels()) {
  const auto add = [this](const Strand& strand) {
    link_[strand.channel.index] = size();
    channels_.push_back(strand.channel);
    ends_.push_back(strand.low);
    ends_.push_back(strand.high);
  };
  const auto close = [this] {
    const auto first = ends_.begin() + first_end_.back();
    std::sort(first, ends_.end());
    ends_.erase(std::unique(first, ends_.end()), ends_.end());
    first_channel_.push_back(static_cast<std::uint32_t>(channels_.size()));
    first_end_.push_back(static_cast<std::uint32_t>(ends_.size()));
  };

  const std::vector<Strand> strands = sorted_strands(graph);
  for (auto first = strands.begin(), last = first; first != strands.end(); first = last) {
    const bool shared = first->medium != kNoMedium;
    last = std::find_if(first, strands.end(), [&](const Strand& other) {
      return shared ? other.medium != first->medium
                    : other.low != first->low || other.high != first->high;
    });
    if (shared) {
      std::for_each(first, last, add);
      close();
      continue;
    }
    const auto middle =
        std::find_if(first, last, [](const Strand& other) { return other.descends; });
    for (auto out = first, back = middle; out != middle || back != last; close()) {
      if (out != middle) add(*out++);
      if (back != last) add(*back++);
    }
  }
  index_by_vertex(graph.vertices());
}

void Links::index_by_vertex(std::uint32_t vertices) {
  first_touching_.resize(vertices + 1);
  for (const Vertex end : ends_) ++first_touching_[end.index];
  std::partial_sum(first_touching_.begin(), first_touching_.end(), first_touching_.begin());
  touching_.resize(ends_.size());
  for (std::uint32_t link = size(); link-- > 0;) {
    for (const Vertex end : ends(link)) touching_[--first_touching_[end.index]] = link;
  }
}

}  // namespace flitsim
