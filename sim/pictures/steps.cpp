#include "sim/pictures/steps.h"

#include <algorithm>
#include <iterator>
#include <list>
#include <map>
#include <optional>
#include <set>
#include <tuple>
#include <utility>
#include <vector>

#include "traffic/collective/collective.h"

namespace flitsim {
namespace {

using Kind = Operation::Kind;

/// A message to one receiver.
struct Transfer {
  Rank from = 0;
  Rank to = 0;
  std::int64_t words = 0;
  /// 0 unless it is a copy of a multicast, and then its number from 1.
  std::size_t copy = 0;
  std::vector<Block> blocks = {};
  Merge merge = Merge::replace;
};
/// Messages of one step, of which none waits for another.
struct Round {
  std::int64_t step = 0;
  /// The step's number as in tables of messages, or "2.3" for the third of several rounds.
  std::string name;
  std::vector<Transfer> transfers;
};
/// The messages that the run sent, in order: by entry of the traffic, step, source, destination and
/// size.
using Sent =
    std::map<std::tuple<std::uint32_t, std::int64_t, std::uint32_t, std::uint32_t, std::int64_t>,
             std::list<const MessageRecord*>>;

/// As the destination of a multicast, which is recorded once.
constexpr std::uint32_t kGroup = ~std::uint32_t{0};

/// One step of a schedule for all its ranks. Its dependencies may make it several rounds, as when a
/// whole pipeline is one step.
class StepGraph {
 public:
  void add(Rank rank, const Step& step) {
    const std::size_t first = operations_.size();
    operations_.resize(first + step.operations.size());
    for (const auto& [before, after, on_start] : step.dependencies) {
      const Kind kind = step.operations[before].kind;
      order(first + before, first + after,
            !on_start && (kind == Kind::send || kind == Kind::multicast));
    }
    for (std::size_t index = 0; index < step.operations.size(); ++index) {
      const Operation& operation = step.operations[index];
      if (operation.kind == Kind::receive) {
        receives_[{operation.peer, rank, operation.tag}].emplace_back(first + index,
                                                                      operation.merge);
      }
      if (operation.kind == Kind::signal) {
        sends_.push_back({first + index, operation.tag, {rank, operation.peer}, true});
      }
      if (operation.kind != Kind::send && operation.kind != Kind::multicast) continue;
      const bool multicast = operation.kind == Kind::multicast;
      for (std::size_t copy = 0;
           const Rank to : multicast ? step.group : std::vector{operation.peer}) {
        sends_.push_back(
            {first + index, operation.tag, {rank, to, operation.amount, multicast ? ++copy : 0}});
        if (step.tracking) sends_.back().transfer.blocks = step.blocks[index];
      }
    }
  }

  /// Puts each message in the first round after all that it waits for.
  void append_rounds(std::int64_t step, std::vector<Round>& rounds) {
    for (auto& [operation, tag, transfer, is_signal] : sends_) {
      auto& waiting = receives_[{transfer.from, transfer.to, tag}];
      if (waiting.empty()) continue;
      order(operation, waiting.front().first, !is_signal);
      transfer.merge = waiting.front().second;
      waiting.pop_front();
    }
    std::vector<std::size_t> ready;
    for (std::size_t index = 0; index < operations_.size(); ++index) {
      if (operations_[index].awaited == 0) ready.push_back(index);
    }
    while (!ready.empty()) {
      const Ordered& done = operations_[ready.back()];
      ready.pop_back();
      for (const auto& [index, later] : done.next) {
        Ordered& next = operations_[index];
        next.round = std::max(next.round, done.round + (later ? 1 : 0));
        if (--next.awaited == 0) ready.push_back(index);
      }
    }
    std::map<std::size_t, std::vector<Transfer>> own;
    for (Send& send : sends_) {
      if (!send.is_signal)
        own[operations_[send.operation].round].push_back(std::move(send.transfer));
    }
    for (int place = 0; auto& [number, transfers] : own) {
      const std::string part = own.size() > 1 ? '.' + std::to_string(++place) : "";
      rounds.push_back({step, std::to_string(step + 1) + part, std::move(transfers)});
    }
  }

 private:
  struct Ordered {
    std::size_t round = 0;
    std::size_t awaited = 0;
    /// Each operation that waits for it, and whether that is in a later round.
    std::vector<std::pair<std::size_t, bool>> next;
  };
  struct Send {
    std::size_t operation = 0;
    std::int64_t tag = 0;
    Transfer transfer;
    /// It orders two streams of one node, and is no message.
    bool is_signal = false;
  };

  void order(std::size_t before, std::size_t after, bool later) {
    operations_[before].next.emplace_back(after, later);
    ++operations_[after].awaited;
  }

  std::vector<Ordered> operations_;
  std::vector<Send> sends_;
  /// By sender, receiver and tag.
  std::map<std::tuple<Rank, Rank, std::int64_t>, std::list<std::pair<std::size_t, Merge>>>
      receives_;
};

/// Empty if they have more than `budget` entries, which are otherwise taken from it.
std::optional<std::vector<Round>> rounds_of(const Schedule& schedule, bool tracking,
                                            std::int64_t& budget) {
  std::map<std::int64_t, StepGraph> steps;
  std::int64_t left = budget;
  for (Rank rank = 0; rank < schedule.ranks(); ++rank) {
    Step step{.tracking = tracking};
    for (std::int64_t index = schedule.produce_next(rank, 0, step); index < schedule.steps();
         index = schedule.produce_next(rank, index + 1, step)) {
      left -= std::ssize(step.operations) + std::ssize(step.group);
      for (const std::vector<Block>& blocks : step.blocks) left -= std::ssize(blocks);
      if (left < 0) return std::nullopt;
      steps[index].add(rank, step);
    }
  }
  budget = left;
  std::vector<Round> rounds;
  for (auto& [index, step] : steps) step.append_rounds(index, rounds);
  return rounds;
}

/// Follows a collective's blocks. A block's value is the set of nodes whose data is in it.
class Holdings {
 public:
  /// A rank starts with each block that it sends, or adds to, before it has received it.
  Holdings(const Job& job, const std::vector<Round>& rounds) : job_(job) {
    std::set<Slot> filled;
    const auto use = [&](Rank rank, Block block) {
      if (filled.insert({rank, block}).second) store({rank, block}, {job.nodes[rank].index});
    };
    for (const Round& round : rounds) {
      for (const Transfer& transfer : round.transfers) {
        for (const Block block : transfer.blocks) use(transfer.from, block);
      }
      for (const Transfer& transfer : round.transfers) {
        for (const Block block : transfer.blocks) {
          if (transfer.merge != Merge::replace) use(transfer.to, block);
          filled.insert({transfer.to, block});
        }
      }
    }
    for (Rank rank = 0; job.op == Op::scan && rank < std::ssize(job.nodes); ++rank) use(rank, 1);
  }

  void play(const Round& round) {
    std::vector<std::tuple<Slot, Merge, Origins>> arrived;
    for (const Transfer& transfer : round.transfers) {
      for (const Block block : transfer.blocks) {
        arrived.emplace_back(Slot{transfer.to, block}, transfer.merge,
                             values_[{transfer.from, block}]);
        if (gives_away()) changes_[{transfer.from, block}] = {};
      }
    }
    for (const auto& [slot, merge, origins] : arrived) {
      store(slot, merge == Merge::replace ? origins : with(slot, origins));
      if (merge == Merge::combine_prefix) store({slot.first, 1}, with({slot.first, 1}, origins));
    }
  }

  /// Since the last call, each as [node, block, ranges of origins]. A block without any is gone.
  Field take_changes() {
    Field list = Field::list();
    for (const auto& [slot, origins] : std::exchange(changes_, {})) {
      list.push(Field::list({job_.nodes[slot.first].index, slot.second, ranges_of(origins)}));
    }
    return list;
  }

 private:
  using Slot = std::pair<Rank, Block>;
  /// In order.
  using Origins = std::vector<std::uint32_t>;

  /// Whether a node has no more use for what it has sent.
  bool gives_away() const {
    return job_.op == Op::scatter || job_.op == Op::gather || job_.op == Op::all_to_all ||
           job_.op == Op::shift || job_.op == Op::reduce || job_.op == Op::reduce_scatter;
  }
  void store(Slot slot, const Origins& origins) { changes_[slot] = values_[slot] = origins; }
  Origins with(Slot slot, const Origins& more) {
    Origins all;
    std::ranges::set_union(values_[slot], more, std::back_inserter(all));
    return all;
  }
  /// The first and the last of each run of consecutive nodes, in one list.
  static Field ranges_of(const Origins& origins) {
    Field ends = Field::list();
    for (std::size_t index = 0; index < origins.size(); ++index) {
      const std::uint32_t node = origins[index];
      if (index == 0 || origins[index - 1] + 1 != node) ends.push(node);
      if (index + 1 == origins.size() || origins[index + 1] != node + 1) ends.push(node);
    }
    return ends;
  }

  const Job& job_;
  std::map<Slot, Origins> values_;
  std::map<Slot, Origins> changes_;
};

/// Those of the round's messages that the run sent, each as [source, destination, words], and when
/// the last of all arrived.
Field describe_round(const Round& round, const ScheduleRun& run, Sent& sent) {
  Field arrows = Field::list();
  Tick end;
  const MessageRecord* record = nullptr;
  for (const Transfer& transfer : round.transfers) {
    const std::uint32_t to = run.job().node_of(transfer.to).index;
    if (transfer.copy <= 1) {
      auto& alike = sent[{run.setup().part, round.step, run.job().node_of(transfer.from).index,
                          transfer.copy == 0 ? to : kGroup, transfer.words}];
      record = alike.empty() ? nullptr : alike.front();
      if (record != nullptr) alike.pop_front();
    }
    end = std::max(end, record == nullptr ? kNever : record->delivered);
    if (record == nullptr) continue;
    arrows.push(Field::list({record->message.source.index, to, record->message.size.count}));
  }
  return Field::object({{"name", round.name},
                        {"arrows", arrows},
                        {"end", end == kNever ? Field() : Field(end.count)}});
}

Field describe_job(const ScheduleRun& run, Sent& sent, std::int64_t& budget) {
  // The set of a block's origins grows with the ranks.
  constexpr Rank kMostFollowedRanks = 256;
  const Job& job = run.job();
  std::optional<std::vector<Round>> rounds;
  const bool runs_twice = job.stopwatch && job.stopwatch->first_step > 0;
  if (job.op && !runs_twice && job.schedule->ranks() <= kMostFollowedRanks) {
    rounds = rounds_of(*job.schedule, true, budget);
  }
  std::optional<Holdings> holdings;
  if (rounds) {
    holdings.emplace(job, *rounds);
  } else {
    rounds = rounds_of(*job.schedule, false, budget);
  }

  Field nodes = Field::list();
  for (const Node node : job.nodes) nodes.push(node.index);
  Field described =
      Field::object({{"title", job.title + (runs_twice ? ": untimed, a barrier, and timed" : "")},
                     {"op", job.op && !runs_twice ? Field(name_of(*job.op)) : Field()},
                     {"nodes", nodes},
                     {"start", holdings ? holdings->take_changes() : Field()},
                     {"steps", {}}});
  if (!rounds) return described;
  Field steps = Field::list();
  for (const Round& round : *rounds) {
    Field step = describe_round(round, run, sent);
    if (holdings) holdings->play(round);
    step.set("changes", holdings ? holdings->take_changes() : Field::list());
    steps.push(std::move(step));
  }
  described.set("steps", std::move(steps));
  return described;
}

}  // namespace

std::string steps_json(const Scenario& scenario, std::span<const MessageRecord> messages,
                       std::int64_t most_entries) {
  // It is never played, and only names the schedules.
  const std::unique_ptr<TrafficRun> traffic =
      scenario.traffic()->start({scenario.clock(), scenario.timing()});
  const std::vector<ScheduleRun*> runs = traffic->schedules();
  std::map<std::uint32_t, const ScheduleRun*> by_part;
  for (const ScheduleRun* run : runs) by_part[run->setup().part] = run;
  Sent sent;
  for (const MessageRecord& record : messages) {
    const Message& message = record.message;
    const auto run = by_part.find(message.part);
    if (run == by_part.end()) continue;
    const std::uint32_t to = message.group == nullptr ? message.destination.index : kGroup;
    sent[{message.part, run->second->step_of(message), message.source.index, to,
          message.size.count}]
        .push_back(&record);
  }
  Field jobs = Field::list();
  for (const ScheduleRun* run : runs) jobs.push(describe_job(*run, sent, most_entries));
  return to_json(jobs, -1);
}

}  // namespace flitsim
