#include "sim/booksim/translate_pattern.h"

#include <cmath>
#include <map>

#include "core/random.h"
#include "core/topology/wiring.h"
#include "sim/booksim/randperm.h"
#include "sim/booksim/syntax.h"

namespace flitsim::booksim {
namespace {

constexpr std::int64_t kMostWeight = 1'000'000;

/// An argument, or else the key that stands in for it.
Value argument(const Call& call, std::size_t position, const Value& otherwise) {
  return position < call.arguments.size() ? call.arguments[position] : otherwise;
}

Value permutation(const Value& function) {
  return component("permutation", function, {{"function", function}});
}

Value listed_permutation(const std::vector<std::uint32_t>& destinations, const Value& from) {
  Value map = Value::list({}, from.place());
  for (const std::uint32_t to : destinations) map.items().push_back(derived(to, from));
  return component("permutation", from, {{"map", map}});
}

/// Each node's number is `n` digits of base `k * xr`, and each digit moves on by the same amount.
Value digit_shift(const Call& call, const Settings& settings, std::uint32_t nodes) {
  const std::uint64_t base = std::uint64_t{read_count(argument(call, 0, settings["k"]))} *
                             read_count(argument(call, 2, settings["xr"]));
  const std::uint32_t digits = read_count(argument(call, 1, settings["n"]));
  if (std::pow(base, digits) > nodes) {
    throw InputError(call.name.place(),
                     fmt::format("'{}' with (k * xr)^n = {}^{} needs more than the {} nodes",
                                 call.name.text(), base, digits, nodes));
  }
  const std::string& family = settings["topology"].text();
  if ((family == "mesh" || family == "torus") && base == read_count(settings["k"]) &&
      digits == read_count(settings["n"])) {
    return permutation(call.name);
  }
  const std::uint64_t step = call.name.text() == "neighbor" ? 1 : (base + 1) / 2 - 1;
  std::vector<std::uint32_t> map;
  for (std::uint32_t node = 0; node < nodes; ++node) {
    std::uint64_t to = 0;
    for (std::uint64_t digit = 0, weight = 1; digit < digits && base > 1; ++digit, weight *= base) {
      to += (node / weight + step) % base * weight;
    }
    map.push_back(static_cast<std::uint32_t>(to));
  }
  return listed_permutation(map, call.name);
}

Value to_only(const std::map<std::int64_t, std::int64_t>& weights, const Value& from) {
  Value nodes = Value::list({}, from.place());
  Value shares = nodes;
  for (const auto& [node, weight] : weights) {
    if (weight == 0) continue;
    nodes.items().push_back(derived(node, from));
    shares.items().push_back(derived(weight, from));
  }
  if (nodes.items().empty()) throw InputError(from.place(), "this leaves no node to send to");
  return component("hotspot", from,
                   {{"nodes", nodes}, {"weights", shares}, {"fraction", derived(1, from)}});
}

/// A negative node is one drawn at random.
Value hotspot(const Call& call, std::uint32_t nodes) {
  const std::vector<Value> spots = split_vector(argument(call, 0, derived(-1, call.name)));
  const std::vector<Value> rates = split_vector(argument(call, 1, derived(1, call.name)));
  std::map<std::int64_t, std::int64_t> weights;
  for (std::size_t i = 0; i < spots.size(); ++i) {
    std::int64_t node = read_integer(spots[i], -1, nodes - 1);
    if (node < 0) node = static_cast<std::int64_t>(Random(0, i, Purpose::permutation).below(nodes));
    weights[node] += read_integer(rates[std::min(i, rates.size() - 1)], 0, kMostWeight);
  }
  return to_only(weights, call.name);
}

Value background(const Call& call, std::uint32_t nodes) {
  if (call.arguments.empty()) call.name.reject("the nodes to leave out, as in background({{0,5}})");
  std::map<std::int64_t, std::int64_t> weights;
  for (std::uint32_t node = 0; node < nodes; ++node) weights[node] = 1;
  for (const Value& node : split_vector(call.arguments.front())) {
    weights[read_integer(node, 0, nodes - 1)] = 0;
  }
  return to_only(weights, call.name);
}

/// Null for a pattern that flitsim has no counterpart of.
Value counterpart(const Call& call, const Settings& settings, std::uint32_t nodes,
                  std::vector<std::string>& notes) {
  const std::string& name = call.name.text();
  if (name == "uniform") return component(name, call.name);
  if (name == "bitcomp") return permutation(derived("bit_complement", call.name));
  if (name == "bitrev") return permutation(derived("bit_reversal", call.name));
  if (name == "transpose" || name == "shuffle") return permutation(call.name);
  if (name == "tornado" || name == "neighbor") return digit_shift(call, settings, nodes);
  if (name == "hotspot") return hotspot(call, nodes);
  if (name == "background") return background(call, nodes);
  if (name != "randperm") return {};
  const Value seed = read_seed(argument(call, 0, settings["perm_seed"]), notes);
  return listed_permutation(randperm(nodes, read_integer(seed, 0)), call.name);
}

}  // namespace

Value translate_pattern(const Value& pattern, const Settings& settings, std::uint32_t nodes,
                        std::vector<std::string>& notes) {
  const Call call = split_call(pattern);
  choose(
      call.name,
      {"uniform", "bitcomp", "bitrev", "transpose", "shuffle", "tornado", "neighbor", "randperm",
       "hotspot", "background", "diagonal", "asymmetric", "taper64", "bad_dragon", "badperm_yarc"},
      "a traffic pattern");
  Value traffic = counterpart(call, settings, nodes, notes);
  if (!traffic.is_null()) {
    traffic.append("include_self", derived(true, call.name));
    return traffic;
  }
  traffic = component("booksim_pattern", call.name, {{"name", call.name}});
  const std::int64_t k = read_count(argument(call, 0, settings["k"]));
  if (call.name.text() == "bad_dragon") traffic.append("group", derived(2 * k * k, call.name));
  if (call.name.text() == "badperm_yarc") {
    traffic.append("group", derived(k * read_count(argument(call, 2, settings["xr"])), call.name));
  }
  return traffic;
}

}  // namespace flitsim::booksim
