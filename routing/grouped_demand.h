#pragma once

#include <cstdint>

#include "core/demand.h"

namespace flitsim {

/// The traffic between groups of consecutive nodes, as if each group were one node.
class GroupedDemand final : public Demand {
 public:
  GroupedDemand(const Demand* nodes, std::uint32_t group_size) : nodes_(nodes), size_(group_size) {}

  /// Null if there is no traffic.
  const Demand* get() const { return nodes_ == nullptr ? nullptr : this; }

  void senders_to(Node group, const Visitor& visit) const override {
    for (std::uint32_t member = 0; member < size_; ++member) {
      nodes_->senders_to(Node{group.index * size_ + member}, [&](Node source, double amount) {
        if (source.index / size_ != group.index) visit(Node{source.index / size_}, amount);
      });
    }
  }

 private:
  const Demand* nodes_;
  std::uint32_t size_;
};

}  // namespace flitsim
