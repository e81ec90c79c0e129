#include "core/random.h"
#include "core/registry.h"
#include "routing/selection.h"

namespace flitsim {
namespace {

class TwoChoices final : public Selection {
 public:
  std::size_t pick(std::span<const Offer> offers, std::uint64_t random) const override {
    const std::size_t a = scale_below(random, offers.size());
    const std::size_t b = scale_below(scramble(random), offers.size());
    return offers[a].credits >= offers[b].credits ? a : b;
  }
};

}  // namespace

void register_two_choices(Registry& registry) {
  registry.add<Selection>({"two_choices", "the freer of two candidates drawn at random"},
                          [](Options&, const Setting&) -> std::unique_ptr<Selection> {
                            return std::make_unique<TwoChoices>();
                          });
}

}  // namespace flitsim
