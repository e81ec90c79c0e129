#include "traffic/collective/choice.h"

#include <algorithm>
#include <bit>
#include <limits>
#include <map>

#include "core/setting.h"
#include "core/topology/topology.h"

namespace flitsim {
namespace {

/// A ring's messages share no links, where those of the others do and fall behind their model. So
/// it wins a near tie.
constexpr double kRingMargin = 1.05;
constexpr std::size_t kMostChannelsSearched = 1 << 20;

/// Those with few steps come first, so that their time cuts short the estimates of the others.
std::vector<std::string_view> candidates(Op op) {
  constexpr std::string_view kDoubling = "recursive_doubling";
  switch (op) {
    case Op::broadcast:
      return {kDoubling, "scatter_all_gather", "pipelined"};
    case Op::reduce:
      return {kDoubling, "pipelined"};
    case Op::all_gather:
    case Op::reduce_scatter:
      return {kDoubling, "rows_columns", "ring"};
    case Op::all_reduce:
      return {kDoubling, "rabenseifner", "rows_columns", "ring"};
    case Op::all_to_all:
      return {kDoubling, "rows_columns", "pairwise"};
    default:
      return {};
  }
}

bool textbooks_cover(const Collective& collective) {
  const bool rooted = collective.op == Op::broadcast || collective.op == Op::reduce;
  return collective.layout.is_grid || (collective.layout.is_binary_tree && rooted);
}

/// The time of messages between ranks on an empty network.
class MessageTimes {
 public:
  MessageTimes(const std::vector<Node>& nodes, const Traffic::Context& context)
      : nodes_(nodes), context_(context), graph_(context.topology.graph) {
    search_from(0);
  }

  /// For how long the message occupies its sender.
  double sending(Rank from, Rank to, std::int64_t words) {
    return context_.times.ts + (on_wire(words) * path(from, to).first_tw);
  }

  double latency(Rank from, Rank to, std::int64_t words) {
    const Path way = path(from, to);
    const auto packet =
        static_cast<double>(context_.setting.framing.first_packet(Words{words}).count);
    const double storing = context_.store_and_forward ? packet * (way.tw - way.slowest_tw) : 0;
    return context_.times.ts + way.th + ((way.hops - 1) * context_.times.switch_latency) +
           (on_wire(words) * way.slowest_tw) + storing;
  }

 private:
  /// `th` and `tw` are sums over its links.
  struct Path {
    int hops = 0;
    double th = 0;
    double tw = 0;
    double first_tw = 0;
    double slowest_tw = 0;
  };

  Path extended(const Path& so_far, Channel channel) const {
    const LinkClass& link = context_.topology.link_classes[graph_.link_class(channel)];
    const double tw = link.tw ? link.tw->approximate() : context_.times.tw;
    return {so_far.hops + 1, so_far.th + (link.th ? link.th->approximate() : context_.times.th),
            so_far.tw + tw, so_far.hops == 0 ? tw : so_far.first_tw,
            std::max(so_far.slowest_tw, tw)};
  }

  /// Finds a path with the fewest links to every vertex.
  void search_from(Rank rank) {
    std::vector<Path>& paths = paths_[rank];
    paths.resize(graph_.vertices());
    std::vector<Vertex> reached{nodes_[rank]};
    for (std::size_t next = 0; next < reached.size(); ++next) {
      const Vertex at = reached[next];
      for (Port port; port.index < graph_.degree(at); ++port.index) {
        const Channel channel = graph_.channel(at, port);
        const Vertex to = graph_.target(channel);
        if (graph_.failed(channel) || to == nodes_[rank] || paths[to.index].hops > 0) continue;
        paths[to.index] = extended(paths[at.index], channel);
        reached.push_back(to);
      }
    }
  }

  /// Past the budget for searches, ranks a and b are taken to be as far apart as 0 and a XOR b.
  /// That is so in a tree whose arity is a power of 2, and nearly so in other hierarchies.
  Path path(Rank from, Rank to) {
    if (const auto port = graph_.port_to(nodes_[from], nodes_[to])) {
      return extended({}, graph_.channel(nodes_[from], *port));
    }
    if (!paths_.contains(from) && paths_.size() * graph_.channels() < kMostChannelsSearched) {
      search_from(from);
    }
    if (paths_.contains(from)) return paths_[from][nodes_[to].index];
    return paths_[0][nodes_[std::min(from ^ to, std::ssize(nodes_) - 1)].index];
  }

  double on_wire(std::int64_t words) const {
    return static_cast<double>(context_.setting.framing.on_wire(Words{words}).count);
  }

  const std::vector<Node>& nodes_;
  const Traffic::Context& context_;
  const Graph& graph_;
  /// By rank of the source, then by vertex.
  std::map<Rank, std::vector<Path>> paths_;
};

/// Estimates a schedule's critical path as the longest of a few chains of its operations.
struct Estimator {
  /// Walks back from the rank's step before `end`. At a receive it goes over to the sender, unless
  /// it is told to `stay` and the rank has a send to follow. It gives up once it is past `limit`.
  double chain(const Schedule& schedule, Rank rank, std::int64_t end, bool stay, double limit) {
    double time = 0;
    Step step;
    for (std::int64_t index = end; index-- > 0 && time <= limit;) {
      step.clear();
      schedule.produce(rank, index, step);
      const auto& all = step.operations;
      const auto send = std::ranges::find(all, Operation::Kind::send, &Operation::kind);
      const auto receive = std::ranges::find(all, Operation::Kind::receive, &Operation::kind);
      if (send != all.end() && (stay || receive == all.end())) {
        time += times.sending(rank, send->peer, send->amount);
      } else if (receive != all.end()) {
        time += times.latency(receive->peer, rank, receive->amount);
        if (receive->merge != Merge::replace) time += tc * static_cast<double>(receive->amount);
        rank = receive->peer;
      }
    }
    return time;
  }

  double time(const Schedule& schedule, Rank root, double limit) {
    const Rank ranks = schedule.ranks();
    const auto deepest = static_cast<Rank>(std::bit_floor(static_cast<std::uint64_t>(ranks))) - 1;
    double longest = 0;
    // The root, and the ends of the longest branches of a chain or a binomial tree from it.
    for (const Rank rank :
         {root, (root + ranks - 1) % ranks, (root + deepest) % ranks, (root ^ deepest) % ranks}) {
      for (const bool stay : {false, true}) {
        longest = std::max(longest, chain(schedule, rank, schedule.steps(), stay, limit));
      }
    }
    // The last message that the root of a tree awaits may be from a lone leaf.
    return std::max(longest, chain(schedule, root, schedule.steps() - 1, false, limit));
  }

  MessageTimes times;
  double tc;
};

}  // namespace

std::string_view choose_algorithm(const Collective& collective, const std::vector<Node>& nodes,
                                  double tc, const Traffic::Context& context) {
  const std::vector<std::string_view> names = candidates(collective.op);
  std::string_view best = default_algorithm(collective);
  if (names.empty() || textbooks_cover(collective) || collective.ranks() <= 2) return best;

  Estimator estimator{{nodes, context}, tc};
  double least = std::numeric_limits<double>::infinity();
  for (const std::string_view name : names) {
    // An algorithm with more steps must gain more than rounding does.
    const double limit = least * (name == "ring" ? kRingMargin : 1 - 1e-9);
    const Plan planned = plan(collective, context.setting.registry, name);
    if (const double time = estimator.time(*planned.schedule, collective.root, limit);
        time <= limit) {
      best = name;
      least = time;
    }
  }
  return best;
}

}  // namespace flitsim
