#include "traffic/pattern/permutation.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <utility>

#include "core/read.h"
#include "core/setting.h"
#include "core/topology/living.h"
#include "traffic/pattern/pattern.h"

namespace flitsim {
namespace {

constexpr Option kFunction{"function", Option::Type::component, Option::kOptional,
                           "a permutation, such as transpose or {type: shift, by: 3}"};
constexpr Option kMap{"map", Option::Type::list, Option::kOptional,
                      "instead of a function: each node's destination"};

class Mapped final : public Pattern {
 public:
  Mapped(std::vector<Node> destinations, bool include_self, Living living)
      : destinations_(std::move(destinations)),
        include_self_(include_self),
        living_(std::move(living)),
        first_sender_(destinations_.size(), kNobody),
        next_sender_(destinations_.size(), kNobody) {
    for (std::size_t i = destinations_.size(); i-- > 0;) {
      if (is_mapped(Node{i}) && !sends(Node{i})) ++dead_pairs_;
      if (!sends(Node{i})) continue;
      next_sender_[i] = std::exchange(first_sender_[destinations_[i].index], Node{i});
      silent_ = false;
    }
  }

  bool silent() const { return silent_; }
  std::uint32_t dead_pairs() const { return dead_pairs_; }

  bool sends(Node source) const override {
    return is_mapped(source) && living_.has(source) && living_.has(destinations_[source.index]);
  }
  Node destination(Node source, Random /*random*/) const override {
    return destinations_[source.index];
  }
  void senders_to(Node destination, const Visitor& visit) const override {
    for (Node at = first_sender_[destination.index]; at != kNobody; at = next_sender_[at.index]) {
      visit(at, 1);
    }
  }
  void receivers_from(Node source, std::uint32_t /*nodes*/, const Visitor& visit) const override {
    if (sends(source)) visit(destinations_[source.index], 1);
  }

 private:
  static constexpr Node kNobody{kMostNodes};

  bool is_mapped(Node source) const {
    return include_self_ || destinations_[source.index] != source;
  }

  std::vector<Node> destinations_;
  bool include_self_;
  Living living_;
  std::uint32_t dead_pairs_ = 0;
  bool silent_ = true;
  /// A user's map may send several nodes to one, so each destination has a chain of senders.
  std::vector<Node> first_sender_;
  std::vector<Node> next_sender_;
};

std::vector<Node> read_map(const Value& map, const Topology& topology) {
  std::vector<Node> destinations;
  for (const Value& item : read_list(map)) destinations.push_back(read_node(item, topology));
  if (destinations.size() != topology.graph.nodes()) {
    throw InputError(map.place(), fmt::format("the map has {} destinations, but it needs one for "
                                              "each of the {} nodes",
                                              destinations.size(), topology.graph.nodes()));
  }
  return destinations;
}

std::vector<Node> read_function(Options& options, const Traffic::Context& context) {
  const Registry& registry = context.setting.registry;
  const Value& spec = options[kFunction];
  auto built = registry.build<Permutation>(
      spec, {context.setting, context.topology, registry.find(Permutation::kKind, spec).info.name,
             spec.place()});
  options.record(kFunction, std::move(built.used));
  return std::move(built.product->destinations);
}

std::unique_ptr<Traffic> build_permutation(Options& options, const Traffic::Context& context) {
  if (options.has(kFunction) == options.has(kMap)) {
    throw InputError(options.place(),
                     "a permutation needs either 'function' (such as transpose) or 'map' (a list "
                     "of destinations), and not both");
  }
  auto pattern =
      std::make_unique<Mapped>(options.has(kMap) ? read_map(options[kMap], context.topology)
                                                 : read_function(options, context),
                               read_flag(options[kIncludeSelf]), Living(context.topology));
  if (pattern->dead_pairs() > 0) {
    context.setting.findings.notes.push_back(fmt::format(
        "the permutation's pairs that have a dead end ({}) are silent", pattern->dead_pairs()));
  } else if (pattern->silent()) {
    context.setting.findings.notes.emplace_back(
        "the permutation maps every node to itself, so it sends nothing without "
        "'include_self: true'");
  }
  return pattern_traffic(std::move(pattern), options, context);
}

}  // namespace

std::uint32_t Permutation::Context::bits(std::uint32_t least) const {
  if (!std::has_single_bit(nodes()) || nodes() < (1U << least)) {
    throw InputError(place, fmt::format("'{}' works on address bits, so it needs a number of nodes "
                                        "that is a power of 2 (at least {}), but there are {}",
                                        name, 1U << least, nodes()));
  }
  return static_cast<std::uint32_t>(std::countr_zero(nodes()));
}

std::unique_ptr<Permutation> Permutation::Context::tabulate(
    const std::function<std::uint32_t(std::uint32_t)>& function) const {
  auto permutation = std::make_unique<Permutation>();
  permutation->destinations.reserve(nodes());
  for (std::uint32_t address = 0; address < nodes(); ++address) {
    permutation->destinations.emplace_back(function(address));
  }
  return permutation;
}

void register_permutation(Registry& registry) {
  registry.add<Traffic>({"permutation", "each node sends to one fixed node",
                         pattern_options({kFunction, kMap, kIncludeSelf})},
                        build_permutation);
}

}  // namespace flitsim
