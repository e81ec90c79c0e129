#include "sim/config/protocol_settings.h"

#include <algorithm>
#include <array>
#include <limits>

#include "core/config/number.h"
#include "core/config/options.h"
#include "core/read.h"
#include "sim/config/class_names.h"
#include "sim/config/keys.h"
#include "sim/config/scenario.h"
#include "switching/node_ports.h"
#include "traffic/protocol_layer.h"

namespace flitsim {
namespace {

using Type = Option::Type;

constexpr Option kUpTo{"up_to", Type::size, Option::kOptional, "its largest message"};
constexpr Option kTs{"ts", Type::time, Option::kOptional, "by default timing.ts"};
constexpr Option kDelay{"delay", Type::time, "0", "a wait after ts that leaves the sender free"};
constexpr Option kLaunch{"launch", Type::time, Option::kOptional, "by default timing.launch"};
constexpr Option kEfficiency{"efficiency", Type::real, "1", "the payload's share of the words"};
constexpr Option kRendezvous{"rendezvous", Type::flag, "false", "a handshake comes first"};
constexpr Option kAcknowledge{"acknowledge", Type::flag, "false", "the receiver confirms it"};
constexpr std::array kKeys{kUpTo, kTs, kDelay, kLaunch, kEfficiency, kRendezvous, kAcknowledge};

constexpr double kLeastEfficiency = 0.001;
constexpr Words kAnySize{std::numeric_limits<std::int64_t>::max()};

/// Exactly, so that 120/128 pads 120 words to 128.
Fraction read_efficiency(const Value& value) {
  read_real(value, kLeastEfficiency, 1);
  const Number number = parse_number(value).value();
  return number.unit.empty() ? number.amount : product(number.amount, {1, 100}).value();
}

bool sends_control(const MessageProtocol& protocol) {
  return protocol.rendezvous || protocol.acknowledge;
}

}  // namespace

ProtocolSettings::ProtocolSettings(const Value& given, Duration ts, const Framing& framing,
                                   TimeBase& times) {
  if (!given.is_list()) given.reject("a list, such as [{up_to: 8KiB}, {rendezvous: true}]");
  for (const Value& item : given.items()) {
    const Options entry(item, kKeys, "a protocol");
    const Words up_to = entry.has(kUpTo) ? read_words(entry[kUpTo], framing) : kAnySize;
    if (!protocols_.empty() && protocols_.back().up_to == kAnySize) {
      throw InputError(times_.back().place, "only the last protocol may leave out 'up_to'");
    }
    if (!protocols_.empty() && up_to <= protocols_.back().up_to) {
      entry[kUpTo].reject("a size above the 'up_to' of the protocol before");
    }
    const Fraction efficiency = read_efficiency(entry[kEfficiency]);
    protocols_.push_back({.up_to = up_to,
                          .payload = efficiency.numerator,
                          .of = efficiency.denominator,
                          .rendezvous = read_flag(entry[kRendezvous]),
                          .acknowledge = read_flag(entry[kAcknowledge])});
    times_.push_back({entry.has(kTs) ? read_time(entry[kTs], times) : ts,
                      read_time(entry[kDelay], times), std::nullopt, item.place()});
    if (entry.has(kLaunch)) times_.back().launch = read_time(entry[kLaunch], times);
  }
  if (protocols_.empty() || protocols_.back().up_to == kAnySize) return;
  protocols_.push_back({.up_to = kAnySize});
  times_.push_back({ts, {}, std::nullopt, given.place()});
}

std::optional<double> ProtocolSettings::last_startup() const {
  if (times_.empty()) return std::nullopt;
  return times_.back().ts.approximate() + times_.back().delay.approximate();
}

Words ProtocolSettings::largest_padded(Words message) const {
  return flitsim::largest_padded(protocols_, message);
}

bool ProtocolSettings::has_control_messages() const {
  return std::ranges::any_of(protocols_, sends_control);
}

void ProtocolSettings::add_to(Timing& timing, const Clock& clock) const {
  if (protocols_.empty()) return;
  timing.protocols = protocols_;
  for (std::size_t i = 0; i < times_.size(); ++i) {
    timing.protocols[i].ts = clock.ticks(times_[i].ts, times_[i].place);
    timing.protocols[i].delay = clock.ticks(times_[i].delay, times_[i].place);
    const std::optional<Duration>& launch = times_[i].launch;
    timing.protocols[i].launch = launch ? clock.ticks(*launch, times_[i].place) : timing.launch;
  }
  timing.ts = std::ranges::min(timing.protocols, {}, &MessageProtocol::ts).ts;
}

std::optional<std::uint32_t> control_class(const Scenario& scenario) {
  if (std::ranges::none_of(scenario.timing().protocols, sends_control)) return std::nullopt;
  if (scenario.network().classes.size() < 2) return std::nullopt;
  const std::vector<std::string> names = read_class_names(*scenario.used().find(key::kRouter.name));
  const auto found = std::ranges::find(names, "control", canonical_name);
  if (found == names.end()) return std::nullopt;
  return static_cast<std::uint32_t>(found - names.begin());
}

std::unique_ptr<ProtocolLayer> protocol_layer(Workload& workload, const Scenario& scenario,
                                              bool observed) {
  const NetworkSetup& network = scenario.network();
  if (network.timing.protocols.empty()) return nullptr;
  const Graph& graph = *network.graph;
  const std::uint32_t ports = std::ranges::max(ports_by_node(network));
  return std::make_unique<ProtocolLayer>(workload, network.timing,
                                         ProtocolLayer::Setup{graph.nodes(), network.queues, ports,
                                                              observed, control_class(scenario)});
}

}  // namespace flitsim
