#include "core/topology/graph.h"

#include <algorithm>
#include <boost/iterator/transform_iterator.hpp>
#include <utility>

#include "core/topology/boost_graph.h"

namespace flitsim {
namespace {

std::pair<std::uint32_t, std::uint32_t> ends_of(const ChannelSpec& spec) {
  return {spec.from.index, spec.to.index};
}

}  // namespace

Graph::Graph(std::uint32_t nodes, std::uint32_t switches, std::span<const ChannelSpec> channels)
    : nodes_(nodes) {
  // Boost's counting sort is stable, which keeps each vertex's channels in the order listed.
  const std::shared_ptr<Storage> storage(new Storage{
      .csr = BoostGraph(boost::edges_are_unsorted_multi_pass,
                        boost::make_transform_iterator(channels.data(), ends_of),
                        boost::make_transform_iterator(channels.data() + channels.size(), ends_of),
                        nodes + switches)});
  first_ = storage->csr.m_forward.m_rowstart;
  target_ = storage->csr.m_forward.m_column;

  storage->link_class.resize(channels.size());
  std::vector<std::uint32_t> next(first_.begin(), first_.end());
  for (const ChannelSpec& spec : channels) {
    const std::uint32_t channel = next[spec.from.index]++;
    storage->link_class[channel] = spec.link_class;
    if (spec.medium != kNoMedium) {
      storage->medium.resize(channels.size(), kNoMedium);
      storage->medium[channel] = spec.medium;
      media_ = std::max(media_, spec.medium.index + 1);
    }
    if (spec.failed) {
      storage->failed.resize(channels.size());
      storage->failed[channel] = 1;
    }
  }
  link_class_ = storage->link_class;
  medium_ = storage->medium;
  failed_ = storage->failed;
  storage_ = storage;
}

Vertex Graph::source(Channel channel) const {
  return Vertex{std::ranges::upper_bound(first_, channel.index) - first_.begin() - 1};
}

std::optional<Port> Graph::port_to(Vertex from, Vertex to) const {
  for (Port port; port.index < degree(from); ++port.index) {
    if (neighbor(from, port) == to && !failed(channel(from, port))) return port;
  }
  return std::nullopt;
}

bool Graph::hangs_off_switch(Node node) const {
  return degree(node) > 0 &&
         std::ranges::none_of(target_.subspan(first_[node.index], degree(node)),
                              [this](std::uint32_t target) { return is_node(Vertex{target}); });
}

std::vector<ChannelSpec> Graph::specs() const {
  std::vector<ChannelSpec> all;
  all.reserve(channels());
  for (Vertex from; from.index < vertices(); ++from.index) {
    for (Port port; port.index < degree(from); ++port.index) {
      const Channel out = channel(from, port);
      all.push_back({from, target(out), link_class(out), medium(out), failed(out)});
    }
  }
  return all;
}

}  // namespace flitsim
