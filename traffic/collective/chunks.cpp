#include "traffic/collective/chunks.h"

#include <algorithm>
#include <array>
#include <iterator>
#include <limits>
#include <utility>

#include "core/read.h"
#include "traffic/collective/estimate.h"
#include "traffic/schedule/compose.h"

namespace flitsim {
namespace {

using Kind = Operation::Kind;

constexpr std::int64_t kMostChunks = 4096;
constexpr std::int64_t kMostChannels = 64;
/// A chunk more costs the simulation messages, so it must gain this much.
constexpr double kNearTheBest = 1.015;
constexpr auto kChunksTried =
    std::to_array<std::int64_t>({1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 256, 512});

/// The schedules of all chunks of all lanes at once, as steps with dependencies.
class Concurrent final : public Schedule {
 public:
  /// The parts go chunk by chunk. The longest has `depth` steps, of which `window` make one here.
  Concurrent(std::shared_ptr<const Resources> resources, std::vector<Plan> parts,
             std::int64_t depth, std::int64_t window)
      : Schedule(resources->links->ranks(), divide_up(depth, window)),
        resources_(std::move(resources)),
        parts_(std::move(parts)),
        window_(window) {}

  void produce(Rank rank, std::int64_t step, Step& out) const override {
    Assembly assembly(*this, rank, out);
    if (window_ == 1 && steps() == 1) {
      assembly.add_only_step();
    } else if (resources_->lanes.steps_in_round > 0) {
      for (std::int64_t at = 0; at < window_; ++at) assembly.add_step(step * window_, at);
    } else {
      assembly.add_whole_parts();
    }
  }

 private:
  /// Puts one rank's step together. A chunk that has the same schedule as the one before it in its
  /// lane, as most do, takes that one's operations.
  class Assembly {
   public:
    Assembly(const Concurrent& whole, Rank rank, Step& out)
        : resources_(*whole.resources_),
          parts_(whole.parts_),
          window_(whole.window_),
          rank_(rank),
          out_(out),
          own_{.tracking = out.tracking},
          lanes_(resources_.lanes.each.size()),
          last_receive_(parts_.size(), kNone) {}

    /// Of each part, the step that is `at` after `first`.
    void add_step(std::int64_t first, std::int64_t at) {
      add_parts([&](const Schedule& schedule, std::size_t lane) {
        if (first + at >= schedule.steps()) return;
        schedule.produce(rank_, first + at, lanes_[lane].chunk);
        route(lanes_[lane].chunk, lane, at);
      });
    }

    void add_whole_parts() {
      add_parts([&](const Schedule& schedule, std::size_t lane) {
        Step& chunk = lanes_[lane].chunk;
        for (Rank at = 0; (at = schedule.produce_next(rank_, at, own_)) < schedule.steps(); ++at) {
          route(own_, lane, at);
          std::ranges::copy(own_.operations, std::back_inserter(chunk.operations));
          std::ranges::move(own_.blocks, std::back_inserter(chunk.blocks));
        }
      });
    }

    /// Where no rank passes data on, it sends all its chunks to one peer before any to the next.
    void add_only_step() {
      std::vector<Step> steps(parts_.size(), {.tracking = out_.tracking});
      std::size_t longest = 0;
      for (std::size_t part = 0; part < parts_.size(); ++part) {
        parts_[part].schedule->produce_next(rank_, 0, steps[part]);
        route(steps[part], part % lanes_.size(), 0);
        longest = std::max(longest, steps[part].operations.size());
      }
      for (std::size_t i = 0; i < longest; ++i) {
        for (std::size_t part = 0; part < parts_.size(); ++part) {
          if (i < steps[part].operations.size()) append(part, steps[part], i);
        }
      }
    }

   private:
    static constexpr std::uint32_t kNone = std::numeric_limits<std::uint32_t>::max();

    /// What a lane did last.
    struct Latest {
      /// Each operation has its step in the window as its tag.
      Step chunk;
      Rank peer = kAny;
      std::uint16_t port = 0;
    };

    /// `fill(schedule, lane)` gives the lane's empty `chunk` its operations.
    template <class Fill>
    void add_parts(const Fill& fill) {
      for (std::size_t part = 0, lane = 0; part < parts_.size(); ++part) {
        const SchedulePtr& schedule = parts_[part].schedule;
        Step& chunk = lanes_[lane].chunk;
        if (part == lane || schedule != parts_[part - lanes_.size()].schedule) {
          chunk.clear();
          chunk.tracking = out_.tracking;
          fill(*schedule, lane);
        }
        append_in_turn(part, chunk);
        if (++lane == lanes_.size()) lane = 0;
      }
    }

    /// Receives stay on the first processor, which combines the words of all lanes.
    void route(Step& step, std::size_t lane, std::int64_t at) {
      Latest& latest = lanes_[lane];
      for (Operation& operation : step.operations) {
        operation.tag = at;
        if (operation.kind != Kind::send) continue;
        if (std::exchange(latest.peer, operation.peer) != operation.peer) {
          latest.port = resources_.port(rank_, resources_.link(rank_, operation.peer, lane));
        }
        operation.cpu = resources_.cpu(latest.port, lane);
        operation.queue = static_cast<std::uint16_t>(latest.port + 1);
      }
    }

    /// A part's receives form a chain, so a send need only wait for the last of earlier steps.
    void append_in_turn(std::size_t part, const Step& chunk) {
      std::uint32_t earlier = kNone;
      std::int64_t at = -1;
      for (std::size_t i = 0; i < chunk.operations.size(); ++i) {
        const Operation& operation = chunk.operations[i];
        if (std::exchange(at, operation.tag) != operation.tag) earlier = last_receive_[part];
        const auto index = static_cast<std::uint32_t>(out_.operations.size());
        const std::uint32_t before =
            operation.kind == Kind::receive ? std::exchange(last_receive_[part], index) : earlier;
        if (before != kNone) out_.dependencies.push_back({before, index});
        append(part, chunk, i);
      }
    }

    void append(std::size_t part, const Step& chunk, std::size_t index) {
      out_.operations.emplace_back(chunk.operations[index]).tag +=
          static_cast<std::int64_t>(part) * window_;
      if (!out_.tracking) return;
      for (Block& block : out_.blocks.emplace_back(chunk.blocks[index])) {
        block += static_cast<Block>(part) * parts_[part].blocks.count();
      }
    }

    const Resources& resources_;
    const std::vector<Plan>& parts_;
    std::int64_t window_;
    Rank rank_;
    Step& out_;
    Step own_;
    std::vector<Latest> lanes_;
    /// By part.
    std::vector<std::uint32_t> last_receive_;
  };

  std::shared_ptr<const Resources> resources_;
  std::vector<Plan> parts_;
  std::int64_t window_;
};

/// The collective with `cut(size)` words in each block.
template <class Cut>
Collective with_less(const Collective& whole, const Cut& cut) {
  const BlockSizes& blocks = whole.blocks;
  if (blocks.all_equal()) {
    return whole.as(whole.op, BlockSizes::equal(blocks.count(), cut(blocks.of(0))));
  }
  std::vector<Words> sizes;
  sizes.reserve(blocks.count());
  for (Block block = 0; block < blocks.count(); ++block) sizes.push_back(cut(blocks.of(block)));
  return whole.as(whole.op, BlockSizes::listed(sizes));
}

/// Chunk by chunk. The first lane and the first chunk get what is left over. But of a long vector,
/// every part except the last divides into equal pieces. That keeps the ranks in step, so that
/// their messages do not meet, which would make the simulation go packet by packet.
std::vector<Plan> plan_parts(const Collective& whole, const Lanes& lanes, std::int64_t chunks) {
  std::vector<std::int64_t> starts(1);
  for (const Lane& lane : lanes.each) starts.push_back(starts.back() + lane.weight);
  const auto before = [&](std::size_t lane, Words size) {
    const std::int64_t total = starts.back();
    return Words{(size.count / total * starts[lane]) +
                 divide_up(size.count % total * starts[lane], total)};
  };
  constexpr std::int64_t kLongPiece = 256;
  const std::int64_t count = chunks * std::ssize(lanes.each);
  const bool is_long =
      whole.blocks.count() == 1 && whole.blocks.of(0).count / count / lanes.pieces >= kLongPiece;
  const std::int64_t grain = is_long ? lanes.pieces : 1;
  std::vector<Plan> parts;
  // By lane: the size of the blocks of its last chunk, if they were equal.
  std::vector<std::optional<Words>> last_size(lanes.each.size());
  for (std::int64_t chunk = 0; chunk < chunks; ++chunk) {
    for (std::size_t lane = 0; lane < lanes.each.size(); ++lane) {
      const Collective less = with_less(whole, [&](Words size) {
        const Words grains{size.count / grain};
        const Words share = before(lane + 1, grains) - before(lane, grains);
        const Words rest{std::ssize(parts) + 1 == count ? size.count % grain : 0};
        return (BlockSizes::split(chunks, share).of(chunk) * grain) + rest;
      });
      const auto each = less.blocks.all_equal() ? std::optional(less.blocks.of(0)) : std::nullopt;
      if (std::exchange(last_size[lane], each) == each && each) {
        parts.push_back(parts[parts.size() - lanes.each.size()]);
        continue;
      }
      Plan& part = parts.emplace_back(lanes.each[lane].plan(less));
      part.schedule = without_empty_blocks(part.schedule, part.blocks);
    }
  }
  return parts;
}

std::int64_t choose_chunks(const CostOfChunks& cost, std::int64_t most) {
  std::vector<std::pair<std::int64_t, double>> tried;
  double least = std::numeric_limits<double>::infinity();
  for (const std::int64_t chunks : kChunksTried) {
    if (chunks > most) break;
    tried.emplace_back(chunks, with_effort(cost(chunks)));
    least = std::min(least, tried.back().second);
  }
  const auto is_near = [&](const auto& one) { return one.second <= least * kNearTheBest; };
  return std::ranges::find_if(tried, is_near)->first;
}

}  // namespace

const RankLinks& links_of(const Plan::Context& context) {
  if (context.collective.links) return *context.collective.links;
  throw InputError(context.place, "this algorithm needs the collective's 'links' to be set");
}

std::optional<std::int64_t> read_chunks(const Options& options) {
  if (!options.has(kChunks)) return std::nullopt;
  return read_integer(options[kChunks], 1, kMostChunks);
}

std::int64_t read_channels(const Options& options, std::int64_t usual) {
  return options.has(kChannels) ? read_integer(options[kChannels], 1, kMostChannels) : usual;
}

std::unique_ptr<Plan> in_chunks(Options& options, const Plan::Context& context, Lanes lanes) {
  const Collective& collective = context.collective;
  const std::size_t count = lanes.each.size();
  const auto resources =
      std::make_shared<const Resources>(Resources{collective.links, std::move(lanes)});
  const auto estimate = [collective, resources] {
    return estimate_chunks(collective, resources, plan_parts(collective, resources->lanes, 1));
  };
  auto whole = std::make_unique<Plan>();
  // No chunk need be shorter than a word.
  const std::int64_t words = collective.blocks.all_equal()
                                 ? collective.blocks.of(0).count
                                 : collective.blocks.of(0, collective.blocks.count()).count;
  std::int64_t chunks = std::max<std::int64_t>(words, 1);
  if (const auto given = read_chunks(options)) {
    chunks = std::min(chunks, *given);
    whole->cost = [estimate, chunks] { return estimate()(chunks); };
  } else {
    const CostOfChunks cost = estimate();
    const std::optional<std::int64_t> usual = resources->lanes.chunks;
    chunks = usual ? std::min(chunks, *usual) : choose_chunks(cost, chunks);
    whole->cost = [known = cost(chunks)] { return known; };
  }
  options.record(kChunks, Value::scalar(std::to_string(chunks)));

  std::vector<Plan> parts = plan_parts(collective, resources->lanes, chunks);
  whole->blocks = collective.blocks;
  for (const Plan& part : parts) {
    whole->parts.push_back(part.blocks);
    whole->depth = std::max(whole->depth, part.schedule->steps());
  }
  const std::int64_t round = resources->lanes.steps_in_round;
  const std::int64_t window = round > 0 ? round : std::max<std::int64_t>(whole->depth, 1);
  whole->measure = [first = std::vector(parts.begin(), parts.begin() + static_cast<Rank>(count)),
                    last = parts.back().schedule, all_ranks = resources->lanes.uneven,
                    root = collective.root, chunks, steps = divide_up(whole->depth, window)] {
    PlanSize size;
    const Rank samples = all_ranks ? first.front().schedule->ranks() : 1;
    for (const Plan& part : first) {
      for (Rank i = 0; i < samples; ++i) {
        for_operations(*part.schedule, all_ranks ? i : root, [&](const Operation& operation) {
          size.largest_message = std::max(size.largest_message, Words{operation.amount});
          ++size.operations;
        });
      }
    }
    for (Rank i = 0; i < samples; ++i) {
      size.largest_message =
          std::max(size.largest_message, last->largest_message(all_ranks ? i : root));
    }
    size.operations = size.operations * chunks / samples / std::max<std::int64_t>(steps, 1);
    return size;
  };
  whole->schedule = std::make_shared<Concurrent>(resources, std::move(parts), whole->depth, window);
  return whole;
}

Lanes on_each_link(const Plan::Context& context,
                   const std::function<Plan(const Collective&)>& plan_chunk) {
  return {.each = std::vector<Lane>(links_of(context).width(), {plan_chunk})};
}

}  // namespace flitsim
