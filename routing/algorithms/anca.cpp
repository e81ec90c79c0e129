#include <algorithm>

#include "core/random.h"
#include "core/registry.h"
#include "core/topology/families/switch_tree.h"
#include "routing/algorithms/require_view.h"

namespace flitsim {
namespace {

/// Up a fat tree by the less used of two random ports, then down. The state seeds the draws.
class BetterOfTwo final : public Routing {
 public:
  explicit BetterOfTwo(const SwitchTree& tree) : tree_(tree) {}

  void route(const Header& header, Candidates& out) const override {
    const std::size_t height = tree_.height_of(header.at);
    const auto add = [&](std::uint64_t port) {
      out.add({.port = Port{port}, .state = header.state});
    };
    if (height == 0) {
      add(0);
      return;
    }
    const SwitchTree::Level& level = tree_.levels[height];
    const std::uint32_t to = header.destination.index;
    if (const std::uint32_t offset = level.offset(header.at, to); offset < level.span) {
      add(offset / tree_.levels[height - 1].span);
      return;
    }
    Random draws(header.state, std::uint64_t{header.at.index} << 32U | to, Purpose::route);
    add(level.children + draws.below(level.parents));
    add(level.children + draws.below(level.parents));
  }

  std::uint64_t starts(Node /*source*/, Node /*destination*/) const override { return kSeeds; }
  RouteState start(Node /*source*/, Node /*destination*/, std::uint64_t which) const override {
    return which;
  }
  Choice choice() const override { return Choice::least_delay; }

 private:
  static constexpr std::uint64_t kSeeds = 256;

  const SwitchTree& tree_;
};

std::unique_ptr<Routing> make_anca(Options& options, const Routing::Context& context) {
  const auto* tree = context.topology.view<SwitchTree>();
  if (tree == nullptr || std::ranges::max(tree->levels, {}, &SwitchTree::Level::width).width > 1) {
    refuse_topology(context.topology, "anca", "a fat tree without parallel links", options.place());
  }
  return std::make_unique<BetterOfTwo>(*tree);
}

}  // namespace

void register_anca(Registry& registry) {
  registry.add<Routing>(
      {"anca", "on a fat tree: up by the less used of two random links, then down"}, make_anca);
}

}  // namespace flitsim
