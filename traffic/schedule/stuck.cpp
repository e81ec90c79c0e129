#include <fmt/core.h>

#include <algorithm>
#include <string>

#include "traffic/schedule/process.h"

namespace flitsim {
namespace {

constexpr int kMostLines = 8;

/// A receive that has no message, or else a rendezvous send that has no receive.
std::optional<std::uint32_t> waiting_operation(const Process& process) {
  const auto receive = process.mailbox.first_waiting();
  return receive || process.unmatched.empty() ? receive : *process.unmatched.begin();
}

/// A rank that waits for no other is held by its own dependencies. Each operation that has not
/// started waits for another such, so following them leads into a cycle.
std::vector<std::uint32_t> dependency_cycle(const Schedule& schedule, const Process& process) {
  Step step;
  schedule.produce(process.rank, process.step, step);
  std::vector<std::uint32_t> blocker(process.tasks.size());
  std::uint32_t at = 0;
  for (const Dependency& dependency : step.dependencies) {
    if (process.tasks[dependency.before].awaited == 0) continue;
    at = dependency.after;
    blocker[at] = dependency.before;
  }
  for (std::vector<bool> seen(blocker.size()); !seen[at]; at = blocker[at]) seen[at] = true;
  std::vector<std::uint32_t> cycle = {at};
  while (blocker[cycle.back()] != at) cycle.push_back(blocker[cycle.back()]);
  std::ranges::rotate(cycle, std::ranges::min_element(cycle));
  return cycle;
}

class Explanation {
 public:
  explicit Explanation(const Schedule& schedule) : schedule_(schedule) {}

  /// Adds why the rank stands still.
  void add(Rank rank, const Process& process) {
    const auto waiting = waiting_operation(process);
    if (!waiting) {
      add_cycle(rank, process);
      return;
    }
    const Operation& operation = process.tasks[*waiting];
    sends_ = operation.kind == Operation::Kind::send;
    text_ += fmt::format(
        "\n  rank {} waits at {} for {} {}{}", rank, name(rank, process, *waiting),
        sends_ ? "its message, which is above 'eager_limit', to be received by" : "a message from",
        operation.peer == kAny ? "any rank" : fmt::format("rank {}", operation.peer),
        operation.tag > 0 ? fmt::format(" with tag {}", operation.tag) : "");
  }

  /// Whether the last rank added waits at a send.
  bool sends() const { return sends_; }

  [[noreturn]] void raise(std::string_view ending) const {
    throw InputError(place_, fmt::format("the schedule is stuck:{}{}", text_, ending));
  }

 private:
  std::string name(Rank rank, const Process& process, std::uint32_t operation) {
    Schedule::Label label = schedule_.label(rank, process.step, operation);
    if (!place_.source) place_ = label.place;
    return label.name;
  }

  void add_cycle(Rank rank, const Process& process) {
    const std::vector<std::uint32_t> cycle = dependency_cycle(schedule_, process);
    text_ += fmt::format("\n  rank {} has a dependency cycle: ", rank);
    for (std::size_t i = 0; i < cycle.size() && i < kMostLines; ++i) {
      text_ += name(rank, process, cycle[i]) + " requires ";
    }
    text_ += cycle.size() > kMostLines ? "..." : name(rank, process, cycle.front());
  }

  const Schedule& schedule_;
  Place place_;
  std::string text_;
  bool sends_ = false;
};

}  // namespace

void throw_stuck(const Schedule& schedule, const std::vector<Process>& processes) {
  const auto is_stuck = [](const Process& process) { return process.open > 0; };
  // The chain of ranks that wait for each other. Its end is the cause, so that is what is shown.
  std::vector<Rank> chain;
  std::vector<bool> seen(processes.size());
  Rank next = std::ranges::find_if(processes, is_stuck) - processes.begin();
  while (next != kAny && !seen[next] && is_stuck(processes[next])) {
    seen[next] = true;
    chain.push_back(next);
    const auto waiting = waiting_operation(processes[next]);
    next = waiting ? processes[next].tasks[*waiting].peer : kAny;
  }
  Explanation explanation(schedule);
  const std::size_t first = chain.size() - std::min<std::size_t>(chain.size(), kMostLines);
  for (std::size_t i = first; i < chain.size(); ++i) explanation.add(chain[i], processes[chain[i]]);
  std::string ending;
  if (next != kAny) {
    ending = seen[next] ? ", which closes a cycle"
                        : fmt::format(", which has finished without {} it",
                                      explanation.sends() ? "receiving" : "sending");
  }
  explanation.raise(fmt::format("{}\n  {} of {} ranks cannot finish", ending,
                                std::ranges::count_if(processes, is_stuck), processes.size()));
}

}  // namespace flitsim
