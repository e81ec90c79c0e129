#pragma once

#include <functional>
#include <mutex>
#include <vector>

#include "traffic/traffic.h"

namespace flitsim {

/// Traffic that can list what it sends, pair by pair. The list is only made, and sorted by
/// destination, if somebody asks for the demand.
class PairTraffic : public Traffic {
 public:
  void senders_to(Node destination, const Visitor& visit) const final;

 protected:
  using PairVisitor = std::function<void(Node source, Node destination, double amount)>;
  /// A pair may come up any number of times.
  virtual void list_pairs(const PairVisitor& visit) const = 0;

 private:
  struct Pair {
    Node destination;
    Node source;
    double amount = 0;
  };

  void gather() const;

  mutable std::once_flag gathered_;
  mutable std::vector<Pair> pairs_;
};

}  // namespace flitsim
