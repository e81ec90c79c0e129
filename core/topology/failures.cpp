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

constexpr std::size_t kMostShown = 16;

/// A thing that can fail: a link, or else a router.
struct Part {
  std::optional<std::uint32_t> link;
  Vertex router;
};

/// The texts of the first few of so many things.
template <class Text>
std::string first_few(std::size_t count, Text text_of) {
  std::string list;
  for (std::size_t i = 0; i < std::min(count, kMostShown); ++i)
    list += (i == 0 ? "" : ", ") + text_of(i);
  return count > kMostShown ? list + ", ..." : list;
}

class Damage {
 public:
  Damage(const Topology& topology, const Setting& setting)
      : topology_(topology),
        graph_(topology.graph),
        setting_(setting),
        links_(graph_),
        channels_(graph_.specs()),
        lost_links_(links_.size()),
        lost_routers_(graph_.vertices()),
        living_(graph_.nodes()) {}

  Graph graph() const { return {graph_.nodes(), graph_.vertices() - graph_.nodes(), channels_}; }
  const Living& living() const { return living_; }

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
        if (graph_.failed(channel) || lost_links_[links_.of(channel)]) continue;
        lost_links_[links_.of(channel)] = true;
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
    if (!is_router(vertex)) {
      throw InputError(
          item.place(),
          fmt::format("{} is a node with no router of its own. The switches are {} to {}",
                      describe(vertex, topology_), graph_.nodes(), graph_.vertices() - 1));
    }
    lost_routers_[vertex.index] = true;
  }

  void require_whole(const Place& place) {
    settle();
    if (living_.count() == 0) throw InputError(place, "the failures leave no node alive");
    if (const auto pair = find_cut_pair(living_, graph_.vertices(), channels_)) {
      throw CutNetwork(
          place,
          fmt::format("the failures cut the network in two: node {} cannot reach node {}",
                      describe(pair->first, topology_), describe(pair->second, topology_)),
          *pair);
    }
  }

  void fail_random_links(const Value& value) {
    const auto works = [this](Channel channel) { return !channels_[channel.index].failed; };
    std::vector<Part> parts;
    for (std::uint32_t link = 0; link < links_.size(); ++link) {
      if (std::ranges::any_of(links_.channels(link), works) && !is_lifeline(link))
        parts.push_back({.link = link});
    }
    fail_random(value, std::move(parts), "links");
  }

  void fail_random_switches(const Value& value) {
    std::vector<Part> parts;
    for (Vertex vertex; vertex.index < graph_.vertices(); ++vertex.index) {
      if (is_router(vertex)) parts.push_back({.router = vertex});
    }
    fail_random(value, std::move(parts), "switches");
  }

 private:
  bool is_router(Vertex vertex) const {
    return !graph_.is_node(vertex) || !graph_.hangs_off_switch(vertex);
  }

  bool takes_no_node(const Part& part) const {
    return part.link || (!graph_.is_node(part.router) &&
                         std::ranges::none_of(links_.at(part.router), [this](std::uint32_t link) {
                           return is_lifeline(link);
                         }));
  }

  /// Whether the link is some node's only way out.
  bool is_lifeline(std::uint32_t link) const {
    return std::ranges::any_of(links_.channels(link), [this](Channel channel) {
      const Vertex from = channels_[channel.index].from;
      return graph_.is_node(from) && graph_.degree(from) == 1;
    });
  }

  void set_lost(std::span<const Part> parts, bool lost) {
    for (const Part& part : parts)
      (part.link ? lost_links_[*part.link] : lost_routers_[part.router.index]) = lost;
  }

  /// A node dies with its own router, or with all the switches that it sends to or hears from.
  std::vector<bool> dead_nodes() const {
    const auto is_lost_switch = [this](Vertex vertex) {
      return !graph_.is_node(vertex) && lost_routers_[vertex.index];
    };
    std::vector<bool> sends(graph_.vertices());
    std::vector<bool> hears(graph_.vertices());
    for (const ChannelSpec& channel : channels_) {
      if (!is_lost_switch(channel.to)) sends[channel.from.index] = true;
      if (!is_lost_switch(channel.from)) hears[channel.to.index] = true;
    }
    std::vector<bool> dead(graph_.nodes());
    for (std::uint32_t node = 0; node < graph_.nodes(); ++node) {
      dead[node] =
          lost_routers_[node] || (graph_.degree(Node{node}) > 0 && !(sends[node] && hears[node]));
    }
    return dead;
  }

  /// Works out which nodes and channels the losses take. A bus outlives a router that is on it.
  void settle() {
    living_ = Living(dead_nodes());
    const auto is_dead = [this](Vertex vertex) {
      return graph_.is_node(vertex) ? !living_.has(vertex) : bool{lost_routers_[vertex.index]};
    };
    for (Channel channel; channel.index < channels_.size(); ++channel.index) {
      ChannelSpec& spec = channels_[channel.index];
      spec.failed = graph_.failed(channel) || lost_links_[links_.of(channel)] ||
                    is_dead(spec.from) || is_dead(spec.to);
    }
  }

  void fail_random(const Value& value, std::vector<Part> parts, std::string_view things) {
    const std::size_t population = parts.size();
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
    std::stable_partition(parts.begin(), parts.end(),
                          [this](const Part& part) { return takes_no_node(part); });
    const std::vector<Part> failed = fail_first(parts, std::min(wanted, parts.size()));
    if (failed.size() < wanted) {
      throw InputError(value.place(),
                       fmt::format("{} {} should fail, but only {} were found that the {} can lose "
                                   "without being cut in two",
                                   wanted, things, failed.size(), topology_.description));
    }
    note(failed, things);
  }

  bool is_cut() const {
    if (living_.count() == 0) return true;
    if (nodes_may_relay(topology_))
      return find_cut_pair(living_, graph_.vertices(), channels_).has_value();
    return !stages_join_all(living_, graph_.nodes(), graph_.vertices(), channels_);
  }

  /// Takes parts in order, but skips each that would cut the network. They are tried in batches,
  /// because every check walks the whole graph.
  std::vector<Part> fail_first(std::span<const Part> parts, std::size_t wanted) {
    constexpr std::size_t kMostChannelsWalked = 200'000'000;
    std::vector<Part> failed;
    const std::size_t walks = nodes_may_relay(topology_) ? 1 : 1 + graph_.nodes() / 1024;
    std::size_t size = wanted;
    for (std::size_t walked = 0;
         failed.size() < wanted && !parts.empty() && walked < kMostChannelsWalked;
         walked += walks * channels_.size()) {
      const std::span<const Part> batch =
          parts.first(std::min({size, parts.size(), wanted - failed.size()}));
      set_lost(batch, true);
      settle();
      if (is_cut()) {
        set_lost(batch, false);
        if (batch.size() == 1) parts = parts.subspan(1);
        size = (batch.size() + 1) / 2;
      } else {
        failed.insert(failed.end(), batch.begin(), batch.end());
        parts = parts.subspan(batch.size());
        size = 2 * batch.size();
      }
    }
    settle();
    return failed;
  }

  void note(const std::vector<Part>& failed, std::string_view things) const {
    const std::string list = first_few(failed.size(), [&](std::size_t i) {
      const Part& part = failed[i];
      if (!part.link) return std::to_string(part.router.index);
      const std::span<const Vertex> ends = links_.ends(*part.link);
      return fmt::format("[{}, {}]", ends[0].index, ends[1].index);
    });
    setting_.findings.notes.push_back(
        fmt::format("{} failed at random ({}): {}", things, failed.size(), list));
  }

  const Topology& topology_;
  const Graph& graph_;
  const Setting& setting_;
  Links links_;
  std::vector<ChannelSpec> channels_;
  std::vector<bool> lost_links_;
  /// By vertex.
  std::vector<bool> lost_routers_;
  Living living_;
};

}  // namespace

void apply_failures(Topology& topology, const Options& options, const Setting& setting) {
  if (!options.has(kFailedLinks) && !options.has(kFailedSwitches)) return;
  const Value& links = options[kFailedLinks];
  const Value& switches = options[kFailedSwitches];
  Damage damage(topology, setting);
  for (const Value& item : links.items()) damage.fail_listed_link(item);
  for (const Value& item : switches.items()) damage.fail_listed_switch(item);
  damage.require_whole((switches.is_list() ? switches : links).place());

  if (switches.is_map() || switches.is_scalar()) damage.fail_random_switches(switches);
  if (links.is_map() || links.is_scalar()) damage.fail_random_links(links);
  topology.graph = damage.graph();

  const Living& living = damage.living();
  if (living.all()) return;
  topology.views.emplace_back(living);
  const std::size_t dead = topology.graph.nodes() - living.count();
  setting.findings.notes.push_back(fmt::format(
      "dead nodes, which neither send nor receive ({}): {}", dead,
      first_few(dead,
                [&](std::size_t i) { return describe(living.at(living.count() + i), topology); })));
}

}  // namespace flitsim
