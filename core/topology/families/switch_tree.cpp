#include "core/topology/families/switch_tree.h"

#include <fmt/core.h>

#include <cmath>

#include "core/config/number.h"
#include "core/read.h"
#include "core/registry.h"
#include "core/topology/wiring.h"

namespace flitsim {
namespace {

constexpr Option kArity{"arity", Option::Type::integer, "2", "the children of each switch"};
constexpr Option kHeight{"height", Option::Type::integer, Option::kRequired,
                         "the levels of switches; there are arity^height nodes"};
constexpr Option kFat{"fat", Option::Type::flag, "false",
                      "a switch has as many parallel links up as nodes below"};
constexpr Option kLevels{"levels", Option::Type::integer, Option::kRequired,
                         "the levels of switches; there are arity^levels nodes"};
constexpr Option kTaper{
    "taper", Option::Type::any, "1",
    "links down per link up at the lowest switches, such as 2 or 4:3; or a list, by level"};

/// A plain tree: one parent, one link.
SwitchTree outline(const Options& options, const Option& height_option) {
  SwitchTree tree{.arity = read_count(options[kArity], 2)};
  const std::uint32_t height = read_count(options[height_option]);
  if (std::pow(tree.arity, height) > kMostNodes) {
    throw InputError(options.place(),
                     fmt::format("the tree would have {}^{} nodes, but the limit is {}", tree.arity,
                                 height, kMostNodes));
  }
  tree.levels.resize(height + 1);
  for (std::uint32_t i = 1; i <= height; ++i)
    tree.levels[i].span = tree.levels[i - 1].span * tree.arity;
  tree.levels.back().parents = 0;
  return tree;
}

std::unique_ptr<Topology> wire(SwitchTree tree, std::string description, const Place& place) {
  const std::uint32_t nodes = tree.levels.back().span;
  std::uint32_t vertices = 0;
  std::uint32_t tops = 1;
  double links = 0;
  for (SwitchTree::Level& level : tree.levels) {
    level.first_vertex = vertices;
    level.tops = tops;
    const std::uint32_t count = nodes / level.span * tops;
    vertices += count;
    links += 1.0 * count * level.parents * level.width;
    tops *= level.parents;
  }
  Wiring wiring(std::move(description), place, nodes, vertices - nodes, 2 * links);
  const auto height = static_cast<std::uint32_t>(tree.levels.size() - 1);
  for (std::uint32_t i = 0; i < height; ++i) {
    const SwitchTree::Level& level = tree.levels[i];
    const SwitchTree::Level& above = tree.levels[i + 1];
    for (std::uint32_t at = 0; level.first_vertex + at < above.first_vertex; ++at) {
      const std::uint32_t first_parent = above.first_vertex +
                                         at / level.tops / tree.arity * above.tops +
                                         at % level.tops * level.parents;
      for (std::uint32_t up = 0; up < level.parents * level.width; ++up) {
        wiring.link(level.first_vertex + at, first_parent + up / level.width, i);
      }
    }
  }
  std::unique_ptr<Topology> topology = wiring.finish("nca");
  topology->link_classes = level_classes(height);
  if (tree.arity % 2 == 0) {
    // No level has fewer links than the highest, and the best cut takes half of those.
    topology->bisection =
        std::int64_t{tree.levels.back().tops} * tree.levels[height - 1].width * tree.arity / 2;
  }
  topology->views.emplace_back(std::move(tree));
  return topology;
}

std::unique_ptr<Topology> make_switch_tree(Options& options, const Setting& /*setting*/) {
  SwitchTree tree = outline(options, kHeight);
  const bool fat = read_flag(options[kFat]);
  for (SwitchTree::Level& level : tree.levels) level.width = fat ? level.span : 1;
  return wire(tree,
              fmt::format("{}{}-ary switch tree of height {}", fat ? "fat " : "", tree.arity,
                          tree.levels.size() - 1),
              options.place());
}

std::uint32_t read_up_links(const Value& taper, std::uint32_t arity) {
  std::string text = taper.text();
  if (const std::size_t colon = text.find(':'); colon != std::string::npos) text[colon] = '/';
  const Value ratio = Value::scalar(text);
  const std::optional<Number> number = parse_number(ratio);
  if (!number || !number->unit.empty() || number->amount.numerator < number->amount.denominator ||
      arity % number->amount.numerator != 0) {
    taper.reject(
        fmt::format("a ratio of at least 1 that leaves a whole number of links up for {0} "
                    "links down, such as {0}:{1}",
                    arity, arity / 2));
  }
  return static_cast<std::uint32_t>(arity / number->amount.numerator * number->amount.denominator);
}

std::unique_ptr<Topology> make_fat_tree(Options& options, const Setting& /*setting*/) {
  SwitchTree tree = outline(options, kLevels);
  const std::size_t height = tree.levels.size() - 1;
  const std::vector<Value> tapers = read_list(options[kTaper]);
  for (std::size_t i = 1; i < height; ++i) tree.levels[i].parents = tree.arity;
  bool tapered = false;
  for (std::size_t i = 1; i <= tapers.size(); ++i) {
    const std::uint32_t up_links = read_up_links(tapers[i - 1], tree.arity);
    if (up_links == tree.arity) continue;
    if (i >= height)
      tapers[i - 1].reject(fmt::format("no taper at level {}, which has no links up", i));
    tree.levels[i].parents = up_links;
    tapered = true;
  }
  return wire(
      tree,
      fmt::format("{}{}-ary {}-level fat tree", tapered ? "tapered " : "", tree.arity, height),
      options.place());
}

}  // namespace

void register_switch_tree(Registry& registry) {
  registry.add<Topology>(
      {"switch_tree", "a tree of switches with the nodes at its leaves", {kArity, kHeight, kFat}},
      make_switch_tree);
  registry.add<Topology>({"fat_tree",
                          "a k-ary n-tree: each switch has k links down and k up",
                          {kArity, kLevels, kTaper},
                          {"k_ary_n_tree"}},
                         make_fat_tree);
}

}  // namespace flitsim
