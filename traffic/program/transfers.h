#pragma once

#include <map>
#include <utility>

#include "traffic/schedule/schedule.h"

namespace flitsim {

/// The messages of one step, as a program's data decides them.
class Transfers {
 public:
  /// Words between the same two ranks share a message. A rank's words for itself need none.
  void add(Rank from, Rank to, Words size) {
    if (from != to) sizes_[{from, to}] += size;
  }

  /// Each rank starts with the next rank up, so that they do not all send to one at once. The
  /// message from r to s is block r*p + s.
  SchedulePtr schedule(Rank ranks) const;

 private:
  std::map<std::pair<Rank, Rank>, Words> sizes_;
};

}  // namespace flitsim
