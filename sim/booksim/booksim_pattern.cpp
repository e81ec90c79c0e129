// The random patterns of BookSim that flitsim has no counterpart of.

#include <fmt/core.h>

#include <functional>

#include "core/read.h"
#include "core/registry.h"
#include "core/topology/topology.h"
#include "traffic/pattern/pattern.h"

namespace flitsim {
namespace {

constexpr Option kName{"name", Option::Type::text, Option::kRequired,
                       "diagonal, asymmetric, taper64, bad_dragon or badperm_yarc"};
constexpr Option kGroup{"group", Option::Type::integer, "1",
                        "the nodes in a group for bad_dragon, or in a row for badperm_yarc"};

/// Each source has so many equally likely choices, of which several may be the same node.
class Choices final : public Pattern {
 public:
  using Pick = std::function<std::uint32_t(std::uint32_t source, std::uint32_t choice)>;

  Choices(std::uint32_t nodes, std::uint32_t count, Pick pick)
      : nodes_(nodes), count_(count), pick_(std::move(pick)) {}

  Node destination(Node source, Random random) const override {
    return Node{pick_(source.index, static_cast<std::uint32_t>(random.below(count_)))};
  }
  void senders_to(Node destination, const Visitor& visit) const override {
    for (Node source; source.index < nodes_; ++source.index) {
      for (std::uint32_t choice = 0; choice < count_; ++choice) {
        if (pick_(source.index, choice) == destination.index) visit(source, 1.0 / count_);
      }
    }
  }
  void receivers_from(Node source, std::uint32_t /*nodes*/, const Visitor& visit) const override {
    for (std::uint32_t choice = 0; choice < count_; ++choice) {
      visit(Node{pick_(source.index, choice)}, 1.0 / count_);
    }
  }

 private:
  std::uint32_t nodes_;
  std::uint32_t count_;
  Pick pick_;
};

/// Half goes to the 3x3 block round the source in rows of 8, and half anywhere.
std::uint32_t taper(std::uint32_t source, std::uint32_t choice) {
  if (choice % 2 == 0) return choice / 2 % 64;
  return (source + 64 - 9 + choice / 2 % 3 + choice / 6 % 3 * 8) % 64;
}

std::unique_ptr<Pattern> make_pattern(const Options& options, std::uint32_t nodes) {
  const auto group = static_cast<std::uint32_t>(read_integer(options[kGroup], 1, nodes));
  const auto make = [&](bool fits, std::string_view need, std::uint32_t count, Choices::Pick pick) {
    if (fits) return std::make_unique<Choices>(nodes, count, std::move(pick));
    throw InputError(options[kName].place(), fmt::format("'{}' needs {} nodes, but there are {}",
                                                         options[kName].text(), need, nodes));
  };
  using Number = std::uint32_t;
  switch (read_choice(options[kName],
                      {"diagonal", "asymmetric", "taper64", "bad_dragon", "badperm_yarc"})) {
    case 0:
      return make(true, "", 3, [=](Number from, Number i) { return (from + i / 2) % nodes; });
    case 1:
      return make(nodes > 1, "at least 2", 2,
                  [half = nodes / 2](Number from, Number i) { return from % half + i * half; });
    case 2:
      return make(nodes == 64, "64", 2 * 64 * 9, taper);
    case 3:
      return make(true, "", group,
                  [=](Number from, Number i) { return ((from / group + 1) * group + i) % nodes; });
    default:
      return make(std::uint64_t{group} * (group - 1) + (nodes - 1) / group < nodes,
                  fmt::format("{0} rows of {0}", group), group,
                  [=](Number from, Number i) { return i * group + from / group; });
  }
}

}  // namespace

void register_booksim_pattern(Registry& registry) {
  registry.add<Traffic>({"booksim_pattern", "one of BookSim's special random patterns",
                         pattern_options({kName, kGroup})},
                        [](Options& options, const Traffic::Context& context) {
                          return pattern_traffic(
                              make_pattern(options, context.topology.graph.nodes()), options,
                              context);
                        });
}

}  // namespace flitsim
