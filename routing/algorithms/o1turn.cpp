#include "core/registry.h"
#include "routing/algorithms/lattice.h"
#include "routing/algorithms/vc_halves.h"

namespace flitsim {
namespace {

constexpr Option kAdaptive{"adaptive", Option::Type::flag, Option::kOptional,
                           "take the order whose first link has the shorter queue"};

/// Each packet takes the dimensions in rising or in falling order. The lowest bit of its state says
/// which, and is also its VC class. Where the queues decide, that bit only breaks a tie.
class O1Turn final : public VcHalves {
 public:
  O1Turn(Lattice lattice, const Options& options)
      : VcHalves(options),
        lattice_(std::move(lattice)),
        adaptive_(options.has(kAdaptive) && read_flag(options[kAdaptive])) {}

  void route(const Header& header, Candidates& out) const override {
    const auto add = [&](RouteState order) {
      out.add({.port = lattice_.toward(header.at.index, header.destination.index, order != 0),
               .vc_class = static_cast<std::uint8_t>(order),
               .state = order});
    };
    add(header.state & 1U);
    if ((header.state & kUndecided) != 0) add(~header.state & 1U);
  }

  std::uint64_t starts(Node /*source*/, Node /*destination*/) const override { return 2; }
  RouteState start(Node /*source*/, Node /*destination*/, std::uint64_t which) const override {
    return which | (adaptive_ ? kUndecided : 0);
  }
  Choice choice() const override { return adaptive_ ? Choice::least_delay : Choice::oblivious; }

 private:
  static constexpr RouteState kUndecided = 2;

  Lattice lattice_;
  bool adaptive_;
};

std::unique_ptr<Routing> make_o1turn(Options& options, const Routing::Context& context) {
  return with_terminals(
      std::make_unique<O1Turn>(
          Lattice::require(context.topology, "o1turn", options.place(), options[kExpress]),
          options),
      context.topology);
}

}  // namespace

void register_o1turn(Registry& registry) {
  registry.add<Routing>({"o1turn",
                         "on a mesh or HyperX: X-Y or Y-X at random, each on its own VCs",
                         {kAdaptive, kExpress, kOverlapVcs}},
                        make_o1turn);
}

}  // namespace flitsim
