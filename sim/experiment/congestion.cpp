#include "sim/experiment/congestion.h"

#include <algorithm>

#include "core/real.h"
#include "core/topology/link_timing.h"
#include "switching/router.h"

namespace flitsim {
namespace {

using Kind = Bottleneck::Kind;

/// All looks together take about so many steps along chains, and one more for so many flit visits.
constexpr std::int64_t kFreeChainSteps = 4000;
constexpr std::int64_t kVisitsPerStep = 128;
constexpr std::int64_t kFreePairs = 4096;
constexpr std::size_t kMostFlows = 20'000;
/// A prime above `kMostNodes`, whose multiples reach every source and soon spread over them all.
constexpr std::uint64_t kStride = 2'654'435'761;
constexpr double kAboutAsBusy = 0.97;
/// A broken chain may have missed its root, so it counts only where there are no others.
constexpr double kBrokenChain = 1e-3;
constexpr std::size_t kMostRoots = 4;
constexpr double kLeastShare = 0.02;
/// The part of its own backlog by which a source counts as held up by a root.
constexpr double kHeldUp = 0.25;

/// A queue is fed by the messages that need its slots. An injection port is fed by its own node,
/// and by those whose messages that node answers.
std::set<Node> senders_at(Bottleneck root, const Traffic& traffic) {
  const Node node{root.index};
  std::set<Node> senders;
  if (root.kind == Kind::injection) senders.insert(node);
  // A leg knows nothing of its entry's load, which may be 0.
  std::set<Node> active;
  traffic.senders_to(node, [&](Node from, double amount) {
    if (amount > 0) active.insert(from);
  });
  for (const Leg& leg : traffic.legs()) {
    if (!(root.kind == Kind::queue ? leg.needs_slot : leg.is_answered)) continue;
    leg.demand->senders_to(node, [&](Node from, double /*amount*/) {
      if (active.contains(from)) senders.insert(from);
    });
  }
  return senders;
}

}  // namespace

std::int64_t CongestionFinder::spare_steps() const {
  return kFreeChainSteps + simulation_.network().flit_visits() / kVisitsPerStep - steps_taken_;
}

void CongestionFinder::look() {
  if (const std::int64_t steps = spare_steps(); steps > 0) follow_sources(steps + kFreeChainSteps);
}

void CongestionFinder::follow_sources(std::int64_t most_steps) {
  const Graph& graph = simulation_.scenario().topology().graph;
  if (media_.size() < graph.media()) {
    media_.resize(graph.media());
    for (Channel channel; channel.index < graph.channels(); ++channel.index) {
      const Medium medium = graph.medium(channel);
      if (medium != kNoMedium) media_[medium.index].push_back(channel);
    }
  }
  ++looks_;
  if (simulation_.scenario().network().endpoint_queues) refusals_.resize(graph.nodes());
  for (Node node; node.index < refusals_.size(); ++node.index) {
    if (simulation_.sources().is_refusing(node)) ++refusals_[node.index];
  }
  const std::int64_t enough = steps_taken_ + most_steps;
  const std::vector<Node>& talkers = simulation_.sources().talkers();
  std::vector<Chain> chains;
  simulation_.network().read_buffers([&](const Buffers& buffers) {
    for (std::size_t seen = 0; seen < talkers.size() && steps_taken_ < enough; ++seen) {
      const Node source = talkers[sources_followed_++ % talkers.size() * kStride % talkers.size()];
      for (const FrontPacket& packet : buffers.fronts(source)) {
        steps_taken_ += std::ssize(chains.emplace_back(follow(packet, source, buffers)).steps);
        if (flows_.size() < kMostFlows) flows_.emplace(source, packet.message->destination);
      }
    }
  });
  utilisations_.clear();
  for (const Chain& chain : chains) vote(chain);
}

CongestionFinder::Chain CongestionFinder::follow(FrontPacket packet, Node source,
                                                 const Buffers& buffers) {
  const Graph& graph = simulation_.scenario().topology().graph;
  std::vector<Step> chain{{{Kind::injection, source.index}, source}};
  std::set<Node> refusing;
  // Buffers that are backed up and still move may form a cycle.
  for (Vertex at = source; chain.size() <= (graph.vertices() + 1) * (refusing.size() + 1);) {
    const Bottleneck wanted =
        packet.to ? bottleneck_of(*packet.to) : Bottleneck{Kind::ejection, at.index};
    chain.push_back({wanted, packet.message->source});
    if (!packet.to || !is_backed_up(*packet.to, buffers.flits(*packet.to, packet.vc))) break;
    std::optional<FrontPacket> ahead = buffers.front(*packet.to, packet.vc);
    at = graph.target(*packet.to);
    const Node node{at.index};
    if (ahead) {
      chain.push_back({wanted, ahead->message->source});
    } else if (graph.is_node(at) && simulation_.sources().is_refusing(node)) {
      // A refused head has no route. The queue may in turn wait for its answers to leave.
      if (!refusing.insert(node).second) break;
      chain.push_back({{Kind::queue, node.index}, packet.message->source});
      ahead = answer_at(node, buffers);
      if (!ahead) break;
      chain.push_back({{Kind::injection, node.index}, node});
    } else {
      return {std::move(chain), refusing.empty()};
    }
    packet = *ahead;
  }
  return {std::move(chain)};
}

std::optional<FrontPacket> CongestionFinder::answer_at(Node node, const Buffers& buffers) const {
  for (const FrontPacket& packet : buffers.fronts(node)) {
    if (simulation_.sources().traffic().originator(*packet.message) != node) return packet;
  }
  return std::nullopt;
}

/// Whether the VC is full, or holds more than a stream that nothing stops would leave in it.
bool CongestionFinder::is_backed_up(Channel channel, std::int64_t flits) const {
  const NetworkSetup& network = simulation_.scenario().network();
  const LinkTiming& link = network.timing.links[network.graph->link_class(channel)];
  const std::int64_t passing =
      (link.th + network.router->credit_loop(network)) / (link.tw * network.framing.flit.count) + 1;
  return flits > passing + network.mode->awaited(network.longest_packet()) ||
         flits >= network.buffer_of(channel);
}

Bottleneck CongestionFinder::bottleneck_of(Channel channel) {
  const Medium medium = simulation_.scenario().topology().graph.medium(channel);
  if (medium == kNoMedium) return {Kind::link, channel.index};
  return {Kind::medium, media_[medium.index].front().index};
}

double CongestionFinder::utilisation(Bottleneck at) {
  if (at.kind == Kind::queue) {
    return static_cast<double>(refusals_[at.index]) / static_cast<double>(looks_);
  }
  const auto [known, is_new] = utilisations_.try_emplace(at);
  if (!is_new) return known->second;
  const NetworkSetup& setup = simulation_.scenario().network();
  const Graph& graph = *setup.graph;
  Network& network = simulation_.network();
  const auto time_on = [&](Channel channel) {
    return real(network.carried(channel)) * real(setup.timing.links[graph.link_class(channel)].tw);
  };
  double busy = 0;
  if (at.kind == Kind::link) {
    busy = time_on(Channel{at.index});
  } else if (at.kind == Kind::medium) {
    for (const Channel channel : media_[graph.medium(Channel{at.index}).index]) {
      busy += time_on(channel);
    }
  } else {
    const Node node{at.index};
    const Words words = at.kind == Kind::ejection ? network.ejected(node)
                                                  : simulation_.sources().tally(node).injected;
    const double ports = setup.ports == kAllPorts ? std::max(1U, graph.degree(node))
                                                  : static_cast<double>(setup.ports);
    busy = real(words) * real(word_time(node, graph, setup.timing)) / ports;
  }
  return known->second = std::min(1.0, busy / std::max(1.0, real(simulation_.now())));
}

void CongestionFinder::vote(const Chain& chain) {
  const std::vector<Step>& steps = chain.steps;
  double busiest = 0;
  for (const Step& step : steps) busiest = std::max(busiest, utilisation(step.wanted));
  const Bottleneck root = std::find_if(steps.rbegin(), steps.rend(), [&](const Step& step) {
                            return utilisation(step.wanted) >= kAboutAsBusy * busiest;
                          })->wanted;
  // A source that awaits replies has no backlog, and still counts for a little.
  const Node source = steps.front().source;
  const double backlog = (simulation_.lag(source) + 1) * (chain.broken ? kBrokenChain : 1);
  Votes& votes = votes_[root];
  votes.total += backlog;
  votes.by_source[source] += backlog;
  backlogs_[source] += backlog;
  bool before_root = true;
  Bottleneck previous = root;
  for (const Step& step : steps) {
    before_root = before_root && step.wanted != root;
    if (step.wanted == root) votes.senders.insert(step.source);
    if (before_root && step.wanted != previous) votes_[step.wanted].beyond[root] += backlog;
    previous = step.wanted;
  }
}

/// A chain ends early whenever a buffer on it happens to be moving. Samples can keep step with
/// that, so a root that was ever seen behind a busier one is a branch of that one's tree.
void CongestionFinder::merge_branches() {
  std::vector<std::pair<double, Bottleneck>> idlest_first;
  for (const auto& [at, votes] : votes_) {
    if (votes.total > 0) idlest_first.emplace_back(utilisation(at), at);
  }
  std::ranges::sort(idlest_first);
  for (const auto& [busy, at] : idlest_first) {
    Votes& branch = votes_[at];
    const auto most =
        std::ranges::max_element(branch.beyond, {}, [](const auto& entry) { return entry.second; });
    if (most == branch.beyond.end() || busy >= kAboutAsBusy * utilisation(most->first)) {
      continue;
    }
    Votes& trunk = votes_[most->first];
    trunk.total += std::exchange(branch.total, 0);
    for (const auto& [source, own] : branch.by_source) trunk.by_source[source] += own;
  }
  std::erase_if(votes_, [](const auto& entry) { return entry.second.total == 0; });
}

/// Follows the route for as long as it offers no choice.
bool CongestionFinder::must_cross(Node source, Node destination, Bottleneck at) {
  if (at.is_at_node()) return destination.index == at.index;
  const NetworkSetup& network = simulation_.scenario().network();
  const Routing& routing = *network.routing;
  if (network.multicast || routing.starts(source, destination) > 1 ||
      std::ranges::any_of(network.classes, [](const auto& of) { return of.link.has_value(); })) {
    return false;
  }
  Header header{source, destination, routing.start(source, destination, 0)};
  Candidates ways;
  for (std::uint32_t hops = 0; !header.arrived() && hops < network.graph->vertices(); ++hops) {
    ways.clear();
    routing.route(header, ways);
    if (ways.size() > 1) return false;
    const Channel channel = network.graph->channel(header.at, ways.all().front().port);
    if (bottleneck_of(channel) == at) return true;
    header = {network.graph->target(channel), destination, ways.all().front().state};
  }
  return false;
}

void CongestionFinder::add_senders(Bottleneck root, std::set<Node>& senders) {
  const auto consider = [&](Node source, Node destination) {
    if (!senders.contains(source) && must_cross(source, destination, root)) senders.insert(source);
  };
  for (const auto& [source, destination] : flows_) consider(source, destination);
  // The traffic's own list of flows is whole, but is as long as the square of the nodes.
  const std::int64_t nodes = simulation_.scenario().topology().graph.nodes();
  const bool affordable =
      nodes * nodes <= kFreePairs + simulation_.network().flit_visits() / kVisitsPerStep;
  for (Node to; to.index < nodes; ++to.index) {
    if (root.kind == Kind::ejection ? to.index != root.index : !affordable) continue;
    simulation_.scenario().traffic()->senders_to(to, [&](Node from, double amount) {
      if (amount > 0) consider(from, to);
    });
  }
}

std::shared_ptr<const CongestionTree> CongestionFinder::tree() {
  follow_sources(std::max<std::int64_t>(spare_steps(), 0) + kFreeChainSteps);
  merge_branches();
  if (simulation_.scenario().network().router->is_bufferless()) {
    // There are no chains to follow. Deflected packets fill links, so a port wins a near tie.
    const Graph& graph = simulation_.scenario().topology().graph;
    std::pair<double, Bottleneck> busiest;
    for (Channel channel; channel.index < graph.channels(); ++channel.index) {
      const Bottleneck link = bottleneck_of(channel);
      busiest = std::max(busiest, {kAboutAsBusy * utilisation(link), link});
    }
    for (std::uint32_t node = 0; node < graph.nodes(); ++node) {
      const Bottleneck port{Kind::ejection, node};
      busiest = std::max(busiest, {utilisation(port), port});
    }
    votes_ = {{busiest.second, {.total = 1}}};
  }
  if (votes_.empty()) return nullptr;
  double backlog = 0;
  for (const auto& [at, votes] : votes_) backlog += votes.total;
  auto found = std::make_shared<CongestionTree>();
  std::vector<CongestionTree::Root>& roots = found->roots;
  for (const auto& [at, votes] : votes_) roots.push_back({at, 0, votes.total / backlog});
  std::ranges::stable_sort(roots, std::greater(), &CongestionTree::Root::share);
  while (roots.size() > 1 && (roots.size() > kMostRoots || roots.back().share < kLeastShare)) {
    roots.pop_back();
  }
  for (CongestionTree::Root& root : roots) root.utilisation = utilisation(root.at);

  const Bottleneck root = roots.front().at;
  Votes& votes = votes_[root];
  if (root.kind == Kind::queue || root.kind == Kind::injection) {
    votes.senders = senders_at(root, *simulation_.scenario().traffic());
  } else {
    add_senders(root, votes.senders);
  }
  found->sources.assign(votes.senders.begin(), votes.senders.end());
  for (const auto& [source, own] : votes.by_source) {
    if (own >= kHeldUp * backlogs_[source]) found->held_up.push_back(source);
  }
  return found;
}

}  // namespace flitsim
