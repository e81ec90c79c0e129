#pragma once

#include <cstdint>

#include "traffic/pattern/pattern.h"

namespace flitsim {

/// Every destination is as likely as any other.
class Uniform final : public Pattern {
 public:
  /// Reads `kIncludeSelf`.
  Uniform(const Options& options, const Topology& topology);

  bool include_self() const { return choices_ == nodes_; }

  Node destination(Node source, Random random) const override {
    const std::uint64_t drawn = random.below(choices_);
    return Node{!include_self() && drawn >= source.index ? drawn + 1 : drawn};
  }
  void senders_to(Node destination, const Visitor& visit) const override;
  void receivers_from(Node source, std::uint32_t /*nodes*/, const Visitor& visit) const override {
    senders_to(source, visit);
  }

 private:
  std::uint32_t nodes_;
  std::uint32_t choices_;
};

}  // namespace flitsim
