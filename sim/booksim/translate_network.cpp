#include <cmath>

#include "core/topology/wiring.h"
#include "sim/booksim/networks/anynet.h"
#include "sim/booksim/routing/functions.h"
#include "sim/booksim/syntax.h"
#include "sim/booksim/translation.h"

namespace flitsim::booksim {
namespace {

constexpr std::int64_t kMostDimensions = 22;

struct Network {
  Value topology;
  double nodes = 0;
  /// Of the links that the topology gives no length of their own.
  int th = 1;
};

Value radix(const Settings& settings) {
  return derived(read_count(settings["k"], 2), settings["k"]);
}

double radix_to_the_n(const Settings& settings) {
  return std::pow(read_count(settings["k"], 2), settings.integer("n", 1, kMostDimensions));
}

void require(const Settings& settings, std::string_view key, std::int64_t wanted,
             std::string_view why) {
  if (settings.integer(key, 1) != wanted) settings[key].reject(fmt::format("{}, {}", wanted, why));
}

void complete_min_adapt(const Settings& settings, Value& routing) {
  for (std::size_t index = 0; index < read_classes(settings); ++index) {
    const Value replies = settings.of_class("use_read_write", index);
    if (read_flag(replies)) replies.reject("0: min_adapt with replies is not modelled");
  }
  // iSLIP ignores the rank that a routing function gives to a VC.
  const Value allocator = split_call(settings["vc_allocator"]).name;
  if (allocator.text() == "islip") routing.append("ranked", derived(false, allocator));
}

Network grid(const Settings& settings) {
  const Value& family = settings["topology"];
  const bool wraps = family.text() == "torus";
  const auto dimensions = static_cast<std::size_t>(settings.integer("n", 1, kMostDimensions));
  Network made{
      component(
          family.text(), settings["k"],
          {{"dims", Value::list(std::vector(dimensions, radix(settings)), settings["k"].place())},
           {"terminals", derived(true, family)}}),
      radix_to_the_n(settings)};
  if (wraps && settings.flag("use_noc_latency")) {
    made.th = 2;
    made.topology.append(
        "links", map_of(family, {{kTerminal, map_of(family, {{"th", derived(1, family)}})}}));
  }
  if (wraps && read_count(settings["k"]) == 2)
    made.topology.append("doubled", derived(true, family));
  return made;
}

Network butterfly(const Settings& settings) {
  return {component("butterfly", settings["k"],
                    {{"radix", radix(settings)}, {"stages", settings["n"]}}),
          radix_to_the_n(settings)};
}

Network fat_tree(const Settings& settings) {
  return {
      component("fat_tree", settings["k"], {{"arity", radix(settings)}, {"levels", settings["n"]}}),
      radix_to_the_n(settings)};
}

Value link_lengths(const Settings& settings) {
  return derived(settings.flag("use_noc_latency"), settings["use_noc_latency"]);
}

Network concentrated_mesh(const Settings& settings) {
  require(settings, "n", 2, "as BookSim's cmesh needs");
  require(settings, "c", 4, "as BookSim's cmesh needs");
  if (settings["routing_function"].text() == "xy_yx") {
    require(settings, "k", 4, "the size that xy_yx with express links is made for");
  }
  return {component("concentrated_mesh", settings["k"],
                    {{"k", settings["k"]}, {"lengths", link_lengths(settings)}}),
          4 * radix_to_the_n(settings)};
}

Network flattened_butterfly(const Settings& settings) {
  const std::int64_t side = read_count(settings["xr"]);
  require(settings, "y", read_count(settings["x"]), "the same as x");
  require(settings, "yr", side, "the same as xr");
  require(settings, "c", side * side, "which is xr times yr");
  return {component("booksim_flatfly", settings["k"],
                    {{"k", settings["k"]},
                     {"n", settings["n"]},
                     {"x", settings["x"]},
                     {"xr", settings["xr"]},
                     {"lengths", link_lengths(settings)}}),
          static_cast<double>(side * side) * radix_to_the_n(settings)};
}

Network dragonfly(const Settings& settings) {
  require(settings, "n", 1, "as BookSim's dragonflynew needs");
  const double k = read_count(settings["k"]);
  return {component("booksim_dragonfly", settings["k"], {{"k", settings["k"]}}),
          2 * k * k * (2 * k * k + 1)};
}

Network anynet(const Settings& settings) {
  const std::filesystem::path file = settings.file("network_file");
  const Value& from = settings["network_file"];
  return {component("booksim_anynet", from, {{"file", derived(file.string(), from)}}),
          static_cast<double>(read_anynet(file).terminals.size())};
}

Network network_of(const Settings& settings) {
  const std::string& name = settings["topology"].text();
  choose(settings["topology"],
         {"mesh", "torus", "cmesh", "fly", "flatfly", "fattree", "dragonflynew", "anynet"},
         "a topology");
  if (name == "cmesh") return concentrated_mesh(settings);
  if (name == "fly") return butterfly(settings);
  if (name == "flatfly") return flattened_butterfly(settings);
  if (name == "fattree") return fat_tree(settings);
  if (name == "dragonflynew") return dragonfly(settings);
  if (name == "anynet") return anynet(settings);
  return grid(settings);
}

Value in_subnets(const Value& count, const Value& topology) {
  if (read_count(count) == 1) return topology;
  return component("planes", count, {{"count", count}, {"base", topology}});
}

}  // namespace

std::uint32_t translate_network(const Settings& settings, Translation& into) {
  const Network network = network_of(settings);
  if (network.nodes > kMostNodes) {
    throw InputError(settings["k"].place(),
                     fmt::format("the network would have {:.0f} nodes, but the limit is {}",
                                 network.nodes, kMostNodes));
  }
  const Value& from = settings["topology"];
  Value& root = into.config.root;
  const Value& function = settings["routing_function"];
  Value routing = routing_of(from.text(), function);
  if (function.text() == "min_adapt") complete_min_adapt(settings, routing);
  root.append("topology", in_subnets(settings["subnets"], network.topology));
  root.append("routing", routing.entries().size() == 1 ? routing.entries().front().value : routing);
  root.append("timing", map_of(from, {{"th", derived(network.th, from)}}));
  return static_cast<std::uint32_t>(network.nodes);
}

}  // namespace flitsim::booksim
