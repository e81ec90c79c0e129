#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "switching/network.h"

namespace flitsim::engine {

/// Deliveries that have yet to be reported, with their paths.
class DeliveryLog {
 public:
  bool empty() const { return entries_.empty(); }
  std::size_t size() const { return entries_.size(); }

  void add(const Delivery& delivery);

  /// The deliveries by time, id and destination. They are valid until the log changes.
  std::span<const Delivery* const> sorted();
  void clear();

 private:
  std::vector<Delivery> entries_;
  std::vector<Channel> channels_;
  std::vector<const Delivery*> order_;
};

/// Reports the deliveries of all the logs in one order, and empties the logs.
void report_merged(std::span<DeliveryLog* const> logs, Observer& observer);

}  // namespace flitsim::engine
