// One training step of a transformer, with the parallelism of Megatron-LM (Narayanan and others,
// 2021) and the sharding of ZeRO (Rajbhandari and others, 2020).

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "core/setting.h"
#include "traffic/collective/choice.h"
#include "traffic/program/training_step.h"
#include "traffic/schedule/breakdown.h"

namespace flitsim {
namespace {

/// A GPU computes on its first stream, and moves parameters and gradients on its second.
enum Stream : std::uint8_t { foreground, background };

/// One micro-batch's way through a stage.
struct Pass {
  bool backward = false;
  /// Whether it gathers the parameters, and whether it reduces the gradients.
  bool gathers = false;
  bool reduces = false;

  friend auto operator<=>(const Pass&, const Pass&) = default;
};

Pass pass_of(const TrainingStep& step, bool backward, std::int64_t micro_batch) {
  const bool last = micro_batch + 1 == step.micro_batches();
  return {backward, step.sharded && (step.reshard || micro_batch == 0),
          backward && (step.reshard || last)};
}

/// The one-forward-one-backward order. Of s stages, stage i takes micro-batch j forward in slot
/// i + 2j and backward in slot 2s - 1 - i + 2j. So in the last step of a slot each stage sends what
/// its neighbour needs in the next.
class Pipeline final : public Schedule {
 public:
  /// `passes` are for the ranks of all stages, and none has more than `longest` steps.
  Pipeline(const TrainingStep& step, std::map<Pass, SchedulePtr> passes, std::int64_t longest,
           Rank streams, Words activations, std::uint8_t phase)
      : Schedule(streams * step.tensor * step.data * step.pipeline,
                 2 * (step.micro_batches() + step.pipeline - 1) * (longest + 1)),
        step_(step),
        passes_(std::move(passes)),
        slot_steps_(longest + 1),
        stage_ranks_(ranks() / step.pipeline),
        streams_(streams),
        activations_(activations),
        phase_(phase) {}

  void produce(Rank rank, std::int64_t step, Step& out) const override {
    const std::int64_t slot = step / slot_steps_;
    const std::int64_t within = step % slot_steps_;
    if (within + 1 == slot_steps_) {
      exchange(rank, slot, out);
    } else if (const Schedule* pass = schedule_in(rank, slot); pass && within < pass->steps()) {
      pass->produce(rank, within, out);
    }
  }

  std::int64_t produce_next(Rank rank, std::int64_t step, Step& out) const override {
    out.clear();
    for (std::int64_t slot = step / slot_steps_; step < steps(); step = ++slot * slot_steps_) {
      const std::int64_t first = slot * slot_steps_;
      if (const Schedule* pass = schedule_in(rank, slot); pass && step - first < pass->steps()) {
        const std::int64_t found = pass->produce_next(rank, step - first, out);
        if (found < pass->steps()) return first + found;
      }
      exchange(rank, slot, out);
      if (!out.operations.empty()) return first + slot_steps_ - 1;
    }
    return steps();
  }

 private:
  std::optional<Pass> pass_in(Rank stage, std::int64_t slot) const {
    const bool backward = (slot + stage) % 2 == 1;
    const std::int64_t since = slot - (backward ? (2 * step_.pipeline) - 1 - stage : stage);
    if (since < 0 || since / 2 >= step_.micro_batches()) return std::nullopt;
    return pass_of(step_, backward, since / 2);
  }
  const Schedule* schedule_in(Rank rank, std::int64_t slot) const {
    const std::optional<Pass> pass = pass_in(rank / stage_ranks_, slot);
    return pass ? passes_.at(*pass).get() : nullptr;
  }

  void exchange(Rank rank, std::int64_t slot, Step& out) const {
    if (rank % streams_ != foreground) return;
    const auto onward = [&](const Pass& pass) {
      return pass.backward ? -stage_ranks_ : stage_ranks_;
    };
    const auto exists = [&](Rank peer) { return peer >= 0 && peer < ranks(); };
    const std::optional<Pass> done = pass_in(rank / stage_ranks_, slot);
    const std::optional<Pass> next = pass_in(rank / stage_ranks_, slot + 1);
    if (done && exists(rank + onward(*done))) out.send(rank + onward(*done), {activations_});
    if (next && exists(rank - onward(*next))) out.receive(rank - onward(*next), {activations_});
    if (!out.operations.empty()) out.phase = phase_;
  }

  TrainingStep step_;
  std::map<Pass, SchedulePtr> passes_;
  std::int64_t slot_steps_;
  Rank stage_ranks_;
  Rank streams_;
  Words activations_;
  std::uint8_t phase_;
};

/// A collective, or any other part of a pass. Each stage comes to it in its own time.
struct Part {
  /// Null if there is nothing to do.
  SchedulePtr schedule = {};
  std::uint8_t phase = 0;
  Stream stream = foreground;
  /// By analysis: its nanoseconds, and the words that each GPU sends.
  double time = 0;
  double words = 0;
};

/// Lines up parts on a stage's streams, and follows them through at their estimated times.
class Timeline {
 public:
  Timeline(Rank ranks, std::size_t phases) : ranks_(ranks), exposed_(phases), words_(phases) {}

  void add(const Part& part) {
    if (!part.schedule) return;
    parts_.push_back(part.schedule);
    free_.at(part.stream) += part.time;
    words_[part.phase] += part.words;
    if (part.stream == foreground) exposed_[part.phase] += part.time;
  }
  /// Starts them on the second stream, once the first has come this far.
  void launch(const std::vector<Part>& parts) {
    join(background, 0);
    for (const Part& part : parts) add(part);
  }
  /// The first stream waits for all that has been launched.
  void await(std::uint8_t phase) {
    const double since = time();
    join(foreground, phase);
    exposed_[phase] += time() - since;
  }

  /// The parts since the last call.
  SchedulePtr take() { return sequence(ranks_, std::exchange(parts_, {})); }
  double time() const { return free_[foreground]; }
  /// The first stream's time in the phase. That in phase 0 is computation.
  double exposed(std::size_t phase) const { return exposed_[phase]; }
  double words(std::size_t phase) const { return words_[phase]; }

 private:
  void join(Stream waiter, std::uint8_t phase) {
    free_.at(waiter) = std::ranges::max(free_);
    parts_.push_back(make_schedule(ranks_, 1, [=](Rank rank, std::int64_t, Step& out) {
      if (rank % 2 == waiter) {
        out.receive(rank ^ 1, {Words{1}});
        out.phase = phase;
      } else {
        out.signal(rank ^ 1);
      }
    }));
  }

  Rank ranks_;
  std::vector<SchedulePtr> parts_;
  std::array<double, 2> free_ = {};
  std::vector<double> exposed_;
  std::vector<double> words_;
};

class Builder {
 public:
  Builder(const TrainingStep& step, const Problem& problem)
      : step_(step),
        problem_(problem),
        streams_(step.data > 1 ? 2 : 1),
        ranks_(streams_ * problem.ranks()) {
    const double bytes = step.activations();
    const std::int64_t runs = 4 * step.stage_layers() * step.micro_batches();
    tensor_ = collective({"tensor", foreground, step.tensor_algorithm, runs}, Op::all_reduce, 1,
                         step.tensor, bytes);
    to_experts_ = collective({"expert", foreground, step.expert_algorithm, runs}, Op::all_to_all,
                             step.tensor, step.expert, bytes * static_cast<double>(step.top_k));
    if (step.sharded) gathers_ = among_copies(Op::all_gather);
    reductions_ = among_copies(step.sharded ? Op::reduce_scatter : Op::all_reduce);
  }

  Program build() && {
    const std::uint8_t transfers = step_.pipeline > 1 ? add_transfers() : 0;
    const std::int64_t last = step_.micro_batches() - 1;
    for (const bool backward : {false, true}) {
      add_passes(backward, 0, 1);
      if (last > 1) add_passes(backward, 1, last - 1);
      if (last > 0) add_passes(backward, last, 1);
    }
    SchedulePtr schedule = std::make_shared<Pipeline>(step_, std::move(passes_), longest_, streams_,
                                                      words(step_.activations()), transfers);
    if (ending_) schedule = sequence(ranks_, {std::move(schedule), ending_});
    breakdown_.formula =
        fmt::format("(m + s - 1)*(forward + backward + transfers) + data, with m = {} and s = {}",
                    last + 1, step_.pipeline);
    const double serial = breakdown_.computation * static_cast<double>(problem_.ranks());
    return {.schedule = std::move(schedule),
            .theory = {step_.batch, step_.data * step_.micro_batch, serial},
            .largest_message = largest_,
            .tc = Duration{1},
            .streams = streams_,
            .has_send_queues = has_send_queues_,
            .widest_step = widest_step_,
            .breakdown = std::make_shared<const Breakdown>(std::move(breakdown_))};
  }

 private:
  struct Use {
    std::string name;
    Stream stream = foreground;
    Value algorithm;
    /// About how many collectives of this use a GPU runs in the step.
    std::int64_t runs = 1;
  };
  /// The collectives of a dense layer, and those of a layer with experts.
  using ByLayer = std::array<std::vector<Part>, 2>;

  Words words(double bytes) const {
    const double count =
        std::ceil(bytes / static_cast<double>(problem_.context->setting.framing.word_bytes));
    if (count <= static_cast<double>(kMostWords.count)) return Words{std::llround(count)};
    throw InputError(problem_.name.place(),
                     fmt::format("this step would move {:.3g} words at once, but the limit is {}",
                                 count, kMostWords.count));
  }

  /// For the groups of GPUs that are `stride` apart, among `count` GPUs from `first` on.
  Planned plan(const CollectiveCall& call, Rank stride, Rank group, Rank first, Rank count) const {
    const std::span<const Node> nodes = problem_.nodes.subspan(first, count);
    RankGroups groups(count / group);
    for (Rank gpu = 0; gpu < count; ++gpu) {
      groups[(gpu / (group * stride) * stride) + (gpu % stride)].push_back(gpu);
    }
    return plan_on_groups(call, {nodes.begin(), nodes.end()}, groups, *problem_.context);
  }

  std::uint8_t add_phase(Phase phase) {
    std::vector<Phase>& all = breakdown_.phases;
    const auto found = std::ranges::find_if(
        all, [&](const Phase& other) { return other.name == phase.name && other.op == phase.op; });
    const auto position = found - all.begin();
    if (found == all.end()) all.push_back(std::move(phase));
    return static_cast<std::uint8_t>(position + 1);
  }

  /// Each group of GPUs that are `stride` apart does `op` on a whole buffer of `bytes`.
  Part collective(const Use& use, Op op, Rank stride, Rank group, double bytes) {
    if (group == 1) return {};
    const Words whole = words(bytes);
    const Words block = op == Op::all_reduce ? whole : Words{divide_up(whole.count, group)};
    const Planned planned =
        plan({.op = op, .size = block, .algorithm = use.algorithm, .runs = use.runs}, stride, group,
             0, problem_.ranks());
    largest_ = std::max(largest_, planned.largest_message);
    widest_step_ = std::max(widest_step_, planned.widest_step);
    has_send_queues_ = has_send_queues_ || planned.has_send_queues;
    const std::uint8_t phase =
        add_phase({use.name, std::string(name_of(op)), std::string(planned.algorithm), group});
    // A GPU adds far faster than its links deliver, so a reduction's arithmetic takes no time.
    const SchedulePtr own = edited(planned.schedule, [phase](Step& step) {
      step.phase = phase;
      for (Operation& operation : step.operations) operation.merge = Merge::replace;
    });
    const auto of_line = [&](Rank stream) { return stream == use.stream ? own : nullptr; };
    const double share = static_cast<double>(group - 1) / static_cast<double>(group);
    return {along({streams_, problem_.ranks()}, 1, of_line), phase, use.stream, planned.estimate,
            (op == Op::all_reduce ? 2 : 1) * share * static_cast<double>(whole.count)};
  }

  /// An expert's parameters go only to the copies that have the same expert.
  ByLayer among_copies(Op op) {
    const std::int64_t per_layer =
        (step_.sharded ? 3 : 1) * (step_.reshard ? step_.micro_batches() : 1);
    const Use use{"data", background, step_.data_algorithm, per_layer * step_.stage_layers()};
    const double attention = step_.attention_bytes();
    const double block = step_.feed_forward_bytes();
    const std::int64_t own_experts = step_.experts / step_.expert;
    ByLayer parts;
    if (!step_.has_experts(0)) {
      parts[0] = {collective(use, op, step_.tensor, step_.data, attention + block)};
    }
    if (step_.experts > 1) {
      parts[1] = {collective(use, op, step_.tensor, step_.data, attention),
                  collective(use, op, step_.tensor * step_.expert, step_.data / step_.expert,
                             block * static_cast<double>(own_experts))};
    }
    return parts;
  }
  const std::vector<Part>& of_layer(const ByLayer& parts, std::int64_t layer) const {
    return parts.at(step_.has_experts(layer) ? 1 : 0);
  }
  std::uint8_t phase_of(const ByLayer& parts) const { return of_layer(parts, 0).front().phase; }

  /// A GPU stands still while it sends. All but the first and the last stage send both ways.
  std::uint8_t add_transfers() {
    const Words each = words(step_.activations());
    const CollectiveCall swap{
        .op = Op::shift, .size = each, .algorithm = Value::scalar("direct"), .shift = 1};
    const Rank stage = step_.tensor * step_.data;
    double over_all_stages = 0;
    for (Rank first = 0; first + stage < problem_.ranks(); first += stage) {
      over_all_stages += plan(swap, stage, 2, first, 2 * stage).estimate;
    }
    const auto batches = static_cast<double>(step_.micro_batches());
    const auto stages = static_cast<double>(step_.pipeline);
    const double per_batch = 2 * over_all_stages / stages;
    largest_ = std::max(largest_, each);
    breakdown_.time += (batches + stages - 1) * per_batch;
    return add_phase(
        {.name = "pipeline",
         .op = "send",
         .group = step_.pipeline,
         .waits_are_idle = true,
         .words = batches * std::min(2.0, stages - 1) * static_cast<double>(each.count),
         .exposed = batches * per_batch});
  }

  /// Going backward takes twice the operations, for the gradients of inputs and of parameters.
  Part computing(double forward_time, bool backward) const {
    const double time = std::max(1.0, std::round(forward_time)) * (backward ? 2 : 1);
    if (time > static_cast<double>(kLastTick.count)) throw_time_overflow();
    const auto work = [amount = std::llround(time), streams = streams_](Rank rank) {
      return rank % streams == foreground ? amount : 0;
    };
    return {.schedule = computation(ranks_, work), .time = time};
  }

  void add_layer(Timeline& timeline, std::int64_t layer, bool backward) const {
    const bool routed = step_.has_experts(layer);
    const Part exchange = routed ? to_experts_ : Part{};
    const double blocks = routed ? static_cast<double>(step_.top_k) : 1;
    for (const bool attends : {!backward, backward}) {
      if (attends) {
        timeline.add(computing(step_.attention_time(), backward));
      } else {
        timeline.add(exchange);
        timeline.add(computing(blocks * step_.feed_forward_time(), backward));
        timeline.add(exchange);
      }
      timeline.add(tensor_);
    }
  }

  /// With `overlap`, a layer's parameters are gathered during the layer before, and its gradients
  /// are reduced during those that follow.
  void add_layers(Timeline& timeline, const Pass& pass) const {
    const std::int64_t layers = step_.stage_layers();
    const auto nth = [&](std::int64_t turn) { return pass.backward ? layers - 1 - turn : turn; };
    const bool gathers = pass.gathers && streams_ > 1;
    for (std::int64_t turn = 0; turn < layers; ++turn) {
      if (gathers && (turn == 0 || !step_.overlap)) {
        timeline.launch(of_layer(gathers_, nth(turn)));
        timeline.await(phase_of(gathers_));
      }
      const bool prefetches = gathers && step_.overlap && turn + 1 < layers;
      if (prefetches) timeline.launch(of_layer(gathers_, nth(turn + 1)));
      add_layer(timeline, nth(turn), pass.backward);
      if (prefetches) timeline.await(phase_of(gathers_));
      if (!pass.reduces || streams_ == 1 || !(step_.overlap || step_.reshard)) continue;
      timeline.launch(of_layer(reductions_, nth(turn)));
      if (!step_.overlap) timeline.await(phase_of(reductions_));
    }
  }

  /// Plans `count` passes that are alike, from this micro-batch on.
  void add_passes(bool backward, std::int64_t first, std::int64_t count) {
    const Pass pass = pass_of(step_, backward, first);
    Timeline timeline(ranks_, breakdown_.phases.size() + 1);
    add_layers(timeline, pass);
    passes_[pass] = timeline.take();
    longest_ = std::max(longest_, passes_[pass]->steps());

    // The first forward pass and the last backward one cross the stages one after another.
    const bool crosses = first == (backward ? step_.micro_batches() - 1 : 0);
    if (crosses) breakdown_.time += static_cast<double>(step_.pipeline - 1) * timeline.time();
    if (crosses && backward && streams_ > 1) {
      for (std::int64_t layer = 0; !step_.overlap && !step_.reshard && layer < step_.stage_layers();
           ++layer) {
        timeline.launch(of_layer(reductions_, layer));
      }
      timeline.await(phase_of(reductions_));
      ending_ = timeline.take();
    }
    const auto times = static_cast<double>(count);
    breakdown_.time += times * timeline.time();
    breakdown_.computation += times * timeline.exposed(0);
    for (std::size_t index = 0; index < breakdown_.phases.size(); ++index) {
      breakdown_.phases[index].exposed += times * timeline.exposed(index + 1);
      breakdown_.phases[index].words += times * timeline.words(index + 1);
    }
  }

  const TrainingStep& step_;
  const Problem& problem_;
  Rank streams_;
  /// Those of the schedule: one for each stream of each GPU.
  Rank ranks_;
  Breakdown breakdown_;
  Words largest_;
  bool has_send_queues_ = false;
  std::int64_t widest_step_ = 0;

  Part tensor_;
  Part to_experts_;
  ByLayer gathers_;
  ByLayer reductions_;
  std::map<Pass, SchedulePtr> passes_;
  std::int64_t longest_ = 0;
  /// What a stage does after its last pass, if anything.
  SchedulePtr ending_;
};

std::unique_ptr<Program> build_transformer(Options& options, const Problem& problem) {
  const TrainingStep step(options, problem);
  return std::make_unique<Program>(Builder(step, problem).build());
}

}  // namespace

void register_transformer(Registry& registry) {
  registry.add<Program>(
      {"transformer", "one training step, with tensor, data, pipeline and expert parallelism",
       TrainingStep::declared()},
      build_transformer);
}

}  // namespace flitsim
