#include "core/topology/families/switch_tree.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "core/config/number.h"
#include "core/read.h"
#include "core/registry.h"

namespace flitsim {
namespace {

constexpr Option kArity{"arity", Option::Type::integer, "2", "the children of each switch"};
constexpr Option kHeight{"height", Option::Type::integer, Option::kRequired,
                         "the levels of switches; there are arity^height nodes"};
constexpr Option kFat{"fat", Option::Type::flag, "false",
                      "a switch has as many parallel links up as nodes below"};
constexpr Option kLevels{"levels", Option::Type::integer, Option::kRequired,
                         "the levels of switches; there are arity^levels nodes"};
constexpr Option kRadix{"radix", Option::Type::integer, Option::kOptional,
                        "instead of arity: the ports of every switch, which gives "
                        "2 (radix/2)^levels nodes"};
constexpr Option kTaper{
    "taper", Option::Type::any, "1",
    "links down per link up at the lowest switches, such as 2 or 4:3; or a list, by level"};

constexpr Option kLeaves{"leaves", Option::Type::integer, Option::kRequired,
                         "the switches that have hosts"};
constexpr Option kSpines{"spines", Option::Type::integer, Option::kRequired,
                         "the switches that are linked to every leaf"};
constexpr Option kHosts{"hosts", Option::Type::integer, Option::kRequired,
                        "the nodes of each leaf"};
constexpr Option kParallel{"parallel", Option::Type::integer, "1",
                           "the links between each leaf and each spine"};

/// A plain tree: one parent, one link.
SwitchTree outline(std::uint32_t arity, const Options& options, const Option& height_option) {
  const std::uint32_t height = read_count(options[height_option]);
  if (std::pow(arity, height) > kMostNodes) {
    throw InputError(options.place(),
                     fmt::format("the tree would have {}^{} nodes, but the limit is {}", arity,
                                 height, kMostNodes));
  }
  SwitchTree tree{std::vector(height + 1, SwitchTree::Level{.children = arity})};
  tree.levels.front().children = 1;
  return tree;
}

std::unique_ptr<Topology> wire_tree(SwitchTree tree, std::string description, const Place& place) {
  double nodes = 1;
  for (const SwitchTree::Level& level : tree.levels) nodes *= level.children;
  Wiring wiring =
      tree.lay_out(std::move(description), place, nodes, nodes / tree.levels[1].children);
  const auto height = static_cast<std::uint32_t>(tree.levels.size() - 1);
  for (std::uint32_t level = 0; level < height; ++level) tree.link_upwards(level, wiring);
  std::unique_ptr<Topology> topology = wiring.finish("nca");
  topology->link_classes = level_classes(height);
  if (const SwitchTree::Level& top = tree.levels.back(); top.children % 2 == 0) {
    // The lowest or the highest level has the fewest links, and the best cut takes half of those.
    topology->bisection =
        std::min<std::int64_t>(
            wiring.nodes(), std::int64_t{top.tops} * tree.levels[height - 1].width * top.children) /
        2;
  }
  topology->views.emplace_back(std::move(tree));
  return topology;
}

std::unique_ptr<Topology> make_switch_tree(Options& options, const Setting& /*setting*/) {
  const std::uint32_t arity = read_count(options[kArity], 2);
  SwitchTree tree = outline(arity, options, kHeight);
  const bool fat = read_flag(options[kFat]);
  for (std::size_t i = 1; fat && i < tree.levels.size(); ++i) {
    tree.levels[i].width = tree.levels[i - 1].width * arity;
  }
  return wire_tree(tree,
                   fmt::format("{}{}-ary switch tree of height {}", fat ? "fat " : "", arity,
                               tree.levels.size() - 1),
                   options.place());
}

/// Empty unless it is a ratio of at least 1, such as 2 or 4:3.
std::optional<Number> parse_ratio(const Value& given) {
  std::string text = given.text();
  if (const std::size_t colon = text.find(':'); colon != std::string::npos) text[colon] = '/';
  const Value ratio = Value::scalar(text);
  const std::optional<Number> number = parse_number(ratio);
  if (!number || !number->unit.empty() || number->amount.numerator < number->amount.denominator ||
      number->amount.numerator > kMostNodes) {
    return std::nullopt;
  }
  return number;
}

std::uint32_t read_up_links(const Value& taper, std::uint32_t arity) {
  const std::optional<Number> ratio = parse_ratio(taper);
  if (!ratio || arity % ratio->amount.numerator != 0) {
    taper.reject(
        fmt::format("a ratio of at least 1 that leaves a whole number of links up for {0} "
                    "links down, such as {0}:{1}",
                    arity, arity / 2));
  }
  return static_cast<std::uint32_t>(arity / ratio->amount.numerator * ratio->amount.denominator);
}

/// 0 if the tree is given by its arity.
std::uint32_t read_radix(Options& options) {
  if (!options.has(kRadix)) return 0;
  if (options.has(kArity)) {
    throw InputError(options[kRadix].place(),
                     "give either radix, the ports of a switch, or arity, its links down");
  }
  options.record(kArity, Value::null());
  const std::uint32_t radix = read_count(options[kRadix], 4);
  if (radix % 2 != 0) options[kRadix].reject("an even number of ports");
  return radix;
}

std::unique_ptr<Topology> make_fat_tree(Options& options, const Setting& /*setting*/) {
  const std::uint32_t radix = read_radix(options);
  const std::uint32_t arity = radix > 0 ? radix / 2 : read_count(options[kArity], 2);
  SwitchTree tree = outline(arity, options, kLevels);
  const std::size_t height = tree.levels.size() - 1;
  const std::vector<Value> tapers = read_list(options[kTaper]);
  for (std::size_t i = 1; i < height; ++i) tree.levels[i].parents = arity;
  if (radix > 0) tree.levels.back().children = radix;
  bool tapered = false;
  for (std::size_t i = 1; i <= tapers.size(); ++i) {
    const Value& taper = tapers[i - 1];
    const std::uint32_t up = radix > 0 ? read_ports_up(taper, radix) : read_up_links(taper, arity);
    if (up == arity) continue;
    if (i >= height) taper.reject(fmt::format("no taper at level {}, which has no links up", i));
    tree.levels[i].parents = up;
    if (radix > 0) tree.levels[i].children = radix - up;
    tapered = true;
  }
  const std::string name = radix > 0
                               ? fmt::format("{}-level fat tree of {}-port switches", height, radix)
                               : fmt::format("{}-ary {}-level fat tree", arity, height);
  return wire_tree(tree, (tapered ? "tapered " : "") + name, options.place());
}

std::unique_ptr<Topology> make_leaf_spine(Options& options, const Setting& /*setting*/) {
  const SwitchTree::Level leaf{.children = read_count(options[kHosts]),
                               .parents = read_count(options[kSpines]),
                               .width = read_count(options[kParallel])};
  const std::uint32_t leaves = read_count(options[kLeaves]);
  std::unique_ptr<Topology> topology = wire_tree(
      {{{}, leaf, {.children = leaves}}},
      fmt::format("{}x{} leaf-spine with {} host{} on a leaf", leaves, std::uint32_t{leaf.parents},
                  leaf.children, leaf.children == 1 ? "" : "s"),
      options.place());
  topology->names = topology->view<SwitchTree>()->vertex_names();
  return topology;
}

}  // namespace

Wiring SwitchTree::lay_out(std::string description, const Place& place, double nodes, double leaves,
                           std::uint32_t extra_switches) {
  levels.back().parents = 0;
  std::vector<double> counts = {nodes, leaves};
  double subtrees = leaves;
  double tops = 1;
  for (std::size_t i = 2; i < levels.size(); ++i) {
    subtrees = std::ceil(subtrees / levels[i].children);
    tops *= levels[i - 1].parents;
    counts.push_back(subtrees * tops);
  }
  double vertices = extra_switches;
  double links = extra_switches > 0 ? nodes : 0;
  for (std::size_t i = 0; i < levels.size(); ++i) {
    vertices += counts[i];
    links += counts[i] * levels[i].parents * levels[i].width;
  }
  Wiring wiring(std::move(description), place, nodes, vertices - nodes, 2 * links);

  levels[0].vertices = wiring.nodes();
  for (std::size_t i = 1; i < levels.size(); ++i) {
    const Level& below = levels[i - 1];
    levels[i].first_vertex = below.first_vertex + below.vertices;
    levels[i].vertices = static_cast<std::uint32_t>(counts[i]);
    levels[i].span = below.span * levels[i].children;
    levels[i].tops = below.tops * below.parents;
  }
  return wiring;
}

void SwitchTree::link_upwards(std::uint32_t height, Wiring& wiring) const {
  const Level& level = levels[height];
  const Level& above = levels[height + 1];
  for (std::uint32_t at = 0; at < level.vertices; ++at) {
    const std::uint32_t first_parent = above.first_vertex +
                                       at / level.tops / above.children * above.tops +
                                       at % level.tops * level.parents;
    for (std::uint32_t up = 0; up < level.parents * level.width; ++up) {
      wiring.link(level.first_vertex + at, first_parent + up / level.width, height);
    }
  }
}

std::vector<std::string> SwitchTree::vertex_names() const {
  constexpr std::array<std::string_view, 4> kKinds{"", "leaf", "spine", "core"};
  std::vector<std::string> names;
  for (std::size_t height = 0; height < levels.size(); ++height) {
    // All levels above the spines count as the core.
    const std::size_t kind = std::min(height, kKinds.size() - 1);
    for (std::uint32_t at = 0; at < levels[height].vertices; ++at) {
      names.push_back(
          fmt::format("{}{}", kKinds.at(kind), names.size() - levels[kind].first_vertex));
    }
  }
  return names;
}

std::uint32_t read_ports_up(const Value& ratio, std::uint32_t radix) {
  const std::optional<Number> number = parse_ratio(ratio);
  const std::int64_t parts = number ? number->amount.numerator + number->amount.denominator : 0;
  if (parts == 0 || radix % parts != 0) {
    ratio.reject(
        fmt::format("a ratio of at least 1 that splits a switch's {} ports into whole "
                    "numbers down and up, such as {}:{}",
                    radix, radix - radix / 4, radix / 4));
  }
  return static_cast<std::uint32_t>(radix / parts * number->amount.denominator);
}

void register_switch_tree(Registry& registry) {
  registry.add<Topology>(
      {"switch_tree", "a tree of switches with the nodes at its leaves", {kArity, kHeight, kFat}},
      make_switch_tree);
  registry.add<Topology>({"fat_tree",
                          "a k-ary n-tree, or the folded Clos network of identical switches",
                          {kArity, kRadix, kLevels, kTaper},
                          {"k_ary_n_tree"}},
                         make_fat_tree);
  registry.add<Topology>({"leaf_spine",
                          "a cluster in which every leaf switch is linked to every spine",
                          {kLeaves, kSpines, kHosts, kParallel}},
                         make_leaf_spine);
}

}  // namespace flitsim
