#include "traffic/schedule/rank_group.h"

#include <algorithm>
#include <optional>
#include <span>

namespace flitsim {
namespace {

using Kind = Operation::Kind;

/// What a mailbox holds for a signal, in place of a slot.
constexpr std::uint32_t kSignal = Task::kNone - 1;

bool sends(const Operation& operation) {
  return operation.kind == Kind::send || operation.kind == Kind::multicast;
}

/// The position of a send in the rank's step, unless it belongs to an earlier one.
std::optional<std::uint32_t> open_send(const Process& process, std::uint64_t send) {
  if (send < process.earlier_operations) return std::nullopt;
  return static_cast<std::uint32_t>(send - process.earlier_operations);
}

/// Each task's followers keep the order of the dependencies.
void link_dependencies(Process& process, const std::vector<Dependency>& all) {
  process.followers.resize(all.size());
  for (auto at = static_cast<std::uint32_t>(all.size()); at-- > 0;) {
    const auto [before, after, on_start] = all[at];
    ++process.tasks[after].awaited;
    process.followers[at] = {after, on_start,
                             std::exchange(process.tasks[before].first_follower, at)};
  }
}

/// The tasks of all ranks' wide steps outgrow the cache. These have time to get there while the
/// receive's message is on its way.
void fetch_followers(const Process& process, const Task& receive) {
  for (std::uint32_t at = receive.first_follower; at != Task::kNone;) {
    const Task& follower = process.tasks[process.followers[at].task];
    __builtin_prefetch(&follower);
    __builtin_prefetch(&follower.posted);
    at = process.followers[at].next;
  }
}

}  // namespace

void RankGroup::start(Process& process, Tick time) {
  progress_.latest = time;
  account(process);
  if (std::exchange(process.step, -1) >= 0) {
    --progress_.finished;
    // A message that nothing received would otherwise be taken for one of this run.
    if (process.mailbox.has_messages()) process.mailbox = {};
  }
  state_.enter(process, time);
  next_step(process);
  settle(process);
}

Message RankGroup::take(Process& process) {
  const Outgoing next = process.outbox.take();
  Message message =
      state_.origin.message(next.number, process.node, next.destination, next.size, next.ready);
  message.tag = next.tag;
  if (multicasts_.empty()) return message;
  if (const auto found = multicasts_.find(next.number); found != multicasts_.end()) {
    message.group = &found->second.group;
  }
  return message;
}

void RankGroup::sent(Process& process, const Message& message, Tick time) {
  const Job& job = state_.job;
  progress_.latest = time;
  account(process);
  --process.sending;
  if (job.stopwatch && job.stopwatch->times_sends &&
      state_.step_of(message) >= job.stopwatch->first_step) {
    process.timed_until = time;
  }
  count_call(message);
  const auto index = open_send(process, state_.send_of(message.id));
  if (!index) return;
  const Task& task = process.tasks[*index];
  if (task.queue != 0) {
    if (const auto next = process.queues.next(task.queue, time)) hand_over(process, *next);
  }
  // A queued send keeps its step open, because its queue goes on when it has left.
  if (!task.rendezvous && (!job.nonblocking || task.queue != 0)) end(process, *index);
  settle(process);
}

void RankGroup::delivered(Process& process, const Message& message, Tick time) {
  progress_.latest = time;
  const std::uint64_t tag = message.tag >> state_.stream_bits >> state_.step_bits;
  const Envelope envelope{state_.step_of(message), state_.rank_at(message.source, message),
                          static_cast<std::int64_t>(tag)};
  const Incoming arrived{envelope.source, message.id, message.size};
  count_call(message);
  if (state_.job.matches_in_order) {
    arrive_in_order(process, envelope, arrived);
  } else {
    offer(process, envelope, arrived);
  }
  settle(process);
}

void RankGroup::alarm(Tick time) {
  while (timers_.next() <= time) {
    std::span<const Timer> due = timers_.pop();
    if (!std::is_sorted(due.begin(), due.end())) {
      due_.assign(due.begin(), due.end());
      std::sort(due_.begin(), due_.end());
      due = due_;
    }
    progress_.latest = time;
    for (const Timer timer : due) {
      Process& process = state_.processes[timer.rank()];
      const std::uint32_t index = timer.task();
      --progress_.events_ahead;
      timer.ends() ? end_work(process, index)
                   : begin(process, index, now() + state_.cpu_times.of(process.tasks[index]));
      settle(process);
    }
  }
}

inline void RankGroup::count_call(const Message& message) {
  --progress_.events_ahead;
  if (multicasts_.empty()) return;
  const auto found = multicasts_.find(state_.origin.number(message));
  if (found != multicasts_.end() && --found->second.calls_left == 0) multicasts_.erase(found);
}

void RankGroup::next_step(Process& process) {
  const std::int64_t step =
      state_.job.schedule->produce_next(process.rank, process.step + 1, next_);
  if (state_.notes_steps) {
    if (state_.job.breakdown) account(process);
    state_.note_step(process, step, next_, now());
  }
  process.step = step;
  process.earlier_operations += process.tasks.size();
  process.open = static_cast<std::uint32_t>(next_.operations.size());
  process.tasks.clear();
  if (process.open == 0) {
    account(process);
    ++progress_.finished;
    // What follows, such as the run that finds the critical path, can use the memory.
    process.tasks.shrink_to_fit();
    process.followers = std::vector<Process::Follower>();
  }
  process.tasks.reserve(process.open);
  for (const Operation& operation : next_.operations) process.tasks.emplace_back(operation);
  process.mailbox.begin_step(step, process.tasks);
  if (!next_.group.empty()) process.receivers = next_.group;
  if (!next_.dependencies.empty()) link_dependencies(process, next_.dependencies);
  Appender ready(ready_, process.open);
  std::uint32_t index = 0;
  for (const Task& task : process.tasks) ready.put_if(task.awaited == 0, index++);
}

/// Lets the rank go on, and then the others that this lets go on.
inline void RankGroup::settle(Process& process) {
  if (!ready_.empty()) issue_ready(process);
  if (!taken_sends_.empty() || !signals_.empty()) settle_others();
}

void RankGroup::settle_others() {
  while (!taken_sends_.empty() || !signals_.empty()) {
    if (signals_.empty()) {
      const auto [sender, index] = taken_sends_.front();
      taken_sends_.pop();
      end(process_of(sender), index);
      issue_ready(process_of(sender));
    } else {
      const auto [rank, envelope] = signals_.front();
      signals_.pop();
      Process& receiver = process_of(rank);
      const std::uint32_t receive = receiver.mailbox.claim(envelope);
      receive == Task::kNone ? receiver.mailbox.hold(envelope, kSignal) : end(receiver, receive);
      issue_ready(receiver);
    }
  }
}

/// Issues the rank's ready tasks, and those that they make ready, in that order.
void RankGroup::issue_ready(Process& process) {
  while (!ready_.empty()) issue(process, ready_.pop(1).front());
}

inline void RankGroup::issue(Process& process, std::uint32_t index) {
  const Task& task = process.tasks[index];
  if (task.kind != Kind::receive && task.kind != Kind::signal) {
    queue_for_cpu(process, index);
    return;
  }
  release(process, index, true);
  if (task.kind == Kind::signal) {
    signals_.emplace(task.peer, Envelope{process.step, process.rank, task.tag});
    end(process, index);
  } else if (const std::uint32_t slot = process.mailbox.post(index); slot != Task::kNone) {
    slot == kSignal ? end(process, index) : match(process, index, slot);
  } else {
    fetch_followers(process, task);
  }
}

std::uint32_t RankGroup::keep(const Incoming& message) {
  if (free_slots_.empty()) {
    incoming_.push_back(message);
    return static_cast<std::uint32_t>(incoming_.size() - 1);
  }
  const std::uint32_t slot = free_slots_.back();
  free_slots_.pop_back();
  incoming_[slot] = message;
  return slot;
}

/// Shows the mailbox a message that has arrived.
inline void RankGroup::offer(Process& process, const Envelope& envelope, const Incoming& message) {
  const std::uint32_t receive = process.mailbox.claim(envelope);
  receive == Task::kNone ? process.mailbox.hold(envelope, keep(message))
                         : accept(process, receive, message);
}

/// Messages that this one has overtaken choose their receives before it does.
void RankGroup::arrive_in_order(Process& process, const Envelope& envelope,
                                const Incoming& message) {
  const std::uint64_t send = state_.send_of(message.id);
  if (const auto known = overtaken_.extract({message.source, send})) {
    Incoming& late = incoming_[known.mapped()];
    late.id = message.id;
    late.size = message.size;
    if (late.receive != Task::kNone) match(process, late.receive, known.mapped());
    return;
  }
  for (const auto& earlier : launched_.take_until(process.rank, message.source, send)) {
    const std::uint32_t receive = process.mailbox.claim(earlier.envelope);
    const std::uint32_t slot = keep({.source = message.source, .receive = receive});
    if (receive == Task::kNone) process.mailbox.hold(earlier.envelope, slot);
    overtaken_[{message.source, earlier.send}] = slot;
  }
  offer(process, envelope, message);
}

void RankGroup::match(Process& process, std::uint32_t index, std::uint32_t slot) {
  Incoming& message = incoming_[slot];
  if (message.size == Words{0}) {
    message.receive = index;
    return;
  }
  free_slots_.push_back(slot);
  accept(process, index, message);
}

inline void RankGroup::accept(Process& process, std::uint32_t index, const Incoming& message) {
  if (state_.job.has_rendezvous) {
    Process& sender = process_of(message.source);
    const auto send = open_send(sender, state_.send_of(message.id));
    if (send && sender.unmatched.erase(*send) > 0) taken_sends_.emplace(message.source, *send);
  }
  Task& task = process.tasks[index];
  if (!state_.cpu_times.needs_cpu(task.merge)) {
    end(process, index);
  } else {
    task.amount = message.size.count;
    queue_for_cpu(process, index);
  }
}

/// A processor serves tasks in the order they became ready, so its time can be booked now.
inline void RankGroup::queue_for_cpu(Process& process, std::uint32_t index) {
  const Task& task = process.tasks[index];
  Tick& free = process.processors.free(task.cpu);
  const Tick start = std::max(now(), free);
  free = checked_sum(start, state_.cpu_times.of(task));
  start == now() ? begin(process, index, free) : set(start, {process.rank, false, index});
}

/// `time` is later than now, so the last alarm has not rung if it is for the same time.
void RankGroup::set(Tick time, Timer timer) {
  timers_.push_at(time, timer);
  ++progress_.events_ahead;
  if (std::exchange(last_alarm_, time) != time) host_.set_alarm_in(index_, time);
}

/// The task has its processor `until` then.
void RankGroup::begin(Process& process, std::uint32_t index, Tick until) {
  const Task& task = process.tasks[index];
  account(process);
  if (task.kind != Kind::receive) release(process, index, true);
  if (sends(task)) {
    ++process.sending;
    launch(process, index);
    if (state_.job.nonblocking && task.queue == 0) end(process, index);
    return;
  }
  ++process.computing;
  progress_.computations += task.kind == Kind::compute ? 1 : 0;
  until == now() ? end_work(process, index) : set(until, {process.rank, true, index});
}

inline void RankGroup::end_work(Process& process, std::uint32_t index) {
  account(process);
  --process.computing;
  end(process, index);
}

inline void RankGroup::end(Process& process, std::uint32_t index) {
  release(process, index, false);
  if (--process.open == 0) next_step(process);
}

inline void RankGroup::release(Process& process, std::uint32_t index, bool on_start) {
  for (std::uint32_t at = process.tasks[index].first_follower; at != Task::kNone;) {
    const Process::Follower follower = process.followers[at];
    if (follower.on_start == on_start && --process.tasks[follower.task].awaited == 0) {
      ready_.push(follower.task);
    }
    at = follower.next;
  }
}

inline void RankGroup::launch(Process& process, std::uint32_t index) {
  const Job& job = state_.job;
  Task& task = process.tasks[index];
  // A queue would leave its link idle while it waits for the other side's answer.
  if (const Timing& timing = state_.setup.timing; !timing.protocols.empty()) {
    const MessageProtocol& protocol = timing.protocol(Words{task.amount});
    if (protocol.rendezvous || protocol.acknowledge) task.queue = 0;
  }
  if (job.breakdown) process.phases[process.phase].words += Words{task.amount};
  if (task.kind == Kind::multicast) open_multicast(process, index);
  if (job.matches_in_order) {
    process_of(task.peer).group->launched_.add(
        task.peer, {process.earlier_operations + index, {process.step, process.rank, task.tag}});
  }
  if (task.rendezvous) process.unmatched.insert(index);
  progress_.events_ahead += 2;
  ++progress_.messages;
  const SendQueues::Send send{now() + state_.origin.ts(), index};
  if (task.queue == 0 || process.queues.admit(task.queue, send)) hand_over(process, send);
}

void RankGroup::open_multicast(Process& process, std::uint32_t index) {
  Multicast& multicast = multicasts_[state_.number_of(process, index)];
  for (const Rank member : process.receivers) multicast.group.push_back(state_.node_of[member]);
  multicast.calls_left = multicast.group.size() + 1;
  progress_.events_ahead += std::ssize(multicast.group) - 1;
  process.tasks[index].peer = process.receivers.front();
}

/// Leaves the message for the network to take.
inline void RankGroup::hand_over(Process& process, SendQueues::Send send) {
  const Task& task = process.tasks[send.task];
  const std::uint64_t step_and_tag = (static_cast<std::uint64_t>(task.tag) << state_.step_bits) |
                                     static_cast<std::uint64_t>(process.step);
  Outbox& outbox =
      (process.stream == 0 ? process : process_of(process.rank - process.stream)).outbox;
  if (outbox.add({.ready = send.ready,
                  .number = state_.number_of(process, send.task),
                  .size = Words{task.amount},
                  .destination = state_.node_of[task.peer],
                  .tag = (step_and_tag << state_.stream_bits) | process.stream})) {
    host_.poke(process.node);
  }
}

/// Books the time up to now. It is called before the rank's activity changes.
inline void RankGroup::account(Process& process) {
  const Tick from = std::exchange(process.accounted, now());
  const Activity activity = process.activity();
  process.times[static_cast<std::size_t>(activity)] += now() - from;
  if (state_.notes_spans && from != now()) state_.note_span(process, activity, from, now());
}

}  // namespace flitsim
