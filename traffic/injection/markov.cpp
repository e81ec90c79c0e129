#include <fmt/core.h>

#include <boost/random/binomial_distribution.hpp>
#include <boost/random/negative_binomial_distribution.hpp>

#include "core/read.h"
#include "core/registry.h"
#include "traffic/injection/bernoulli.h"

namespace flitsim {
namespace {

constexpr Option kTurnOn{"turn_on", Option::Type::real, "0.5",
                         "the chance, in each flit time, that a silent source starts a burst"};
constexpr Option kTurnOff{"turn_off", Option::Type::real, "0.5",
                          "the chance, in each flit time, that a burst ends"};

/// A source is on when it sends, so each gap starts afresh: a geometric number of trials while on,
/// a binomial number of pauses before them, and a negative binomial total for those pauses.
class Markov final : public Arrivals {
 public:
  Markov(Pace pace, double turn_on, double turn_off, const Place& place)
      : turn_on_(turn_on),
        turn_off_(turn_off),
        duty_(turn_on / (turn_on + turn_off)),
        flit_(pace.flit),
        headroom_(pace.mean_gap * duty_ / pace.flit),
        trials_({headroom_, 1}) {
    constexpr double kRounding = 1e-9;
    if (headroom_ >= 1 - kRounding) return;
    throw InputError(place, fmt::format("a source that is on for {:.3g} of the time cannot send "
                                        "{:.3g} messages per flit time; lower the load",
                                        duty_, pace.flit / pace.mean_gap));
  }

  double first(Random& random) const override {
    const double lead = random.unit() < duty_ ? 0 : pauses(1, random);
    return lead * flit_ + gap(random) - flit_;
  }

  double gap(Random& random) const override {
    // Past this many trials the pauses add up to their mean, to one part in a million.
    constexpr double kManyTrials = 1e12;
    const double trials = std::round(trials_.first(random)) + 1;
    if (!(trials < kManyTrials)) return flit_ * trials / duty_;
    const boost::random::binomial_distribution<std::int64_t> count(
        static_cast<std::int64_t>(trials), turn_off_);
    return flit_ * (trials + pauses(count(random), random));
  }

  Bursts bursts() const override {
    if (turn_off_ == 0) return {.headroom = headroom_};
    const double memory = (1 / (turn_on_ + turn_off_)) - 0.5;
    return {.cycle = flit_ * ((1 / turn_on_) + (1 / turn_off_)),
            .dispersion = 2 * flit_ * memory * (1 - duty_) / duty_,
            .headroom = headroom_};
  }

 private:
  double pauses(std::int64_t count, Random& random) const {
    if (count == 0 || turn_on_ == 1) return static_cast<double>(count);
    return static_cast<double>(count + boost::random::negative_binomial_distribution<std::int64_t>(
                                           count, turn_on_)(random));
  }

  double turn_on_;
  double turn_off_;
  double duty_;
  double flit_;
  double headroom_;
  Bernoulli trials_;
};

}  // namespace

void register_markov(Registry& registry) {
  registry.add<Injection>(
      {"markov", "bursts that start and end by a trial in each flit time", {kTurnOn, kTurnOff}},
      [](Options& options, const Setting&) {
        return make_injection<Markov>(read_real(options[kTurnOn], 1e-6, 1),
                                      read_real(options[kTurnOff], 0, 1), options.place());
      });
}

}  // namespace flitsim
