#include "traffic/schedule/rank_group.h"

#include <algorithm>
#include <bit>
#include <span>

#include "traffic/schedule/breakdown.h"

namespace flitsim {
namespace {

using Kind = Operation::Kind;

/// What a mailbox holds for a signal, in place of a slot.
constexpr std::uint32_t kSignal = ~std::uint32_t{0};

bool sends(const Operation& operation) {
  return operation.kind == Kind::send || operation.kind == Kind::multicast;
}

/// The position of a send in the rank's step, unless it belongs to an earlier one.
std::optional<std::uint32_t> open_send(const Process& process, std::uint64_t send) {
  if (send < process.earlier_operations) return std::nullopt;
  return static_cast<std::uint32_t>(send - process.earlier_operations);
}

void hold_processors(Process& process, Tick until) {
  process.first_free = until;
  for (Tick& free : process.cpu_free) free = std::max(free, until);
}

/// The rank comes to the job's start, or to that of its timed part.
void enter(const JobState& state, Process& process, Tick now) {
  hold_processors(process, checked_sum(now, lead_in(state.job, state.setup.timing).total));
  process.timed_from = now;
  process.timed_until = kNever;
}

/// The rank has gone on to another step, or has finished.
[[gnu::noinline]] void keep_time(const JobState& state, const Stopwatch& stopwatch,
                                 Process& process, std::int64_t last_step, Tick now) {
  if (last_step < stopwatch.first_step && process.step >= stopwatch.first_step)
    enter(state, process, now);
  if (process.current.operations.empty() && !stopwatch.times_sends) process.timed_until = now;
}

/// If the step begins a phase that is a collective, its first messages wait for the launch time.
void await_launch(const JobState& state, Process& process, Tick now) {
  const Step& step = process.current;
  if (step.phase == 0 || state.job.breakdown->phases[step.phase - 1].algorithm.empty()) return;
  const Timing& timing = state.setup.timing;
  Words largest;
  for (const Operation& operation : step.operations) {
    if (state.node_of[operation.peer] != process.node)
      largest = std::max(largest, Words{operation.amount});
  }
  if (largest == Words{0}) return;
  hold_processors(
      process,
      checked_sum(now, timing.protocols.empty() ? timing.launch : timing.protocol(largest).launch));
}

/// Sorts the step's dependencies by the operation that they wait for, keeping their order.
void link_dependencies(Process& process) {
  const std::vector<Dependency>& all = process.current.dependencies;
  process.links.assign(process.open + 1, {});
  for (const Dependency& dependency : all) {
    ++process.links[dependency.after].awaited;
    ++process.links[dependency.before].first_follower;
    (dependency.on_start ? process.awaits_starts : process.awaits_ends) = true;
  }
  std::uint32_t end = 0;
  for (Process::Links& links : process.links) links.first_follower = end += links.first_follower;
  process.followers.resize(all.size());
  for (std::size_t at = all.size(); at-- > 0;) {
    const auto [before, after, on_start] = all[at];
    process.followers[--process.links[before].first_follower] = {after, on_start};
  }
}

}  // namespace

JobState::JobState(const Job& given, std::uint32_t nodes, const WorkloadSetup& given_setup)
    : job(given),
      setup(given_setup),
      origin(setup),
      tc(setup.clock.ticks(job.tc)),
      tr(setup.clock.ticks(job.receive.time)),
      receives_work(tc > Tick{0} || !job.receive.is_free()),
      stream_bits(
          static_cast<unsigned>(std::bit_width(static_cast<std::uint64_t>(job.streams - 1)))),
      step_bits(static_cast<unsigned>(std::bit_width(
          static_cast<std::uint64_t>(std::max<std::int64_t>(job.schedule->steps(), 1) - 1)))),
      processes(job.nodes.size() * job.streams),
      rank_of(nodes, kNoRank) {
  const auto streams = static_cast<std::uint32_t>(job.streams);
  for (std::uint32_t rank = 0; rank < processes.size(); ++rank) {
    Process& process = processes[rank];
    process.node = node_of.emplace_back(job.node_of(rank));
    process.stream = rank % streams;
    if (job.breakdown) process.phases.resize(job.breakdown->phases.size() + 1);
    if (process.stream == 0) rank_of[process.node.index] = rank;
  }
}

void RankGroup::start(Rank rank, Tick time) {
  progress_.latest = time;
  Process& process = account(rank);
  if (std::exchange(process.step, -1) >= 0) {
    --progress_.finished;
    // A message that nothing received would otherwise be taken for one of this run.
    if (process.mailbox.has_messages()) process.mailbox = {};
  }
  enter(state_, process, time);
  next_step(rank);
  settle(rank);
}

Message RankGroup::take(Rank rank) {
  const Outgoing next = process_of(rank).outbox.take();
  Message message = state_.origin.message(next.number, process_of(rank).node, next.destination,
                                          next.size, next.ready);
  message.tag = next.tag;
  if (multicasts_.empty()) return message;
  if (const auto found = multicasts_.find(next.number); found != multicasts_.end()) {
    message.group = &found->second.group;
  }
  return message;
}

/// A message's number is the position of its send, times the ranks, plus its source.
std::uint64_t RankGroup::send_of(const Message& message) const {
  return message.id / (state_.setup.parts * state_.processes.size());
}

void RankGroup::sent(Rank rank, const Message& message, Tick time) {
  progress_.latest = time;
  Process& process = account(rank);
  --process.sending;
  if (const auto& stopwatch = state_.job.stopwatch;
      stopwatch && stopwatch->times_sends && state_.step_of(message) >= stopwatch->first_step) {
    process.timed_until = time;
  }
  count_call(message);
  const auto index = open_send(process, send_of(message));
  if (const std::uint16_t queue = index ? operation_of(rank, *index).queue : 0; queue != 0) {
    const auto next = process.queues.next(queue, time);
    if (next && process_of(rank - process.stream).outbox.add(*next)) host_.poke(message.source);
  }
  if (index && ends_when_sent(operation_of(rank, *index))) end(rank, *index);
  settle(rank);
}

void RankGroup::delivered(Rank rank, const Message& message, Tick time) {
  progress_.latest = time;
  const std::uint64_t tag = message.tag >> state_.stream_bits >> state_.step_bits;
  const Envelope envelope{state_.step_of(message), state_.rank_at(message.source, message),
                          static_cast<std::int64_t>(tag)};
  const Incoming arrived{envelope.source, send_of(message), message.size};
  count_call(message);
  if (state_.job.matches_in_order) {
    arrive_in_order(rank, envelope, arrived);
  } else {
    offer(rank, envelope, arrived);
  }
  settle(rank);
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
    for (const Timer& timer : due) {
      --progress_.events_ahead;
      timer.ends ? end_work(timer.rank, timer.operation) : begin(timer.rank, timer.operation);
      settle(timer.rank);
    }
  }
}

inline void RankGroup::count_call(const Message& message) {
  --progress_.events_ahead;
  if (multicasts_.empty()) return;
  const auto found = multicasts_.find(state_.origin.number(message));
  if (found != multicasts_.end() && --found->second.calls_left == 0) multicasts_.erase(found);
}

void RankGroup::next_step(Rank rank) {
  Process& process = process_of(rank);
  Step& step = process.current;
  if (state_.job.breakdown) account(rank);
  process.earlier_operations += step.operations.size();
  const std::uint8_t phase = step.phase;
  const std::int64_t last_step = process.step;
  process.step = state_.job.schedule->produce_next(rank, last_step + 1, step);
  if (const auto& stopwatch = state_.job.stopwatch)
    keep_time(state_, *stopwatch, process, last_step, now());
  if (step.phase != phase) await_launch(state_, process, now());
  process.open = step.operations.size();
  if (process.open == 0) {
    account(rank);
    ++progress_.finished;
  }
  process.awaits_ends = process.awaits_starts = false;
  const bool is_linked = !step.dependencies.empty();
  if (is_linked) link_dependencies(process);
  for (std::uint32_t index = 0; index < process.open; ++index) {
    if (!is_linked || process.links[index].awaited == 0) ready_.push(index);
  }
}

/// Lets the rank go on, and then the others that this lets go on.
inline void RankGroup::settle(Rank rank) {
  if (!ready_.empty()) issue_ready(rank);
  if (!taken_sends_.empty() || !signals_.empty()) settle_others();
}

void RankGroup::settle_others() {
  while (!taken_sends_.empty() || !signals_.empty()) {
    if (signals_.empty()) {
      const auto [sender, index] = taken_sends_.front();
      taken_sends_.pop();
      end(sender, index);
      issue_ready(sender);
    } else {
      const auto [receiver, envelope] = signals_.front();
      signals_.pop();
      Mailbox& mailbox = process_of(receiver).mailbox;
      const auto receive = mailbox.claim(envelope);
      receive ? end(receiver, *receive) : mailbox.hold(envelope, kSignal);
      issue_ready(receiver);
    }
  }
}

/// Issues the rank's ready operations, and those that they make ready, in that order.
void RankGroup::issue_ready(Rank rank) {
  while (!ready_.empty()) issue(rank, ready_.pop(1).front());
}

inline void RankGroup::issue(Rank rank, std::uint32_t index) {
  Process& process = process_of(rank);
  const Operation& operation = operation_of(rank, index);
  if (operation.kind != Kind::receive && operation.kind != Kind::signal) {
    queue_for_cpu(rank, index);
    return;
  }
  release(process, index, true);
  if (operation.kind == Kind::signal) {
    signals_.emplace(operation.peer, Envelope{process.step, rank, operation.tag});
    end(rank, index);
    return;
  }
  if (const auto slot =
          process.mailbox.post({process.step, operation.peer, operation.tag}, index)) {
    *slot == kSignal ? end(rank, index) : match(rank, index, *slot);
  }
}

inline std::uint32_t RankGroup::keep(const Incoming& message) {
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
inline void RankGroup::offer(Rank rank, const Envelope& envelope, const Incoming& message) {
  Mailbox& mailbox = process_of(rank).mailbox;
  const auto receive = mailbox.claim(envelope);
  receive ? accept(rank, *receive, message) : mailbox.hold(envelope, keep(message));
}

/// Messages that this one has overtaken choose their receives before it does.
void RankGroup::arrive_in_order(Rank rank, const Envelope& envelope, const Incoming& message) {
  if (const auto known = overtaken_.extract({message.source, message.send})) {
    Incoming& late = incoming_[known.mapped()];
    late.size = message.size;
    if (late.receive) match(rank, *late.receive, known.mapped());
    return;
  }
  overtaking_.clear();
  {
    const std::scoped_lock lock(announcing_);
    const Envelope pair{rank, message.source};
    for (const Announced* next = announced_.take(pair); next->send != message.send;
         next = announced_.take(pair)) {
      overtaking_.push_back(*next);
    }
  }
  for (const Announced& earlier : overtaking_) {
    Mailbox& mailbox = process_of(rank).mailbox;
    const auto receive = mailbox.claim(earlier.envelope);
    const std::uint32_t slot = keep({message.source, earlier.send, Words{0}, receive});
    if (!receive) mailbox.hold(earlier.envelope, slot);
    overtaken_[{message.source, earlier.send}] = slot;
  }
  offer(rank, envelope, message);
}

void RankGroup::match(Rank rank, std::uint32_t index, std::uint32_t slot) {
  Incoming& message = incoming_[slot];
  if (message.size == Words{0}) {
    message.receive = index;
    return;
  }
  free_slots_.push_back(slot);
  accept(rank, index, message);
}

inline void RankGroup::accept(Rank rank, std::uint32_t index, const Incoming& message) {
  if (state_.job.has_rendezvous) {
    Process& sender = process_of(message.source);
    const auto send = open_send(sender, message.send);
    if (send && sender.unmatched.erase(*send) > 0) taken_sends_.emplace(message.source, *send);
  }
  Operation& operation = operation_of(rank, index);
  if (!state_.receives_work ||
      (operation.merge == Merge::replace && state_.job.receive.is_free())) {
    end(rank, index);
  } else {
    operation.amount = message.size.count;
    queue_for_cpu(rank, index);
  }
}

inline Tick RankGroup::cpu_time(const Operation& operation) const {
  const Timing& timing = state_.setup.timing;
  if (sends(operation)) return timing.startup(Words{operation.amount});
  if (operation.kind == Kind::compute) return checked_product(state_.tc, operation.amount);
  Tick per_word = operation.merge == Merge::replace ? Tick{0} : state_.tc;
  if (Words{operation.amount} <= state_.job.receive.copy_up_to) per_word += timing.copy;
  return checked_sum(state_.tr, checked_product(per_word, operation.amount));
}

/// A processor serves operations in the order they became ready, so its time can be booked now.
void RankGroup::queue_for_cpu(Rank rank, std::uint32_t index) {
  const Operation& operation = operation_of(rank, index);
  auto& cpu_free = process_of(rank).cpu_free;
  if (cpu_free.size() <= operation.cpu)
    cpu_free.resize(operation.cpu + 1U, process_of(rank).first_free);
  const Tick start = std::max(now(), cpu_free[operation.cpu]);
  cpu_free[operation.cpu] = checked_sum(start, cpu_time(operation));
  start == now() ? begin(rank, index) : set(start, {rank, false, index});
}

/// `time` is later than now, so the last alarm has not rung if it is for the same time.
void RankGroup::set(Tick time, const Timer& timer) {
  timers_.push_at(time, timer);
  ++progress_.events_ahead;
  if (std::exchange(last_alarm_, time) != time) host_.set_alarm_in(index_, time);
}

void RankGroup::begin(Rank rank, std::uint32_t index) {
  const Operation& operation = operation_of(rank, index);
  Process& process = account(rank);
  if (operation.kind != Kind::receive) release(process, index, true);
  if (sends(operation)) {
    ++process.sending;
    launch(rank, index);
    if (state_.job.nonblocking && operation.queue == 0) end(rank, index);
    return;
  }
  ++process.computing;
  progress_.computations += operation.kind == Kind::compute ? 1 : 0;
  const Tick time = cpu_time(operation);
  time == Tick{0} ? end_work(rank, index) : set(now() + time, {rank, true, index});
}

void RankGroup::end_work(Rank rank, std::uint32_t index) {
  --account(rank).computing;
  end(rank, index);
}

inline void RankGroup::end(Rank rank, std::uint32_t index) {
  Process& process = process_of(rank);
  release(process, index, false);
  if (--process.open == 0) next_step(rank);
}

inline void RankGroup::release(Process& process, std::uint32_t index, bool on_start) {
  if (!(on_start ? process.awaits_starts : process.awaits_ends)) return;
  const std::uint32_t last = process.links[index + 1].first_follower;
  for (std::uint32_t at = process.links[index].first_follower; at < last; ++at) {
    const Process::Follower follower = process.followers[at];
    if (follower.on_start == on_start && --process.links[follower.operation].awaited == 0) {
      ready_.push(follower.operation);
    }
  }
}

inline void RankGroup::launch(Rank rank, std::uint32_t index) {
  Process& process = process_of(rank);
  const Job& job = state_.job;
  Operation& operation = operation_of(rank, index);
  // A queue would leave its link idle while it waits for the other side's answer.
  if (const Timing& timing = state_.setup.timing; !timing.protocols.empty()) {
    const MessageProtocol& protocol = timing.protocol(Words{operation.amount});
    if (protocol.rendezvous || protocol.acknowledge) operation.queue = 0;
  }
  const std::uint64_t send = process.earlier_operations + index;
  const std::uint64_t step_and_tag =
      (static_cast<std::uint64_t>(operation.tag) << state_.step_bits) |
      static_cast<std::uint64_t>(process.step);
  Outgoing message{.ready = now() + state_.origin.ts(),
                   .number = (send * state_.processes.size()) + rank,
                   .size = Words{operation.amount},
                   .destination = state_.node_of[operation.peer],
                   .tag = (step_and_tag << state_.stream_bits) | process.stream};
  if (job.breakdown) process.phases[process.current.phase].words += message.size;
  std::size_t calls = 2;
  if (operation.kind == Kind::multicast) {
    Multicast& multicast = multicasts_[message.number];
    for (const Rank member : process.current.group)
      multicast.group.push_back(process_of(member).node);
    calls = multicast.calls_left = multicast.group.size() + 1;
    message.destination = multicast.group.front();
  }
  if (job.matches_in_order) {
    RankGroup& receiver = *process_of(operation.peer).group;
    const std::scoped_lock lock(receiver.announcing_);
    receiver.announced_.add({operation.peer, rank}, {send, {process.step, rank, operation.tag}});
  }
  if (operation.rendezvous) process.unmatched.insert(index);
  progress_.events_ahead += static_cast<std::int64_t>(calls);
  ++progress_.messages;
  if (operation.queue != 0 && !process.queues.admit(operation.queue, message)) return;
  if (process_of(rank - process.stream).outbox.add(message)) host_.poke(process.node);
}

/// Books the time up to now. It is called before the rank's activity changes.
inline Process& RankGroup::account(Rank rank) {
  Process& process = process_of(rank);
  if (process.accounted != now()) book(rank, process);
  return process;
}

void RankGroup::book(Rank rank, Process& process) {
  const Tick from = std::exchange(process.accounted, now());
  const Tick span = now() - from;
  const Activity activity = process.computing > 0 ? Activity::computing
                            : process.sending > 0 ? Activity::sending
                                                  : Activity::waiting;
  RankTimes& times = process.times;
  (activity == Activity::computing ? times.computing
   : activity == Activity::sending ? times.sending
                                   : times.waiting) += span;
  if (state_.job.breakdown) {
    Process::PhaseTotals& phase = process.phases[process.current.phase];
    phase.time += span;
    if (activity == Activity::waiting) phase.waiting += span;
  }
  if (state_.watcher && process.stream == 0) {
    state_.watcher(rank / state_.job.streams, activity, from, now());
  }
}

}  // namespace flitsim
