#include "traffic/schedule/job.h"

#include <fmt/core.h>

#include <algorithm>
#include <mutex>
#include <utility>

#include "core/random.h"
#include "core/topology/topology.h"
#include "traffic/collective/collective.h"
#include "traffic/pair_traffic.h"

namespace flitsim {
namespace {

/// A rank's state, its message in flight, and the instruments that watch its links.
constexpr std::uint64_t kBytesPerRank = 1500;
constexpr std::uint64_t kBytesPerOperation = 100;
constexpr double kMostSampled = 1 << 17;
constexpr std::size_t kMostOperationsSampled = 1 << 22;

Work work_of(const Step& step) {
  Work work;
  for (const Operation& operation : step.operations) {
    const auto words = static_cast<double>(operation.amount);
    if (operation.kind == Operation::Kind::send) work += {1, words};
    if (operation.kind == Operation::Kind::compute) ++work.computations;
    if (operation.kind == Operation::Kind::multicast) {
      work += {static_cast<double>(step.group.size()), words};
    }
  }
  return work;
}

/// Exact for a small schedule. A large one is judged by a random sample of its steps.
Work work_of(const Schedule& schedule) {
  const double cells =
      static_cast<double>(schedule.ranks()) * static_cast<double>(schedule.steps());
  const bool whole = cells <= kMostSampled;
  Random random(0, 0, Purpose::data);
  Work found;
  Step out;
  std::int64_t seen = 0;
  for (std::size_t operations = 0; static_cast<double>(seen) < std::min(cells, kMostSampled) &&
                                   operations < kMostOperationsSampled;
       ++seen, operations += out.operations.size()) {
    const auto pick = [&](std::int64_t in_turn, std::int64_t count) {
      return whole ? in_turn % count : static_cast<std::int64_t>(random.below(count));
    };
    const Rank rank = pick(seen, schedule.ranks());
    out.clear();
    schedule.produce(rank, pick(seen / schedule.ranks(), schedule.steps()), out);
    found += work_of(out);
  }
  return seen == 0 ? found : found * (cells / static_cast<double>(seen));
}

class JobTraffic final : public PairTraffic {
 public:
  JobTraffic(Job job, std::uint32_t nodes)
      : job_(std::move(job)),
        nodes_(nodes),
        largest_(std::max(Words{1}, job_.largest_message.value_or(Words{0}))) {
    for (Rank rank = 0; !job_.largest_message && rank < job_.schedule->ranks(); ++rank) {
      largest_ = std::max(largest_, job_.schedule->largest_message(rank));
    }
    if (largest_ > kMostWords) {
      throw InputError(fmt::format("{} needs a message of {} words, but the limit is {}",
                                   job_.title, largest_.count, kMostWords.count));
    }
  }

  std::unique_ptr<TrafficRun> start(const WorkloadSetup& setup) const override {
    return start_job(job_, nodes_, setup);
  }
  bool finite() const override { return true; }
  Words largest_message() const override { return largest_; }
  bool plans_links() const override { return job_.has_send_queues; }
  bool has_multicast() const override { return job_.has_multicast; }
  std::uint64_t extra_memory() const override {
    const auto operations = static_cast<std::uint64_t>(job_.widest_step);
    return (kBytesPerRank + (kBytesPerOperation * operations)) * job_.nodes.size() * job_.streams;
  }

  Work work() const override {
    std::call_once(counted_, [this] { work_ = work_of(*job_.schedule); });
    return work_;
  }

 protected:
  void list_pairs(const PairVisitor& visit) const override {
    const Schedule& schedule = *job_.schedule;
    Step out;
    for (Rank rank = 0; rank < schedule.ranks(); ++rank) {
      std::int64_t step = -1;
      while ((step = schedule.produce_next(rank, step + 1, out)) < schedule.steps()) {
        list_sends(job_.node_of(rank), out, visit);
      }
    }
  }

 private:
  void list_sends(Node source, const Step& step, const PairVisitor& visit) const {
    for (const Operation& operation : step.operations) {
      const auto words = static_cast<double>(operation.amount);
      if (operation.kind == Operation::Kind::send) {
        visit(source, job_.node_of(operation.peer), words);
      } else if (operation.kind == Operation::Kind::multicast) {
        for (const Rank receiver : step.group) visit(source, job_.node_of(receiver), words);
      }
    }
  }

  Job job_;
  std::uint32_t nodes_;
  Words largest_;
  mutable std::once_flag counted_;
  mutable Work work_;
};

}  // namespace

LeadIn lead_in(const Job& job, const Timing& timing) {
  if (!job.op) return {};
  LeadIn lead{timing.launch, job.own_block};
  if (!timing.protocols.empty()) {
    const MessageProtocol& protocol = timing.protocol(job.largest_message.value_or(Words{1}));
    lead = {protocol.launch, protocol.padded(job.own_block)};
  }
  if (job.op == Op::all_to_all && timing.copy > Tick{0})
    lead.startup = timing.startup(job.own_block);
  lead.total =
      checked_sum(lead.launch + lead.startup, checked_product(timing.copy, lead.copied.count));
  return lead;
}

std::unique_ptr<Traffic> job_traffic(Job job, const Topology& topology) {
  return std::make_unique<JobTraffic>(std::move(job), topology.graph.nodes());
}

}  // namespace flitsim
