#pragma once

#include <cstdint>

#include "core/topology/living.h"
#include "traffic/pattern/pattern.h"

namespace flitsim {

/// Every living destination is as likely as any other.
class Uniform final : public Pattern {
 public:
  /// Reads `kIncludeSelf`.
  Uniform(const Options& options, const Topology& topology);

  bool include_self() const { return choices_ == living_.count(); }

  bool sends(Node source) const override { return living_.has(source); }
  Node destination(Node source, Random random) const override {
    const std::uint64_t drawn = random.below(choices_);
    return living_.at(!include_self() && drawn >= living_.position(source) ? drawn + 1 : drawn);
  }
  void senders_to(Node destination, const Visitor& visit) const override;
  void receivers_from(Node source, std::uint32_t /*nodes*/, const Visitor& visit) const override {
    senders_to(source, visit);
  }

 private:
  Living living_;
  std::uint32_t choices_;
};

}  // namespace flitsim
