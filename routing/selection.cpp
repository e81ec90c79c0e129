#include "routing/selection.h"

#include <algorithm>

#include "core/random.h"
#include "core/registry.h"

namespace flitsim {
namespace {

/// Ties go to the earliest, so on an empty network the path is the one that `flitsim route` shows.
class MostCredits final : public Selection {
 public:
  std::size_t pick(std::span<const Offer> offers, std::uint64_t /*random*/) const override {
    return static_cast<std::size_t>(std::ranges::max_element(offers, {}, &Offer::credits) -
                                    offers.begin());
  }
};

class AtRandom final : public Selection {
 public:
  std::size_t pick(std::span<const Offer> offers, std::uint64_t random) const override {
    return scale_below(random, offers.size());
  }
};

class First final : public Selection {
 public:
  std::size_t pick(std::span<const Offer> /*offers*/, std::uint64_t /*random*/) const override {
    return 0;
  }
};

template <class Policy>
std::unique_ptr<Selection> make(Options& /*options*/, const Setting& /*setting*/) {
  return std::make_unique<Policy>();
}

}  // namespace

void register_selection(Registry& registry) {
  registry.add<Selection>({"most_credits", "the port with the most free buffer space beyond it"},
                          make<MostCredits>);
  registry.add<Selection>({"random", "any available candidate, each as likely"}, make<AtRandom>);
  registry.add<Selection>({"first", "the first available candidate in the routing's order"},
                          make<First>);
}

}  // namespace flitsim
