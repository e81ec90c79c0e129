#include <boost/random/gamma_distribution.hpp>
#include <boost/random/poisson_distribution.hpp>

#include "core/read.h"
#include "core/registry.h"
#include "traffic/injection/bernoulli.h"

namespace flitsim {
namespace {

constexpr Option kBurst{"burst", Option::Type::real, "100",
                        "the mean length of an on period, in flit times"};
constexpr Option kDuty{"duty", Option::Type::real, "0.25", "the share of the time spent on"};

/// Bernoulli trials while on, and none while off. Both periods are exponential, so the pauses that
/// interrupt a stretch of on time are a Poisson count, and their total is one gamma variate.
class OnOff final : public Arrivals {
 public:
  OnOff(Pace pace, double burst, double duty)
      : trials_({pace.mean_gap * duty, pace.flit}),
        on_(burst * pace.flit),
        off_(on_ * (1 - duty) / duty),
        duty_(duty) {}

  double first(Random& random) const override {
    const double lead = random.unit() < duty_ ? 0 : pauses(1, random);
    return lead + with_pauses(trials_.first(random), random);
  }
  double gap(Random& random) const override { return with_pauses(trials_.gap(random), random); }
  Bursts bursts() const override {
    return {.cycle = off_ > 0 ? on_ + off_ : 0, .dispersion = 2 * (1 - duty_) * off_};
  }

 private:
  double pauses(std::int64_t count, Random& random) const {
    if (count == 0) return 0;
    return off_ * boost::random::gamma_distribution<>(static_cast<double>(count))(random);
  }

  double with_pauses(double on_time, Random& random) const {
    // Past this many pauses their total is its mean to one part in a million.
    constexpr double kManyPauses = 1e12;
    const double expected = on_time / on_;
    if (!(expected > 0 && expected < kManyPauses)) return on_time / duty_;
    const auto count = boost::random::poisson_distribution<std::int64_t>(expected)(random);
    return on_time + pauses(count, random);
  }

  Bernoulli trials_;
  double on_;
  double off_;
  double duty_;
};

}  // namespace

void register_on_off(Registry& registry) {
  registry.add<Injection>(
      {"on_off", "bursts at load/duty, with silence between them", {kBurst, kDuty}, {"bursty"}},
      [](Options& options, const Setting&) {
        return make_injection<OnOff>(read_real(options[kBurst], 1, 1e12),
                                     read_real(options[kDuty], 1e-6, 1));
      });
}

}  // namespace flitsim
