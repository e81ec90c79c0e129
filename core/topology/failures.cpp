#include "core/topology/failures.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "core/random.h"
#include "core/read.h"
#include "core/topology/links.h"
#include "core/topology/reach.h"

namespace flitsim {
namespace {

constexpr Option kCount{"count", Option::Type::integer, Option::kOptional, "how many fail"};
constexpr Option kRandom{"random", Option::Type::integer, Option::kOptional, "the same as count"};
constexpr Option kFraction{"fraction", Option::Type::real, Option::kOptional,
                           "the share that fails"};
constexpr Option kSeed{"seed", Option::Type::integer, Option::kOptional, "instead of the config's"};

/// Things that can fail. Each takes some links with it.
struct Part {
  std::vector<std::uint32_t> links;
  /// A switch, or the two ends of a link.
  Vertex vertex;
  std::optional<Vertex> other_end;
};

class Damage {
 public:
  Damage(const Topology& topology, const Setting& setting)
      : topology_(topology),
        graph_(topology.graph),
        setting_(setting),
        links_(graph_),
        channels_(graph_.specs()),
        losses_(links_.size()) {}

  Graph graph() const { return {graph_.nodes(), graph_.vertices() - graph_.nodes(), channels_}; }

  void fail_listed_link(const Value& item) {
    if (item.items().size() != 2)
      item.reject("a link as its two ends, such as [0, 1] in [[0, 1], [4, 5]]");
    const Vertex a = read_vertex(item.items()[0], topology_);
    const Vertex b = read_vertex(item.items()[1], topology_);
    bool linked = false;
    for (const auto& [from, to] : {std::pair(a, b), std::pair(b, a)}) {
      for (Port port; port.index < graph_.degree(from); ++port.index) {
        const Channel channel = graph_.channel(from, port);
        if (graph_.target(channel) != to) continue;
        linked = true;
        if (channels_[channel.index].failed) continue;
        change({.links = {links_.of(channel)}}, 1);
        return;
      }
    }
    if (linked) return;
    throw InputError(item.place(),
                     fmt::format("the {} has no link between {} and {}", topology_.description,
                                 describe(a, topology_), describe(b, topology_)));
  }

  void fail_listed_switch(const Value& item) {
    const Vertex vertex = read_vertex(item, topology_);
    if (graph_.is_node(vertex)) {
      throw InputError(
          item.place(),
          fmt::format("{} is a node, and without its router it could not reach node {}. {}",
                      describe(vertex, topology_),
                      describe(Node{vertex.index == 0 && graph_.nodes() > 1 ? 1 : 0}, topology_),
                      switch_range()));
    }
    change(switch_part(vertex), 1);
  }

  void fail_random_links(const Value& value) {
    std::vector<Part> parts;
    for (std::uint32_t link = 0; link < links_.size(); ++link) {
      const std::span<const Vertex> ends = links_.ends(link);
      if (losses_[link] == 0 && !is_lifeline(link)) parts.push_back({{link}, ends[0], ends[1]});
    }
    const std::size_t population = parts.size();
    fail_random(value, std::move(parts), population, "links");
  }

  void fail_random_switches(const Value& value) {
    std::vector<Part> parts;
    for (Vertex vertex{graph_.nodes()}; vertex.index < graph_.vertices(); ++vertex.index) {
      if (std::ranges::none_of(links_.at(vertex),
                               [this](std::uint32_t link) { return is_lifeline(link); })) {
        parts.push_back(switch_part(vertex));
      }
    }
    fail_random(value, std::move(parts), graph_.vertices() - graph_.nodes(), "switches");
  }

 private:
  std::string switch_range() const {
    if (graph_.vertices() == graph_.nodes())
      return fmt::format("The {} has no switches; use failed_links", topology_.description);
    return fmt::format("The switches are {} to {}", graph_.nodes(), graph_.vertices() - 1);
  }

  /// Whether the link is some node's only way out.
  bool is_lifeline(std::uint32_t link) const {
    return std::ranges::any_of(links_.channels(link), [this](Channel channel) {
      const Vertex from = channels_[channel.index].from;
      return graph_.is_node(from) && graph_.degree(from) == 1;
    });
  }

  Part switch_part(Vertex vertex) const {
    return {{links_.at(vertex).begin(), links_.at(vertex).end()}, vertex};
  }

  /// Fails the part, or with -1 mends it.
  void change(const Part& part, int by) {
    for (const std::uint32_t link : part.links) {
      losses_[link] += by;
      for (const Channel channel : links_.channels(link))
        channels_[channel.index].failed = losses_[link] > 0;
    }
  }

  void fail_random(const Value& value, std::vector<Part> parts, std::size_t population,
                   std::string_view things) {
    const Options options(value.is_map() ? value : Value::null(value.place()),
                          std::array{kCount, kRandom, kFraction, kSeed}, "random failures");
    if (value.is_map() && std::ranges::count(std::array{options.has(kCount), options.has(kRandom),
                                                        options.has(kFraction)},
                                             true) != 1) {
      value.reject("either {count: N} or {fraction: F}");
    }
    const Value& count = value.is_map() ? options[options.has(kCount) ? kCount : kRandom] : value;
    const auto wanted = static_cast<std::size_t>(
        options.has(kFraction)
            ? std::llround(read_real(options[kFraction], 0, 1) * static_cast<double>(population))
            : read_integer(count, 0));
    if (wanted == 0) return;

    Random random(options.has(kSeed) ? read_integer(options[kSeed], 0) : setting_.seed, population,
                  Purpose::failure);
    random.shuffle(parts);
    const std::vector<Part> failed = fail_first(parts, std::min(wanted, parts.size()));
    if (failed.size() < wanted) {
      throw InputError(value.place(),
                       fmt::format("{} {} should fail, but only {} were found that the {} can lose "
                                   "without being cut in two",
                                   wanted, things, failed.size(), topology_.description));
    }
    note(failed, things);
  }

  /// Takes parts in order, but skips each that would cut the network. They are tried in batches,
  /// because every check walks the whole graph.
  std::vector<Part> fail_first(std::span<const Part> parts, std::size_t wanted) {
    constexpr std::size_t kMostChannelsWalked = 200'000'000;
    std::vector<Part> failed;
    std::size_t size = wanted;
    for (std::size_t walked = 0;
         failed.size() < wanted && !parts.empty() && walked < kMostChannelsWalked;
         walked += channels_.size()) {
      const std::span<const Part> batch =
          parts.first(std::min({size, parts.size(), wanted - failed.size()}));
      for (const Part& part : batch) change(part, 1);
      if (find_cut_pair(graph_.nodes(), graph_.vertices(), channels_)) {
        for (const Part& part : batch) change(part, -1);
        if (batch.size() == 1) parts = parts.subspan(1);
        size = (batch.size() + 1) / 2;
      } else {
        failed.insert(failed.end(), batch.begin(), batch.end());
        parts = parts.subspan(batch.size());
        size = 2 * batch.size();
      }
    }
    return failed;
  }

  void note(const std::vector<Part>& failed, std::string_view things) const {
    constexpr std::size_t kMostShown = 16;
    std::string list;
    for (const Part& part : std::span(failed).first(std::min(failed.size(), kMostShown))) {
      list += list.empty() ? "" : ", ";
      list += part.other_end ? fmt::format("[{}, {}]", part.vertex.index, part.other_end->index)
                             : std::to_string(part.vertex.index);
    }
    setting_.findings.notes.push_back(fmt::format("{} failed at random ({}): {}{}", things,
                                                  failed.size(), list,
                                                  failed.size() > kMostShown ? ", ..." : ""));
  }

  const Topology& topology_;
  const Graph& graph_;
  const Setting& setting_;
  Links links_;
  std::vector<ChannelSpec> channels_;
  /// By link, how many failures have taken it.
  std::vector<int> losses_;
};

}  // namespace

void apply_failures(Topology& topology, const Options& options, const Setting& setting) {
  if (!options.has(kFailedLinks) && !options.has(kFailedSwitches)) return;
  const Value& links = options[kFailedLinks];
  const Value& switches = options[kFailedSwitches];
  Damage damage(topology, setting);
  for (const Value& item : links.items()) damage.fail_listed_link(item);
  for (const Value& item : switches.items()) damage.fail_listed_switch(item);
  Topology damaged = topology;
  damaged.graph = damage.graph();
  require_connected(damaged, "the failures cut the network in two",
                    (switches.is_list() ? switches : links).place());

  if (switches.is_map() || switches.is_scalar()) damage.fail_random_switches(switches);
  if (links.is_map() || links.is_scalar()) damage.fail_random_links(links);
  topology.graph = damage.graph();
}

}  // namespace flitsim
