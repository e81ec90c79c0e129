#include "traffic/schedule/compose.h"

#include <algorithm>
#include <numeric>
#include <unordered_map>
#include <utility>

#include "traffic/schedule/recording.h"

namespace flitsim {
namespace {

class FromFunctions final : public Schedule {
 public:
  FromFunctions(Rank ranks, std::int64_t steps, StepFunction produce,
                std::function<StepRange(Rank)> active)
      : Schedule(ranks, steps), produce_(std::move(produce)), active_(std::move(active)) {}

  void produce(Rank rank, std::int64_t step, Step& out) const override {
    produce_(rank, step, out);
  }
  StepRange idle_around(Rank rank, std::int64_t step) const override {
    const StepRange range = active(rank);
    if (step < range.first) return {0, range.first};
    return step < range.end ? StepRange{} : StepRange{range.end, steps()};
  }
  std::int64_t produce_next(Rank rank, std::int64_t step, Step& out) const override {
    out.clear();
    if (step >= steps()) return steps();
    const StepRange range = active(rank);
    for (step = std::max(step, range.first); step < range.end; ++step) {
      produce_(rank, step, out);
      if (!out.operations.empty()) return step;
    }
    return steps();
  }

 private:
  StepRange active(Rank rank) const {
    if (!active_) return {0, steps()};
    const StepRange range = active_(rank);
    return {std::min(range.first, steps()), std::clamp<std::int64_t>(range.end, 0, steps())};
  }

  StepFunction produce_;
  std::function<StepRange(Rank)> active_;
};

class Reversed final : public Schedule {
 public:
  Reversed(SchedulePtr forward, Merge merge)
      : Schedule(forward->ranks(), forward->steps()), forward_(std::move(forward)), merge_(merge) {}

  void produce(Rank rank, std::int64_t step, Step& out) const override {
    forward_->produce(rank, steps() - 1 - step, out);
    for (Operation& operation : out.operations) {
      if (operation.kind == Operation::Kind::send) {
        operation.kind = Operation::Kind::receive;
        operation.merge = merge_;
      } else if (operation.kind == Operation::Kind::receive) {
        operation.kind = Operation::Kind::send;
      }
    }
  }
  StepRange idle_around(Rank rank, std::int64_t step) const override {
    const StepRange idle = forward_->idle_around(rank, steps() - 1 - step);
    return idle.first < idle.end ? StepRange{steps() - idle.end, steps() - idle.first}
                                 : StepRange{};
  }

 private:
  SchedulePtr forward_;
  Merge merge_;
};

/// Differs from another schedule only in the blocks that a tracked step lists.
class WithOtherBlocks final : public Schedule {
 public:
  WithOtherBlocks(SchedulePtr original, std::function<void(std::vector<Block>&)> edit)
      : Schedule(original->ranks(), original->steps()),
        original_(std::move(original)),
        edit_(std::move(edit)) {}

  /// The schedule without any such wrappers.
  static const Schedule* untracked(const Schedule* schedule) {
    const auto* wrapper = dynamic_cast<const WithOtherBlocks*>(schedule);
    return wrapper == nullptr ? schedule : untracked(wrapper->original_.get());
  }

  void produce(Rank rank, std::int64_t step, Step& out) const override {
    original_->produce(rank, step, out);
    for (std::vector<Block>& blocks : out.blocks) edit_(blocks);
  }
  StepRange idle_around(Rank rank, std::int64_t step) const override {
    return original_->idle_around(rank, step);
  }
  std::int64_t produce_next(Rank rank, std::int64_t step, Step& out) const override {
    const std::int64_t found = original_->produce_next(rank, step, out);
    for (std::vector<Block>& blocks : out.blocks) edit_(blocks);
    return found;
  }

 private:
  SchedulePtr original_;
  std::function<void(std::vector<Block>&)> edit_;
};

class Sequence final : public Schedule {
 public:
  Sequence(Rank ranks, std::vector<SchedulePtr> parts, std::vector<std::int64_t> starts)
      : Schedule(ranks, starts.back()), parts_(std::move(parts)), starts_(std::move(starts)) {
    untracked_.reserve(parts_.size());
    for (const SchedulePtr& part : parts_)
      untracked_.push_back(WithOtherBlocks::untracked(part.get()));
    record_rounds();
  }

  void produce(Rank rank, std::int64_t step, Step& out) const override {
    const std::size_t part = part_at(step);
    parts_[part]->produce(rank, step - starts_[part], out);
  }
  StepRange idle_around(Rank rank, std::int64_t step) const override {
    const std::size_t part = part_at(step);
    const StepRange idle = parts_[part]->idle_around(rank, step - starts_[part]);
    return {idle.first + starts_[part], idle.end + starts_[part]};
  }
  /// It searches for the part once, however many steps are empty.
  std::int64_t produce_next(Rank rank, std::int64_t step, Step& out) const override {
    for (std::size_t part = part_at(step); part < parts_.size(); step = starts_[++part]) {
      const Schedule& schedule = out.tracking ? *parts_[part] : *untracked_[part];
      const std::int64_t found =
          starts_[part] + schedule.produce_next(rank, step - starts_[part], out);
      if (found < starts_[part + 1]) return found;
    }
    out.clear();
    return steps();
  }

 private:
  /// Parts that come again and again share the room for recordings equally.
  void record_rounds() {
    constexpr std::size_t kFewestUses = 3;
    if (parts_.size() < kFewestUses) return;
    std::unordered_map<const Schedule*, std::size_t> uses;
    std::size_t rounds = 0;
    for (const Schedule* part : untracked_) rounds += ++uses[part] == kFewestUses ? 1 : 0;
    for (const Schedule*& part : untracked_) {
      if (uses[part] < kFewestUses) continue;
      part = &recordings_.try_emplace(part, *part, Recording::room_for(ranks()) / rounds)
                  .first->second;
    }
  }

  /// Most long sequences repeat one round, and there the first guess is right.
  std::size_t part_at(std::int64_t step) const {
    const auto guess =
        static_cast<std::size_t>((static_cast<double>(step) + 0.5) * parts_per_step_);
    if (guess < parts_.size() && starts_[guess] <= step && step < starts_[guess + 1]) return guess;
    return static_cast<std::size_t>(std::ranges::upper_bound(starts_, step) - starts_.begin() - 1);
  }

  std::vector<SchedulePtr> parts_;
  /// By part: a quicker way to its steps, for a caller that follows no blocks.
  std::vector<const Schedule*> untracked_;
  std::unordered_map<const Schedule*, Recording> recordings_;
  std::vector<std::int64_t> starts_;
  double parts_per_step_ =
      static_cast<double>(parts_.size()) / std::max(1.0, static_cast<double>(steps()));
};

/// Where a rank sits in a schedule for a part of the ranks. Without a schedule it is idle.
struct Seat {
  const Schedule* schedule = nullptr;
  Rank rank = 0;

  std::int64_t steps() const { return schedule == nullptr ? 0 : schedule->steps(); }
};

/// Each rank follows the schedule of its seat, which `seat_of(rank)` finds. `adapt(rank, step)`
/// then changes each step that has operations.
template <class SeatOf, class Adapt>
class Seated final : public Schedule {
 public:
  Seated(Rank count, std::int64_t length, SeatOf seat_of, Adapt adapt)
      : Schedule(count, length), seat_of_(std::move(seat_of)), adapt_(std::move(adapt)) {}

  void produce(Rank rank, std::int64_t step, Step& out) const override {
    const Seat seat = seat_of_(rank);
    if (step >= seat.steps()) return;
    seat.schedule->produce(seat.rank, step, out);
    if (!out.operations.empty()) adapt_(rank, out);
  }
  StepRange idle_around(Rank rank, std::int64_t step) const override {
    const Seat seat = seat_of_(rank);
    if (step >= seat.steps()) return {seat.steps(), steps()};
    return seat.schedule->idle_around(seat.rank, step);
  }
  /// It finds the seat once, however many steps are empty.
  std::int64_t produce_next(Rank rank, std::int64_t step, Step& out) const override {
    const Seat seat = seat_of_(rank);
    if (step >= seat.steps()) {
      out.clear();
      return steps();
    }
    const std::int64_t found = seat.schedule->produce_next(seat.rank, step, out);
    if (found == seat.steps()) return steps();
    adapt_(rank, out);
    return found;
  }

 private:
  SeatOf seat_of_;
  Adapt adapt_;
};

template <class SeatOf, class Adapt>
SchedulePtr seated(Rank ranks, std::int64_t steps, SeatOf seat_of, Adapt adapt) {
  return std::make_shared<Seated<SeatOf, Adapt>>(ranks, steps, std::move(seat_of),
                                                 std::move(adapt));
}

/// `member(rank, i)` is the rank in seat i beside `rank`.
template <class SeatOf, class Member>
SchedulePtr in_teams(Rank ranks, std::int64_t steps, const SeatOf& seat_of, const Member& member) {
  return seated(ranks, steps, seat_of, [member](Rank rank, Step& out) {
    for (Operation& operation : out.operations) {
      if (operation.peer != kAny) operation.peer = member(rank, operation.peer);
    }
    for (Rank& receiver : out.group) receiver = member(rank, receiver);
  });
}

}  // namespace

SchedulePtr make_schedule(Rank ranks, std::int64_t steps, StepFunction produce,
                          std::function<StepRange(Rank)> active) {
  return std::make_shared<FromFunctions>(ranks, steps, std::move(produce), std::move(active));
}

SchedulePtr computation(Rank ranks, std::function<std::int64_t(Rank)> work) {
  return make_schedule(ranks, 1, [work = std::move(work)](Rank rank, std::int64_t, Step& out) {
    if (const std::int64_t amount = work(rank); amount > 0) out.compute(amount);
  });
}

SchedulePtr sequence(Rank ranks, std::vector<SchedulePtr> parts) {
  if (parts.size() == 1) return parts.front();
  std::vector<std::int64_t> starts(1);
  for (const SchedulePtr& part : parts) starts.push_back(starts.back() + part->steps());
  return std::make_shared<Sequence>(ranks, std::move(parts), std::move(starts));
}

SchedulePtr reversed(SchedulePtr schedule, Merge merge) {
  return std::make_shared<Reversed>(std::move(schedule), merge);
}

SchedulePtr side_by_side(Rank ranks, std::vector<Team> teams) {
  struct Seating {
    std::vector<Team> teams;
    /// By rank: its team, or null, and its place in it.
    std::vector<std::pair<const Team*, Rank>> places;
  };
  const auto seating = std::make_shared<Seating>();
  seating->teams = std::move(teams);
  seating->places.resize(static_cast<std::size_t>(ranks));
  std::int64_t steps = 0;
  for (const Team& team : seating->teams) {
    steps = std::max(steps, team.schedule->steps());
    Rank place = 0;
    for (const Rank member : team.members) seating->places[member] = {&team, place++};
  }
  return in_teams(
      ranks, steps,
      [seating](Rank rank) {
        const auto [team, place] = seating->places[rank];
        return team == nullptr ? Seat{} : Seat{team->schedule.get(), place};
      },
      [seating](Rank rank, Rank place) { return seating->places[rank].first->members[place]; });
}

SchedulePtr along(const std::vector<Rank>& shape, std::size_t dimension,
                  const std::function<SchedulePtr(Rank first)>& of_line) {
  const auto product = [&](std::size_t count) {
    return std::accumulate(shape.begin(), shape.begin() + static_cast<std::ptrdiff_t>(count),
                           Rank{1}, std::multiplies<>());
  };
  const Rank ranks = product(shape.size());
  const Rank stride = product(dimension);
  const Rank size = shape[dimension];
  const auto lines = std::make_shared<std::vector<SchedulePtr>>();
  std::int64_t steps = 0;
  for (Rank line = 0; line < ranks / size; ++line) {
    lines->push_back(of_line((line / stride * stride * size) + (line % stride)));
    if (lines->back()) steps = std::max(steps, lines->back()->steps());
  }
  return in_teams(
      ranks, steps,
      [=](Rank rank) {
        const Rank line = (rank / (stride * size) * stride) + (rank % stride);
        return Seat{(*lines)[line].get(), rank / stride % size};
      },
      [=](Rank rank, Rank place) { return rank + ((place - (rank / stride % size)) * stride); });
}

SchedulePtr edited(SchedulePtr schedule, std::function<void(Step&)> edit) {
  const Rank ranks = schedule->ranks();
  const std::int64_t steps = schedule->steps();
  return seated(
      ranks, steps, [inner = std::move(schedule)](Rank rank) { return Seat{inner.get(), rank}; },
      [edit = std::move(edit)](Rank /*rank*/, Step& out) { edit(out); });
}

SchedulePtr renamed(SchedulePtr schedule, std::function<Block(Block)> name) {
  return std::make_shared<WithOtherBlocks>(std::move(schedule),
                                           [name = std::move(name)](std::vector<Block>& blocks) {
                                             for (Block& block : blocks) block = name(block);
                                           });
}

SchedulePtr without_empty_blocks(SchedulePtr schedule, const BlockSizes& sizes) {
  const auto is_empty = [sizes](Block block) {
    return block < sizes.count() && sizes.of(block) == Words{0};
  };
  for (Block block = 0; !sizes.all_equal() && block < sizes.count(); ++block) {
    if (!is_empty(block)) continue;
    return std::make_shared<WithOtherBlocks>(
        std::move(schedule),
        [is_empty](std::vector<Block>& blocks) { std::erase_if(blocks, is_empty); });
  }
  return schedule;
}

}  // namespace flitsim
