#include "traffic/collective/estimate.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>
#include <set>
#include <utility>

namespace flitsim {
namespace {

using Kind = Operation::Kind;

/// Estimates a schedule's critical path as the longest of a few chains of its operations.
struct StepsEstimate {
  /// Walks back from the rank's step before `end`. At a receive it goes over to the sender, unless
  /// it is told to `stay` and the rank has a send to follow. It gives up once it is past `limit`.
  double chain(const Schedule& schedule, Rank rank, std::int64_t end, bool stay,
               double limit) const {
    double time = 0;
    Step step;
    for (std::int64_t index = end; index-- > 0 && time <= limit;) {
      step.clear();
      schedule.produce(rank, index, step);
      const auto& all = step.operations;
      const auto send = std::ranges::find(all, Operation::Kind::send, &Operation::kind);
      const auto receive = std::ranges::find(all, Operation::Kind::receive, &Operation::kind);
      if (tr > 0)
        time += tr * static_cast<double>(std::ranges::count(all, Kind::receive, &Operation::kind));
      if (send != all.end() && (stay || receive == all.end())) {
        time += links.ts() + (links.on_wire(send->amount) * links.path(rank, send->peer).first_tw);
      } else if (receive != all.end()) {
        time += links.latency(links.path(receive->peer, rank), receive->amount);
        if (receive->merge != Merge::replace) time += tc * static_cast<double>(receive->amount);
        rank = receive->peer;
      }
    }
    return time;
  }

  double time(const Schedule& schedule, Rank root, double limit) const {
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

  const RankLinks& links;
  double tc;
  double tr;
};

/// Estimates the time for any number of chunks from the lanes' schedules for one: from the work of
/// the busiest link or processor, and the chain of messages that one chunk goes through.
class ChunksEstimate {
 public:
  ChunksEstimate(const Collective& collective, std::shared_ptr<const Resources> resources,
                 const std::vector<Plan>& parts)
      : resources_(std::move(resources)),
        links_(*resources_->links),
        tc_(collective.tc),
        tr_(collective.tr) {
    const Rank ranks = collective.ranks();
    std::set<Rank> samples;
    for (const Rank offset : {Rank{0}, Rank{1}, Rank{2}, ranks / 2, ranks - 1}) {
      samples.insert((collective.root + offset) % ranks);
    }
    if (const RankGroups& servers = links_.servers(); !servers.empty()) {
      for (const std::size_t server : {std::size_t{1}, servers.size() / 2, servers.size() - 1}) {
        samples.insert(servers[server].front());
      }
    }
    for (const Rank rank : samples) add_work(parts, rank);
    messages_ *= collective.runs * static_cast<double>(ranks) / static_cast<double>(samples.size());
    for (const Rank direction : {1, -1}) {
      for (const bool by_last : {true, false}) {
        Chain chain = follow_chain(*parts.front().schedule, collective.root, direction, by_last);
        if (time_along(chain, 1) > time_along(chain_, 1)) chain_ = std::move(chain);
      }
    }
  }

  double time(std::int64_t chunks) const {
    if (chain_.empty()) return 0;
    const auto count = static_cast<double>(chunks);
    const double work = std::max(busiest_, per_chunk_ * count);
    const double chain = time_along(chain_, chunks);
    const double least = work + links_.latency(chain_.front().path, 0);
    return std::max(least, resources_->lanes.steps_in_round > 0
                               ? chain + ((count - 1) * gap(chain_.front(), chunks))
                               : chain + (work * (count - 1) / count));
  }

  double messages(std::int64_t chunks) const { return messages_ * static_cast<double>(chunks); }

 private:
  /// A message, and how many like it share its link and go first.
  struct Hop {
    RankLinks::Path path;
    std::int64_t words = 0;
    std::int64_t ahead = 0;
    bool combines = false;
    /// The longest message on such a link.
    std::int64_t rival = 0;
  };
  using Chain = std::vector<Hop>;

  double time_along(const Chain& chain, std::int64_t chunks) const {
    double time = 0;
    for (const Hop& hop : chain) {
      const std::int64_t words = divide_up(hop.words, chunks);
      time += links_.latency(hop.path, words) + tr_ +
              (static_cast<double>(hop.ahead) * gap(hop, chunks));
      if (hop.combines) time += tc_ * static_cast<double>(words * (hop.ahead + 1));
      // It finds another chunk's message half sent, which counts where that is longer than its own.
      const std::int64_t excess =
          divide_up(std::max<std::int64_t>(hop.rival - hop.words, 0), chunks);
      if (chunks > 1) time += static_cast<double>(excess) * hop.path.first_tw / 2;
    }
    return time;
  }

  double gap(const Hop& hop, std::int64_t chunks) const {
    return std::max(links_.ts() + tr_,
                    links_.on_wire(divide_up(hop.words, chunks)) * hop.path.first_tw);
  }

  std::uint16_t port(Rank rank, Rank peer) const {
    return resources_->port(rank, resources_->link(rank, peer, 0));
  }

  void add_work(const std::vector<Plan>& parts, Rank rank) {
    std::map<std::pair<Kind, std::uint16_t>, double> on_link;
    std::map<std::uint16_t, double> on_cpu;
    double combining = 0;
    double sending = 0;
    for (std::size_t lane = 0; lane < parts.size(); ++lane) {
      for_operations(*parts[lane].schedule, rank, [&](const Operation& operation) {
        const RankLinks::Link& link = resources_->link(rank, operation.peer, lane);
        const std::uint16_t own_port = resources_->port(rank, link);
        const std::uint16_t cpu = resources_->cpu(own_port, lane);
        const double time = links_.on_wire(operation.amount) * link.tw;
        // Where nodes pass messages on, each link carries as much for the others.
        const bool is_relayed = !link.to_switch && link.peer != operation.peer;
        double& load = on_link[{operation.kind, own_port}];
        load += time * (is_relayed ? links_.path(rank, operation.peer).hops : 1);
        busiest_ = std::max(busiest_, load);
        on_cpu[cpu] += operation.kind == Kind::send ? links_.ts() : tr_;
        per_chunk_ = std::max(per_chunk_, on_cpu[cpu]);
        if (operation.kind == Kind::send) {
          sending += time;
          ++messages_;
          longest_[own_port] = std::max(longest_[own_port], operation.amount);
        } else if (operation.merge != Merge::replace) {
          combining += tc_ * static_cast<double>(operation.amount);
        }
      });
    }
    busiest_ = std::max({busiest_, combining, sending / static_cast<double>(links_.ports(rank))});
  }

  /// Walks back from the first rank, in that direction from the root, that receives in the last
  /// step. It goes over to the sender of each step's last message, or else of its first.
  Chain follow_chain(const Schedule& schedule, Rank root, Rank direction, bool by_last) {
    Chain chain;
    Step step;
    const auto receive_in = [&](Rank rank, std::int64_t at) {
      step.clear();
      schedule.produce(rank, at, step);
      std::optional<Operation> last;
      for (const Operation& operation : step.operations) {
        if (operation.kind == Kind::receive && (by_last || !last)) last = operation;
      }
      return last;
    };
    const auto sharing = [&](Rank rank, Rank peer, Kind kind) {
      return std::ranges::count_if(step.operations, [&](const Operation& operation) {
        return operation.kind == kind && port(rank, operation.peer) == port(rank, peer);
      });
    };
    Rank rank = root;
    for (Rank tried = 1; tried < schedule.ranks() && !receive_in(rank, schedule.steps() - 1);) {
      rank = wrapped(root + (direction * tried++), schedule.ranks());
    }
    for (std::int64_t at = schedule.steps(); at-- > 0;) {
      const std::optional<Operation> receive = receive_in(rank, at);
      if (!receive) continue;
      const std::int64_t arriving = sharing(rank, receive->peer, Kind::receive);
      receive_in(receive->peer, at);
      const std::int64_t leaving = sharing(receive->peer, rank, Kind::send);
      const bool in_turn = resources_->lanes.steps_in_round > 0;
      chain.push_back({links_.path(receive->peer, rank), receive->amount,
                       std::max(arriving, leaving) - 1, receive->merge != Merge::replace,
                       in_turn ? 0 : longest_[port(receive->peer, rank)]});
      rank = receive->peer;
    }
    return chain;
  }

  std::shared_ptr<const Resources> resources_;
  const RankLinks& links_;
  double tc_;
  double tr_;
  /// The time of the busiest link or processor.
  double busiest_ = 0;
  /// The most that one processor spends on starting and receiving the messages of one chunk.
  double per_chunk_ = 0;
  double messages_ = 0;
  /// By port: the longest message.
  std::map<std::uint16_t, std::int64_t> longest_;
  Chain chain_;
};

}  // namespace

PlanCost estimate(const Plan& planned, const Collective& collective, double limit) {
  if (planned.cost) return planned.cost();
  const Schedule& schedule = *planned.schedule;
  return {StepsEstimate{*collective.links, collective.tc, collective.tr}.time(
              schedule, collective.root, limit),
          collective.runs * static_cast<double>(schedule.steps() * collective.ranks())};
}

CostOfChunks estimate_chunks(const Collective& collective,
                             std::shared_ptr<const Resources> resources,
                             const std::vector<Plan>& parts) {
  return [found = ChunksEstimate(collective, std::move(resources), parts)](std::int64_t chunks) {
    return PlanCost{found.time(chunks), found.messages(chunks)};
  };
}

double with_effort(const PlanCost& cost) {
  const auto doublings_past = [&](double messages) {
    return std::log2(std::max(1.0, cost.messages / messages));
  };
  constexpr double kCheapMessages = 200'000;
  constexpr double kSlowMessages = 2'000'000;
  return cost.time *
         (1 + (0.01 * doublings_past(kCheapMessages)) + (0.02 * doublings_past(kSlowMessages)));
}

}  // namespace flitsim
