#include "traffic/program/transfers.h"

#include <algorithm>
#include <tuple>
#include <vector>

#include "traffic/collective/layout.h"
#include "traffic/schedule/compose.h"

namespace flitsim {

SchedulePtr Transfers::schedule(Rank ranks) const {
  struct End {
    Rank rank = 0;
    Rank peer = 0;
    Words size;
    bool sends = false;
  };
  std::vector<End> ends;
  for (const auto& [pair, size] : sizes_) {
    ends.push_back({pair.first, pair.second, size, true});
    ends.push_back({pair.second, pair.first, size, false});
  }
  std::ranges::sort(ends, {}, [ranks](const End& end) {
    return std::tuple(end.rank, end.sends, wrapped(end.peer - end.rank, ranks));
  });
  return make_schedule(ranks, 1, [ranks, ends = std::move(ends)](Rank rank, Rank, Step& out) {
    for (const End& end : std::ranges::equal_range(ends, rank, {}, &End::rank)) {
      if (end.sends) {
        out.send(end.peer, out.block((rank * ranks) + end.peer, end.size));
      } else {
        out.receive(end.peer, out.block((end.peer * ranks) + rank, end.size));
      }
    }
  });
}

}  // namespace flitsim
