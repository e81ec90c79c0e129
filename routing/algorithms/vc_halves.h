#pragma once

#include "core/config/options.h"
#include "core/read.h"
#include "routing/routing.h"

namespace flitsim {

inline constexpr Option kOverlapVcs{
    "overlap_vcs", Option::Type::flag, Option::kOptional,
    "two halves of an odd number of VCs share the middle one, as in BookSim; this can deadlock"};

/// A routing whose two VC classes are the lower and the upper half of the VCs.
class VcHalves : public Routing {
 public:
  /// The options declare `kOverlapVcs`.
  explicit VcHalves(const Options& options)
      : overlap_(options.has(kOverlapVcs) && read_flag(options[kOverlapVcs])) {}

  int vc_classes() const override { return 2; }
  VcMask vcs_of(int vc_class, int vcs) const override {
    return first_vcs(overlap_ || vc_class == 1 ? vcs - vcs / 2 : vcs / 2)
           << static_cast<unsigned>(vc_class * (vcs / 2));
  }

 protected:
  bool overlaps() const { return overlap_; }

 private:
  bool overlap_;
};

}  // namespace flitsim
