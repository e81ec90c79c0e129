#include "core/registry.h"
#include "core/topology/families/one_hop.h"
#include "routing/algorithms/require_view.h"

namespace flitsim {
namespace {

/// Straight to the destination, or to the hub if there is one.
class Direct final : public Routing {
 public:
  explicit Direct(OneHop network) : hub_(network.hub) {}

  void route(const Header& header, Candidates& out) const override {
    if (hub_ && header.at != *hub_) {
      out.add(Port{0});
    } else {
      out.add(Port{header.destination.index - (header.destination > header.at ? 1 : 0)});
    }
  }
  bool deterministic() const override { return true; }

 private:
  std::optional<Vertex> hub_;
};

}  // namespace

void register_direct_link(Registry& registry) {
  registry.add<Routing>(
      {"direct", "the one link to the destination, or through the hub"},
      [](Options& options, const Routing::Context& context) -> std::unique_ptr<Routing> {
        return std::make_unique<Direct>(require_view<OneHop>(
            context, "direct", "a complete network, star, bus or crossbar", options.place()));
      });
}

}  // namespace flitsim
