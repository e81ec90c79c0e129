#include "sim/config/router_settings.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "core/read.h"
#include "core/topology/grid.h"
#include "routing/adapters/adapt.h"
#include "routing/routing.h"
#include "sim/config/buffers.h"
#include "sim/config/class_names.h"
#include "sim/config/keys.h"

namespace flitsim {
namespace {

constexpr std::int64_t kMostPorts = 4096;
constexpr std::int64_t kMostPriority = 1'000'000'000;

constexpr Option kClassName{"name", Option::Type::text, Option::kOptional,
                            "what traffic and results call it"};
constexpr Option kPriority{"priority", Option::Type::integer, "0", "the higher wins"};
constexpr Option kClassVcs{"vcs", Option::Type::list, Option::kOptional, "its first and last VC"};
constexpr Option kClassLink{"link", Option::Type::integer, Option::kOptional,
                            "the link by which it leaves a node: its plane, from 0"};
constexpr std::array kSharedKeys{key::kRouterAllocator, key::kRouterArbitration,
                                 key::kRouterClasses};

Value number(std::int64_t value) { return Value::scalar(std::to_string(value)); }

bool is_set(const Value* value) { return value != nullptr && !value->is_null(); }

Value type_of(const Value& router) {
  const Value* type = router.find(key::kRouterType.name);
  if (!is_set(type)) {
    const bool has_stages = is_set(router.find(key::kPipeline.name));
    return Value::scalar(has_stages ? "pipelined" : "single_stage", router.place());
  }
  if (!type->is_scalar()) type->reject("a router's name, with its options beside it in 'router'");
  return *type;
}

/// Refuses an option of another type of router, and names that type, unless the option is null.
Options read_options(const Value& given, const ComponentInfo& type, const Registry& registry) {
  std::vector<Option> keys(key::kRouterKeys.begin(), key::kRouterKeys.end());
  keys.insert(keys.end(), type.options.begin(), type.options.end());
  Value own = given;
  for (const Value::Entry& entry : given.entries()) {
    const auto is_it = [&](const Option& option) {
      return canonical_name(option.name) == canonical_name(entry.key);
    };
    if (std::ranges::any_of(keys, is_it)) continue;
    for (const Registry::Entry& other : registry.entries()) {
      if (other.kind != RouterType::kKind || std::ranges::none_of(other.info.options, is_it))
        continue;
      if (entry.value.is_null()) {
        own.erase(entry.key);
        break;
      }
      throw InputError(entry.value.place(),
                       fmt::format("'{}' is an option of the router '{}', but router.type is '{}'",
                                   entry.key, other.info.name, type.name));
    }
  }
  return {own, keys, key::kRouter.name};
}

int read_ports(const Value& value) {
  if (value.is_scalar() && canonical_name(value.text()) == "all") return kAllPorts;
  try {
    return static_cast<int>(read_integer(value, 1, kMostPorts));
  } catch (const InputError&) {
    value.reject(fmt::format("a whole number from 1 to {}, or all", kMostPorts));
  }
}

/// A list of bare names stands for their number.
Value counted_if_names(const Value& classes) {
  const std::vector<Value>& items = classes.items();
  if (items.empty() || !std::ranges::all_of(items, &Value::is_scalar)) return classes;
  return Value::scalar(std::to_string(items.size()), classes.place());
}

/// Classes that share out the VCs evenly. `vcs` is 0 if it was left to the routing.
int read_class_count(const Value& given, int vcs) {
  const auto count = static_cast<int>(read_integer(given, 1, kMostVcs));
  if (vcs % count == 0) return count;
  throw InputError(given.place(),
                   fmt::format("{} classes cannot share {} VCs evenly; change router.vcs, leave it "
                               "out, or list the classes, as in [{{vcs: [0, 1]}}, {{vcs: 2}}]",
                               count, vcs));
}

TrafficClass read_class(const Value& given, int vcs) {
  const Options options(given, std::array{kClassName, kPriority, kClassVcs, kClassLink},
                        "a class of traffic");
  TrafficClass read{
      .priority = static_cast<int>(read_integer(options[kPriority], -kMostPriority, kMostPriority)),
      .vcs = vcs};
  if (options.has(kClassLink)) read.link = Port{read_integer(options[kClassLink], 0, kMostPorts)};
  if (!options.has(kClassVcs)) return read;
  const std::vector<Value> ends = read_list(options[kClassVcs]);
  if (ends.empty() || ends.size() > 2) options[kClassVcs].reject("one VC, or [first, last]");
  read.first_vc = static_cast<int>(read_integer(ends.front(), 0, vcs - 1));
  read.vcs =
      static_cast<int>(read_integer(ends.back(), read.first_vc, vcs - 1)) + 1 - read.first_vc;
  return read;
}

/// Refuses a depth below `needed`. Messages call its key `name`.
void require_depth(const NetworkSetup& network, std::int64_t buffer, std::int64_t needed,
                   const Place& place, std::string_view name) {
  if (buffer >= needed) return;
  const std::int64_t packet = largest_packet_flits(network);
  const std::string cause =
      needed > std::max(network.mode->room(packet), network.mode->awaited(packet))
          ? fmt::format("flow control needs room for {} flits before a packet of {} may enter",
                        needed, packet)
          : fmt::format(
                "switching mode buffers {}, and the largest has {} flits",
                needed == packet ? "whole packets" : fmt::format("{} flits of a packet", needed),
                packet);
  throw InputError(place, fmt::format("this {}, but the buffer holds {}. Set {} to {} or more, or "
                                      "set framing.packet",
                                      cause, buffer, name, needed));
}

}  // namespace

RouterSettings::RouterSettings(const Value& given, const Registry& registry)
    : type_(type_of(given)),
      info_(registry.find(RouterType::kKind, type_).info),
      options_(read_options(given, info_, registry)) {
  read_class_names(given);
}

RouterParts RouterSettings::prepare(const Setting& setting, const Topology& topology) {
  RouterParts parts{.type = build_type(setting)};
  auto built = setting.registry.build<FlowControl>(options_[key::kFlowControl], setting);
  options_.record(key::kFlowControl, std::move(built.used));
  parts.flow_control = std::move(built.product);
  parts.flow_control->attach(topology, setting.findings);

  bufferless_ = parts.type->is_bufferless();
  if (!bufferless_) return parts;
  const auto note_if = [&](bool given, std::string_view name) {
    if (!given) return;
    setting.findings.notes.push_back(
        fmt::format("{} has no effect, since the router '{}' has no buffers", name, info_.name));
  };
  for (const Option& option : {key::kVcs, key::kBuffer, key::kSelection}) {
    note_if(options_.has(option), fmt::format("router.{}", option.name));
  }
  note_if(std::ranges::any_of(topology.link_classes,
                              [](const LinkClass& each) { return each.buffer.has_value(); }),
          "a link's buffer");
  return parts;
}

Value RouterSettings::routing_for(const RouterParts& parts, Value given, const Topology& topology,
                                  const Registry& registry) {
  if (parts.type->is_bufferless()) {
    // A flit may then take any link that leads closer.
    const bool is_grid = topology.view<Grid>() != nullptr && !topology.graph.has_failures();
    return given.is_null() && is_grid ? Value::scalar("adaptive", given.place()) : given;
  }
  if (!parts.flow_control->protects_rings() || given.is_list()) return given;
  Value spec = given.is_map() ? given : Value::map(given.place());
  if (given.is_scalar()) spec.set("type", given);
  if (is_set(spec.find("file")) || is_set(spec.find("partition")) ||
      is_set(spec.find("dateline"))) {
    return given;
  }
  const Value* type = spec.find("type");
  const Value name = is_set(type) ? *type : Value::scalar(topology.default_routing);
  if (std::ranges::count(registry.find(Routing::kKind, name).info.options, "dateline",
                         &Option::name) == 0) {
    return given;
  }
  spec.set("dateline", Value::scalar("false", spec.place()));
  if (!is_set(spec.find("ties"))) spec.set("ties", Value::scalar("alternate", spec.place()));
  return spec;
}

int RouterSettings::ports() const { return read_ports(options_[key::kPorts]); }

int RouterSettings::vcs() const {
  if (!options_.has(key::kVcs) || bufferless_) return 0;
  return static_cast<int>(read_integer(options_[key::kVcs], 1, kMostVcs));
}

const Value& RouterSettings::shared_key(const Option& option) const {
  const Value* pipeline = options_.used().find(key::kPipeline.name);
  const Value* inner = pipeline == nullptr ? nullptr : pipeline->find(option.name);
  if (!is_set(inner)) return options_[option];
  if (!options_.has(option)) return *inner;
  throw InputError(inner->place(), fmt::format("router.{0} and router.pipeline.{0} are the same "
                                               "setting; give only one",
                                               option.name));
}

int RouterSettings::fewest_class_vcs() const {
  int fewest = vcs();
  if (fewest == 0) return 0;
  const Value given = counted_if_names(shared_key(key::kRouterClasses));
  if (given.is_scalar()) return fewest / read_class_count(given, fewest);
  for (const Value& item : given.items()) {
    fewest = std::min(fewest, read_class(item, vcs()).vcs);
  }
  return fewest;
}

void RouterSettings::build(RouterParts& parts, const Setting& setting, std::uint32_t source_queues,
                           NetworkSetup& network) {
  const auto make = [&]<class Product>(std::unique_ptr<Product>& into, const Option& option,
                                       const Value& spec) {
    auto built = setting.registry.build<Product>(spec, setting);
    options_.record(option, std::move(built.used));
    into = std::move(built.product);
    return into.get();
  };
  network.vcs = vcs() == 0 ? network.routing->vc_classes() : vcs();
  const Value classes = counted_if_names(shared_key(key::kRouterClasses));
  if (vcs() == 0 && classes.is_scalar() && !bufferless_) {
    network.vcs *= static_cast<int>(read_integer(classes, 1, kMostVcs / network.vcs));
  }
  network.ports = ports();
  network.take_turns = read_flag(options_[key::kTakeTurns]);
  network.classes = read_classes(network);
  const Value& arbitration = shared_key(key::kRouterArbitration);
  network.oldest_first =
      !arbitration.is_null() && read_choice(arbitration, {"round_robin", "oldest_first"}) == 1;
  const Value allocator = shared_key(key::kRouterAllocator);
  options_.record(key::kVcs, number(network.vcs));

  network.router = parts.type.get();
  network.selection = make(parts.selection, key::kSelection, options_[key::kSelection]);
  network.flow_control = parts.flow_control.get();
  if (options_.has(key::kRouterAllocator)) {
    if (!parts.type->takes_allocator()) {
      throw InputError(allocator.place(), fmt::format("the router '{}' has an arbitration of its "
                                                      "own, and takes no allocator",
                                                      info_.name));
    }
    network.allocator = make(parts.allocator, key::kRouterAllocator, allocator);
  } else if (network.has_priorities() && allocator.is_null() && parts.type->takes_allocator()) {
    const Value usual = Value::scalar(std::string(key::kAllocator.fallback));
    parts.allocator = setting.registry.build<Allocator>(usual, setting).product;
    network.allocator = parts.allocator.get();
  }
  if (parts.type->separates_queues() || network.classes.size() > 1) {
    network.queues = source_queues;
  }
  if (!bufferless_) return;
  for (const Option& option : {key::kVcs, key::kBuffer, key::kSelection})
    options_.record(option, {});
}

std::unique_ptr<RouterType> RouterSettings::build_type(const Setting& setting) {
  // This refuses a key that is given in both places, before one of them is dropped below.
  for (const Option& option : kSharedKeys) shared_key(option);
  Value spec = Value::map(place());
  spec.append(std::string(key::kRouterType.name), type_);
  for (const Option& option : info_.options) {
    if (options_.has(option)) spec.append(std::string(option.name), options_[option]);
  }
  auto built = setting.registry.build<RouterType>(spec, setting);
  // What is recorded must be read again without a clash.
  if (Value* pipeline = built.used.find(key::kPipeline.name)) {
    for (const Option& option : kSharedKeys) {
      if (options_.has(option)) pipeline->erase(option.name);
    }
  }
  options_.record(key::kRouterType, *built.used.find(key::kRouterType.name));
  for (const Option& option : info_.options) {
    if (const Value* used = built.used.find(option.name)) options_.record(option, *used);
  }
  return std::move(built.product);
}

std::vector<TrafficClass> RouterSettings::read_classes(const NetworkSetup& network) const {
  const Value given = counted_if_names(shared_key(key::kRouterClasses));
  if (given.is_null()) return {};
  std::vector<TrafficClass> classes;
  if (given.is_scalar()) {
    const int count = read_class_count(given, vcs());
    const int each = bufferless_ ? network.vcs : network.vcs / count;
    for (int i = 0; i < count; ++i)
      classes.push_back({.first_vc = i * each % network.vcs, .vcs = each});
    if (each >= network.routing->vc_classes()) return classes;
    throw InputError(given.place(),
                     fmt::format("the routing needs {} VCs for each class, but these have {} each",
                                 network.routing->vc_classes(), each));
  }
  if (given.items().empty()) {
    given.reject("a number, or a list such as [request, reply] or [{vcs: [0, 1]}, {priority: 1}]");
  }
  for (const Value& item : given.items()) {
    TrafficClass& read =
        classes.emplace_back(read_class(item, bufferless_ ? kMostVcs : network.vcs));
    if (bufferless_) read = {.priority = read.priority, .vcs = network.vcs, .link = read.link};
    if (read.vcs >= network.routing->vc_classes()) continue;
    throw InputError(item.find(kClassVcs.name)->place(),
                     fmt::format("the routing needs {} VCs for each class, but this one has {}",
                                 network.routing->vc_classes(), read.vcs));
  }
  return classes;
}

/// The deadlock proof and the models follow the routing. They hold for a class that is kept to one
/// link only if the routes beyond each link are alike.
void RouterSettings::check_class_links(const NetworkSetup& network, const Topology& topology,
                                       const Traffic* traffic, std::string_view routing) const {
  for (std::size_t i = 0; i < network.classes.size(); ++i) {
    const std::optional<Port> link = network.classes[i].link;
    if (!link) continue;
    const Value& given = *shared_key(key::kRouterClasses).items()[i].find(kClassLink.name);
    if (!routes_planes_alike(routing, topology)) {
      throw InputError(given.place(),
                       "a class's link picks one of several planes that are alike. That needs the "
                       "topology 'planes' with one link from each node to each plane, no failures, "
                       "and a routing of the base's family");
    }
    const std::uint32_t planes = topology.graph.degree(Node{0});
    if (link->index >= planes) given.reject(fmt::format("a plane from 0 to {}", planes - 1));
    const auto multicasts = [&](const Leg& leg) { return leg.multicast && leg.traffic_class == i; };
    if (network.multicast && std::ranges::any_of(traffic->legs(), multicasts)) {
      throw InputError(
          given.place(),
          fmt::format("a multicast is of class {} and takes the links of its tree, so that class "
                      "cannot keep to one link",
                      i));
    }
  }
}

void RouterSettings::read_buffers(const Topology& topology, NetworkSetup& network) {
  if (network.mode->holds_link() && !network.mode->whole_packets()) {
    throw InputError(
        "this switching mode holds the link, so its room(flits) must return flits. Otherwise a "
        "blocked packet would stop the link's other VCs");
  }
  if (bufferless_) {
    // Nothing waits for credits, as if no buffer ever filled.
    network.buffer = default_buffer(network, network.timing.links);
    return;
  }
  network.flow_control->check(network, place());
  const std::vector<LinkClass>& classes = topology.link_classes;
  const std::int64_t needed = least_buffer(network);
  if (options_.has(key::kBuffer)) {
    network.buffer = read_flits(options_[key::kBuffer], network.framing);
    require_depth(network, network.buffer, needed, options_[key::kBuffer].place(), "router.buffer");
  } else {
    std::vector<LinkTiming> served;
    for (std::size_t index = 0; index < classes.size(); ++index) {
      if (!classes[index].buffer) served.push_back(network.timing.links[index]);
    }
    network.buffer = default_buffer(network, served);
    options_.record(key::kBuffer, number(network.buffer));
  }
  for (std::size_t index = 0; index < classes.size(); ++index) {
    std::int64_t depth = classes[index].buffer.value_or(network.buffer);
    if (depth == kAutoBuffer) depth = default_buffer(network, {&network.timing.links[index], 1});
    require_depth(network, depth, needed, classes[index].buffer_place, "it");
    network.link_buffers.push_back(depth);
  }
  if (std::ranges::count(network.link_buffers, network.buffer) == std::ssize(classes)) {
    network.link_buffers.clear();
  }
}

}  // namespace flitsim
