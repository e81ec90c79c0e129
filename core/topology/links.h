#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/topology/graph.h"

namespace flitsim {

/// A graph's working channels as people count them. A link is a channel with its opposite, a
/// one-way channel alone, or all the channels of one medium.
class Links {
 public:
  explicit Links(const Graph& graph);

  std::uint32_t size() const { return static_cast<std::uint32_t>(first_channel_.size() - 1); }
  std::span<const Channel> channels(std::uint32_t link) const {
    return std::span(channels_).subspan(first_channel_[link],
                                        first_channel_[link + 1] - first_channel_[link]);
  }
  /// The vertices that it touches, in order: two, or more for a bus.
  std::span<const Vertex> ends(std::uint32_t link) const {
    return std::span(ends_).subspan(first_end_[link], first_end_[link + 1] - first_end_[link]);
  }
  /// The link of a working channel.
  std::uint32_t of(Channel channel) const { return link_[channel.index]; }
  /// The links that touch a vertex.
  std::span<const std::uint32_t> at(Vertex vertex) const {
    return std::span(touching_).subspan(
        first_touching_[vertex.index],
        first_touching_[vertex.index + 1] - first_touching_[vertex.index]);
  }

 private:
  void index_by_vertex(std::uint32_t vertices);

  std::vector<Channel> channels_;
  std::vector<std::uint32_t> first_channel_ = {0};
  std::vector<Vertex> ends_;
  std::vector<std::uint32_t> first_end_ = {0};
  std::vector<std::uint32_t> link_;
  std::vector<std::uint32_t> touching_;
  std::vector<std::uint32_t> first_touching_;
};

}  // namespace flitsim
