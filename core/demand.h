#pragma once

#include <functional>

#include "core/units.h"

namespace flitsim {

/// Who sends how much to whom. Traffic states it, and the analysis of routing reads it.
class Demand {
 public:
  using Visitor = std::function<void(Node source, double amount)>;

  virtual ~Demand() = default;
  /// Visits every node that can send to `destination`, some perhaps more than once. For open-ended
  /// traffic the amount is a share of the source's injection bandwidth; for finite traffic, words.
  virtual void senders_to(Node destination, const Visitor& visit) const = 0;
};

}  // namespace flitsim
