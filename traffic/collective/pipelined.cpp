#include <algorithm>
#include <cmath>

#include "core/read.h"
#include "core/registry.h"
#include "traffic/collective/collective.h"
#include "traffic/schedule/compose.h"

namespace flitsim {
namespace {

constexpr Option kSegments{"segments", Option::Type::integer, Option::kOptional,
                           "the pieces that the message is cut into; by default near the best"};
constexpr std::int64_t kMostSegments = 1 << 20;
/// With so many, filling the chain takes 1% of the time, and more would gain less than that.
constexpr std::int64_t kMostSegmentsPerRank = 100;

/// The minimum of (k + p - 2) * (startup + m/k) over k.
std::int64_t best_segments(const Collective& collective) {
  const double words = static_cast<double>(collective.blocks.of(0).count);
  const auto forwarders = static_cast<double>(std::max<Rank>(0, collective.ranks() - 2));
  const double best = std::sqrt(forwarders * words / std::max(1.0, collective.startup_words));
  return std::clamp<std::int64_t>(
      std::llround(best), 1, std::min(kMostSegments, kMostSegmentsPerRank * collective.ranks()));
}

/// The segments follow each other along the chain of ranks from the root.
SchedulePtr chain(Rank ranks, Rank root, Rank direction, const BlockSizes& segments) {
  const Rank count = segments.count();
  const auto place_of = [=](Rank rank) { return wrapped((rank - root) * direction, ranks); };
  const auto step_of = [=](Rank rank, Rank step, Step& out) {
    const Rank place = place_of(rank);
    const Block leaving = step - place;
    if (place + 1 < ranks && leaving >= 0 && leaving < count) {
      out.send(wrapped(rank + direction, ranks), out.range(segments, leaving));
    }
    if (place > 0 && leaving + 1 >= 0 && leaving + 1 < count) {
      out.receive(wrapped(rank - direction, ranks), out.range(segments, leaving + 1));
    }
  };
  return make_schedule(ranks, ranks == 1 ? 0 : count + ranks - 2, step_of, [=](Rank rank) {
    return StepRange{place_of(rank) - 1, place_of(rank) + count};
  });
}

std::unique_ptr<Plan> build_pipelined(Options& options, const Plan::Context& context) {
  context.require({Op::broadcast, Op::reduce});
  const Collective& collective = context.collective;
  const Words size = collective.blocks.of(0);
  const std::int64_t wanted = options.has(kSegments)
                                  ? read_integer(options[kSegments], 1, kMostSegments)
                                  : best_segments(collective);
  const std::int64_t count = std::clamp<std::int64_t>(size.count, 1, wanted);
  options.record(kSegments, Value::scalar(std::to_string(count)));
  const BlockSizes segments = BlockSizes::split(count, size);
  const bool reduces = collective.op == Op::reduce;
  SchedulePtr schedule = chain(collective.ranks(), collective.root, reduces ? -1 : 1, segments);
  if (reduces) schedule = reversed(schedule, Merge::combine);
  const auto formula = [k = Term("segments", count)](const FormTerms& t) {
    return (k + t.p - 2) * (t.ts + t.tw * t.m / k) + t.th * (t.p - 1);
  };
  return std::make_unique<Plan>(
      Plan{schedule, segments,
           form_if(collective.layout.is_ring && segments.all_equal(), collective, formula)});
}

}  // namespace

void register_pipelined(Registry& registry) {
  registry.add<Plan>(
      {"pipelined", "segments of the message follow each other from rank to rank", {kSegments}},
      build_pipelined);
}

}  // namespace flitsim
