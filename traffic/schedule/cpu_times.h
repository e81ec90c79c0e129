#pragma once

#include "core/clock.h"
#include "traffic/schedule/job.h"

namespace flitsim {

/// For how long a job's operations hold a processor.
class CpuTimes {
 public:
  /// The timing outlives it.
  CpuTimes(const Job& job, const Clock& clock, const Timing& timing)
      : timing_(timing),
        tc_(clock.ticks(job.tc)),
        tr_(clock.ticks(job.receive.time)),
        copy_up_to_(job.receive.copy_up_to),
        receives_are_free_(job.receive.is_free()) {}

  /// Otherwise the receive ends as soon as it has its message.
  bool needs_cpu(Merge merge) const {
    return !receives_are_free_ || (merge != Merge::replace && tc_ > Tick{0});
  }
  Tick of_receive(Merge merge, Words size) const {
    Tick per_word = merge == Merge::replace ? Tick{0} : tc_;
    if (size <= copy_up_to_) per_word += timing_.copy;
    return checked_sum(tr_, checked_product(per_word, size.count));
  }
  Tick of(const Operation& operation) const {
    const Words size{operation.amount};
    if (operation.kind == Operation::Kind::compute) return checked_product(tc_, operation.amount);
    if (operation.kind == Operation::Kind::receive) return of_receive(operation.merge, size);
    return timing_.startup(size);
  }

 private:
  const Timing& timing_;
  Tick tc_;
  Tick tr_;
  Words copy_up_to_;
  bool receives_are_free_;
};

}  // namespace flitsim
