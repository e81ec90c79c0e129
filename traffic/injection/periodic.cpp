#include <cmath>

#include "core/read.h"
#include "core/registry.h"
#include "traffic/injection/injection.h"

namespace flitsim {
namespace {

constexpr Option kAligned{"aligned", Option::Type::flag, "false",
                          "every source starts at time 0, not at a random phase"};

class Periodic final : public Arrivals {
 public:
  Periodic(Pace pace, bool aligned) : period_(pace.mean_gap), aligned_(aligned) {}

  /// A whole phase keeps a whole period away from the edge of rounding.
  double first(Random& random) const override {
    return aligned_ ? 0 : std::floor(random.unit() * period_);
  }
  double gap(Random& /*random*/) const override { return period_; }

 private:
  double period_;
  bool aligned_;
};

}  // namespace

void register_periodic(Registry& registry) {
  registry.add<Injection>({"periodic", "equal gaps", {kAligned}},
                          [](Options& options, const Setting&) {
                            return make_injection<Periodic>(read_flag(options[kAligned]));
                          });
}

}  // namespace flitsim
