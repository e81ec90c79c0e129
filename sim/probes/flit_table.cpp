#include "sim/probes/flit_table.h"

#include <algorithm>
#include <tuple>

#include "core/read.h"

namespace flitsim {
namespace {

constexpr Option kLimit{"limit", Option::Type::integer, "100000",
                        "the most rows; a run with more has none"};
/// Some 10 GB while the rows are sorted.
constexpr std::int64_t kLargestLimit = 100'000'000;

}  // namespace

bool FlitTable::crossed(std::uint32_t thread, const Crossing& flit) {
  if (++count_ > limit_) return false;
  seen_[thread].push_back(flit);
  return true;
}

void FlitTable::write_rows(const RowWriter& write) const {
  if (count_ > limit_) return;
  std::vector<Crossing> flits;
  for (const std::vector<Crossing>& own : seen_) flits.insert(flits.end(), own.begin(), own.end());
  // A channel's flits are all one thread's, so ties keep their order.
  std::ranges::stable_sort(flits, {},
                           [](const Crossing& flit) { return std::tie(flit.start, flit.channel); });
  for (const Crossing& flit : flits) {
    write({flit.message, graph_.source(flit.channel).index, graph_.target(flit.channel).index,
           flit.vc, flit.head ? 1 : 0, flit.tail ? 1 : 0, clock_.format(flit.start),
           clock_.format(flit.end), clock_.format(flit.arrival)});
  }
}

void register_flit_table(Registry& registry) {
  registry.add<ProbeType>(
      {FlitTable::kName, "a row for each flit on each link; `run --out` always has it", {kLimit}},
      [](Options& options, const Setting&) {
        return probe_type<FlitTable>(read_integer(options[kLimit], 0, kLargestLimit));
      });
}

}  // namespace flitsim
