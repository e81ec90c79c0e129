#include "routing/layer_planner.h"

#include <algorithm>
#include <limits>
#include <span>

#include "core/random.h"

namespace flitsim {
namespace {

std::vector<Vertex> neighbors(const Graph& graph, Vertex at) {
  std::vector<Vertex> all;
  for (Port port; port.index < graph.degree(at); ++port.index) {
    all.push_back(graph.neighbor(at, port));
  }
  std::ranges::sort(all);
  all.erase(std::ranges::unique(all).begin(), all.end());
  return all;
}

}  // namespace

LayerPlanner::LayerPlanner(const Graph& graph, Vertex root)
    : graph_(graph),
      incoming_(working_graph(graph, true)),
      home_(graph.vertices()),
      loads_(graph.channels()) {
  const Graph outgoing = working_graph(graph, false);
  for (Vertex at; at.index < graph.vertices() && two_way_; ++at.index) {
    two_way_ = neighbors(outgoing, at) == neighbors(incoming_, at);
  }
  for (std::uint32_t left = graph.vertices(); left > 0 && outgoing.degree(root) == 0; --left) {
    root.index = (root.index + 1) % graph.vertices();
  }
  // The root cannot reach itself: that would be down and then up. A node may need to.
  if (graph.is_node(root) && outgoing.hangs_off_switch(root)) {
    root = outgoing.neighbor(root, Port{0});
  }
  ranks_[0] = breadth_first_ranks(outgoing, root);
  ranks_[1] = two_way_ ? ranks_[0] : breadth_first_ranks(incoming_, root);
}

LayerPlanner::Survey LayerPlanner::survey(std::uint32_t layers) {
  layers_ = layers;
  Survey found;
  for (Node destination; destination.index < graph_.nodes(); ++destination.index) {
    search(destination);
    for (const Vertex start : std::span(reached_).subspan(1)) {
      found.layers = std::max(found.layers, ways_[start.index].phase / 2 + 1);
      found.pairs += graph_.is_node(vertex_of(start)) ? 1 : 0;
    }
  }
  return found;
}

void LayerPlanner::plan(std::uint32_t layers, const Sink& sink) {
  layers_ = layers;
  std::ranges::fill(loads_, 0);
  for (Node destination; destination.index < graph_.nodes(); ++destination.index) {
    search(destination);
    for (std::size_t position = reached_.size() - 1; position > 0; --position) {
      choose(reached_[position]);
    }
    // Paths with layers to spare end in different ones, so that every VC is used.
    const auto floor =
        static_cast<std::uint32_t>(2 * scale_below(scramble(destination.index), layers));
    for (const Vertex start : std::span(reached_).subspan(1)) {
      Way& way = ways_[start.index];
      way.phase = std::max(beyond(way.channel).phase, std::min(floor, way.ceiling));
      while (!fits(start, way.channel, way.phase)) ++way.phase;
      const Vertex at = vertex_of(start);
      sink(at, destination, Port{way.channel.index - graph_.channel(at, Port{0}).index},
           way.phase / 2);
    }
  }
}

/// Breadth first, backwards, over the hops that the layers allow.
void LayerPlanner::search(Node destination) {
  ways_.assign(std::size_t{graph_.vertices()} + 1, {});
  ways_[destination.index] = {.links = 0, .phase = 0};
  offers_.clear();
  reached_.assign(1, destination);
  for (std::size_t done = 0; done < reached_.size(); ++done) {
    const Vertex next = reached_[done];
    const std::uint32_t links = ways_[next.index].links;
    // Nothing lies beyond the last level, which in a dense graph has most of the channels.
    if (reached_.size() == graph_.vertices() && links == ways_[reached_.back().index].links) break;
    for (Port port; port.index < incoming_.degree(next); ++port.index) {
      const Channel reversed = incoming_.channel(next, port);
      const Vertex at = incoming_.target(reversed);
      if (ways_[at.index].links > links) offer(at, Channel{incoming_.link_class(reversed)});
    }
  }
  if (!graph_.hangs_off_switch(destination)) return;
  for (Port port; port.index < graph_.degree(destination); ++port.index) {
    const Channel channel = graph_.channel(destination, port);
    if (!graph_.failed(channel) && beyond(channel).links < ways_[home_.index].links) {
      offer(home_, channel);
    }
  }
}

void LayerPlanner::offer(Vertex start, Channel channel) {
  const std::uint32_t phase = lowest_phase(start, channel);
  if (layers_ != kUnrestricted && phase >= 2 * layers_) return;
  Way& way = ways_[start.index];
  if (way.links == kOutOfReach) reached_.push_back(start);
  if (const std::uint32_t links = beyond(channel).links + 1; links < way.links) {
    way = {.links = links, .cost = cost(channel)};
  }
  way.phase = std::min(way.phase, phase);
  way.cost = std::min(way.cost, cost(channel));
  offers_.push_back({channel, way.last_offer});
  way.last_offer = static_cast<std::uint32_t>(offers_.size() - 1);
}

/// Some offer always suits, because no ceiling is set below the lowest phase of its vertex.
void LayerPlanner::choose(Vertex start) {
  Way& way = ways_[start.index];
  std::uint32_t phase = std::min(way.ceiling, layers_ == kUnrestricted ? 0 : 2 * layers_ - 1);
  double least = std::numeric_limits<double>::infinity();
  for (std::uint32_t at = way.last_offer; at != kOutOfReach; at = offers_[at].previous) {
    const Channel channel = offers_[at].channel;
    if (cost(channel) < least && lowest_phase(start, channel) <= phase) {
      least = cost(channel);
      way.channel = channel;
    }
  }
  while (!fits(start, way.channel, phase)) --phase;
  way.ceiling = phase;
  Way& rest = beyond(way.channel);
  rest.ceiling = std::min(rest.ceiling, phase);
  way.senders += graph_.is_node(start) ? 1 : 0;
  rest.senders += way.senders;
  loads_[way.channel.index] += way.senders;
}

bool LayerPlanner::fits(Vertex start, Channel channel, std::uint32_t phase) const {
  const std::vector<std::uint32_t>& ranks = ranks_[phase / 2 % 2];
  const bool goes_up = ranks[graph_.target(channel).index] < ranks[vertex_of(start).index];
  return layers_ == kUnrestricted || goes_up == (phase % 2 == 1);
}

std::uint32_t LayerPlanner::lowest_phase(Vertex start, Channel channel) const {
  std::uint32_t phase = beyond(channel).phase;
  while (!fits(start, channel, phase)) ++phase;
  return phase;
}

/// A high power makes a path's busiest link count for most.
double LayerPlanner::cost(Channel channel) const {
  const double square = loads_[channel.index] * loads_[channel.index];
  return square * square + beyond(channel).cost;
}

}  // namespace flitsim
