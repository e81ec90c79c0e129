#include <fmt/core.h>

#include <bit>
#include <utility>

#include "core/registry.h"
#include "traffic/collective/collective.h"
#include "traffic/schedule/compose.h"

namespace flitsim {
namespace {

/// One step that sends each rank to `(rank ^ mirror) + distance`.
SchedulePtr hop(const Collective& collective, Rank mirror, Rank distance) {
  const Rank ranks = collective.ranks();
  return make_schedule(ranks, 1, [=, blocks = collective.blocks](Rank rank, Rank, Step& out) {
    out.send(((rank ^ mirror) + distance) % ranks, out.range(blocks, 0));
    out.receive(wrapped(rank - distance, ranks) ^ mirror, out.range(blocks, 0));
  });
}

/// Shifts by each power of 2 in turn. In Gray code order, ranks 2^i apart are two links apart, or
/// one for i = 0, and the rank between them has its lowest i bits flipped.
std::unique_ptr<Plan> build_gray_code(Options& /*options*/, const Plan::Context& context) {
  context.require({Op::shift});
  const Collective& collective = context.collective;
  if (!std::has_single_bit(static_cast<std::uint64_t>(collective.ranks()))) {
    throw InputError(context.place, fmt::format("'gray_code' needs a number of nodes that is a "
                                                "power of 2, but there are {}; 'direct' takes any",
                                                collective.ranks()));
  }
  std::vector<SchedulePtr> hops;
  for (Rank distance = 1; distance <= collective.shift; distance *= 2) {
    if ((collective.shift & distance) == 0) continue;
    if (distance > 1) hops.push_back(hop(collective, distance - 1, 0));
    hops.push_back(hop(collective, distance - 1, distance));
  }
  const auto formula = [steps = Term("steps", std::ssize(hops))](const FormTerms& t) {
    return t.hop() * steps;
  };
  return std::make_unique<Plan>(
      Plan{sequence(collective.ranks(), std::move(hops)), collective.blocks,
           form_if(collective.layout.is_gray_coded, collective, formula)});
}

}  // namespace

void register_gray_code(Registry& registry) {
  registry.add<Plan>({"gray_code", "a shift between neighbours of a hypercube in Gray code order"},
                     build_gray_code);
}

}  // namespace flitsim
