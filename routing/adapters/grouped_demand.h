#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "core/demand.h"

namespace flitsim {

/// The traffic between groups of consecutive nodes, as if each group were one node. One thread
/// may use it at a time.
class GroupedDemand final : public Demand {
 public:
  GroupedDemand(const Demand* nodes, std::uint32_t group_size) : nodes_(nodes), size_(group_size) {}

  /// Null if there is no traffic.
  const Demand* get() const { return nodes_ == nullptr ? nullptr : this; }

  /// Visits each other group once.
  void senders_to(Node group, const Visitor& visit) const override {
    std::vector<Node> senders;
    for (std::uint32_t member = 0; member < size_; ++member) {
      nodes_->senders_to(Node{group.index * size_ + member}, [&](Node source, double amount) {
        const Node sender{source.index / size_};
        if (sender == group) return;
        if (sender.index >= sums_.size()) sums_.resize(sender.index + 1, kSilent);
        double& sum = sums_[sender.index];
        if (sum == kSilent) senders.push_back(sender);
        sum = std::max(sum, 0.0) + amount;
      });
    }
    for (const Node sender : senders) visit(sender, std::exchange(sums_[sender.index], kSilent));
  }

 private:
  static constexpr double kSilent = -1;

  const Demand* nodes_;
  std::uint32_t size_;
  /// By group. All are `kSilent` between calls.
  mutable std::vector<double> sums_;
};

}  // namespace flitsim
