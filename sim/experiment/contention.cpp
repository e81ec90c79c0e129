#include "sim/experiment/contention.h"

#include <algorithm>
#include <functional>
#include <utility>

namespace flitsim {
namespace {

constexpr std::size_t kMostNamed = 5;

}  // namespace

ContentionFinder::ContentionFinder(const NetworkSetup& network)
    : network_(network),
      resources_(network.graph->channels() + (std::size_t{2} * network.graph->nodes())),
      media_(network.graph->media()) {
  for (std::uint32_t index = network.graph->channels(); !media_.empty() && index-- > 0;) {
    const Medium medium = network.graph->medium(Channel{index});
    if (medium != kNoMedium) media_[medium.index] = Channel{index};
  }
}

Tick ContentionFinder::lag(Channel channel, Words size) const {
  const LinkTiming& link = network_.timing.links[network_.graph->link_class(channel)];
  const Words stored = network_.mode->stores() ? network_.framing.first_packet(size) : Words{0};
  return link.th + (link.tw * stored.count) + router_latency(network_);
}

std::size_t ContentionFinder::position(Channel channel) const {
  const Medium medium = network_.graph->medium(channel);
  return (medium == kNoMedium ? channel : media_[medium.index]).index;
}

void ContentionFinder::add(const Delivery& delivery, Tick delay) {
  const Message& message = delivery.message;
  const std::span<const Channel> path = delivery.path;
  Use use{message.ready, delivery.delivered, delay, message.source, message.part};
  for (std::size_t hop = 1; hop < path.size(); ++hop) use.until -= lag(path[hop], message.size);
  if (!path.empty()) use.until -= network_.timing.links[network_.graph->link_class(path[0])].th;

  const std::size_t ports = network_.graph->channels();
  const bool one_port = network_.ports == 1;
  if (one_port) {
    Resource& injection = resources_[ports + (std::size_t{2} * message.source.index)];
    meet(injection, use, injection.last.part == use.part);
  }
  for (std::size_t hop = 0; hop < path.size(); ++hop) {
    if (hop > 0) {
      use.from += lag(path[hop - 1], message.size);
      use.until += lag(path[hop], message.size);
    }
    Use on_link = use;
    if (network_.mode->holds_path()) on_link.until = delivery.delivered;
    Resource& link = resources_[position(path[hop])];
    meet(link, on_link, link.last.source == use.source && one_port && !network_.mode->holds_path());
  }
  if (one_port) {
    Resource& ejection = resources_[ports + (std::size_t{2} * message.destination.index) + 1];
    meet(ejection, use, ejection.last.source == use.source);
  }
}

/// Messages that left one port `in_turn` have met there and, unless a circuit kept its links,
/// nowhere else. A schedule that queues behind itself at that port does so in its model too.
void ContentionFinder::meet(Resource& resource, const Use& use, bool in_turn) {
  const Use last = std::exchange(resource.last, use);
  if (in_turn) return;
  const Tick shared = std::min(last.until, use.until) - std::max(last.from, use.from);
  if (shared <= Tick{0}) return;
  const Tick delay = std::max(use.delay, last.delay);
  if (delay <= Tick{0}) return;
  ++resource.meetings;
  resource.overlap = std::min(resource.overlap + std::min(shared, delay), kLastTick);
}

Contended ContentionFinder::describe(std::size_t position) const {
  const Graph& graph = *network_.graph;
  const Resource& resource = resources_[position];
  if (position < graph.channels()) {
    const Channel channel{position};
    return {Contended::Kind::link, graph.source(channel), graph.target(channel), resource.meetings,
            resource.overlap};
  }
  const std::size_t port = position - graph.channels();
  return {port % 2 == 0 ? Contended::Kind::injection : Contended::Kind::ejection, Node{port / 2},
          Node{port / 2}, resource.meetings, resource.overlap};
}

std::vector<Contended> ContentionFinder::worst() const {
  std::vector<Contended> named;
  for (std::size_t position = 0; position < resources_.size(); ++position) {
    const Tick overlap = resources_[position].overlap;
    if (overlap <= (named.size() < kMostNamed ? Tick{0} : named.back().overlap)) continue;
    named.insert(std::ranges::upper_bound(named, overlap, std::greater(), &Contended::overlap),
                 describe(position));
    if (named.size() > kMostNamed) named.pop_back();
  }
  return named;
}

}  // namespace flitsim
