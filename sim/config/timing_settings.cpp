#include "sim/config/timing_settings.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "core/config/unit_names.h"
#include "core/read.h"
#include "sim/config/keys.h"

namespace flitsim {

TimingSettings::TimingSettings(const Value& given, const Framing& framing, TimeBase& times)
    : options_(given, key::kTimingKeys, key::kTiming.name) {
  const auto read = [&](const Option& option) -> std::optional<Duration> {
    if (!options_.has(option)) return std::nullopt;
    return read_time(options_[option], times);
  };
  ts_ = read(key::kTs);
  th_ = read(key::kTh);
  if (options_.has(key::kBandwidth)) {
    if (options_.has(key::kTw)) {
      throw InputError(options_[key::kBandwidth].place(),
                       fmt::format("bandwidth is another way to give tw, which is given too ({}). "
                                   "Leave one out, or set it to null",
                                   describe(options_[key::kTw].place())));
    }
    tw_ = read_bandwidth(options_[key::kBandwidth], framing, times);
    options_.record(key::kTw, Value::null());
  } else if (options_.has(key::kTw)) {
    tw_ = read_positive_time(options_[key::kTw], times);
  }
  header_delay_ = read(key::kHeaderDelay);
  credit_delay_ = read(key::kCreditDelay);
  switch_latency_ = read(key::kSwitchLatency);
  launch_ = read(key::kLaunch);
  const std::optional<Number> copy = parse_number(options_[key::kCopy]);
  copy_ = copy && unit_size(copy->unit, Measure::rate)
              ? read_bandwidth(options_[key::kCopy], framing, times)
              : read(key::kCopy);
  if (options_.has(key::kProtocols)) {
    protocols_ = {options_[key::kProtocols], ts_.value_or(Duration{}), framing, times};
  }
}

void TimingSettings::pad_messages(NetworkSetup& network) const {
  network.largest_message = protocols_.largest_padded(network.largest_message);
  if (!network.endpoint_queues || !protocols_.has_control_messages()) return;
  throw InputError(options_[key::kProtocols].place(),
                   "a handshake or an acknowledgement could be stuck for ever behind a request "
                   "that the traffic's 'queue' holds back; remove one of the two");
}

NominalTimes TimingSettings::nominal() const {
  const Duration one{1};
  return {protocols_.last_startup().value_or(ts_.value_or(Duration{}).approximate()),
          th_.value_or(one).approximate(), tw_.value_or(one).approximate(),
          switch_latency_.value_or(Duration{}).approximate(),
          copy_.value_or(Duration{}).approximate()};
}

double TimingSettings::startup_words(const Topology& topology) const {
  const NominalTimes base = nominal();
  double th = std::numeric_limits<double>::infinity();
  double tw = 0;
  for (const LinkClass& links : topology.link_classes) {
    th = std::min(th, links.th ? links.th->approximate() : base.th);
    tw = std::max(tw, links.tw ? links.tw->approximate() : base.tw);
  }
  return (base.ts + th) / tw;
}

RouteTiming TimingSettings::for_routes(const NetworkSetup& network) const {
  const NominalTimes base = nominal();
  const Words message = std::max(network.largest_message, Words{1});
  const Words stored = network.mode->stores() ? network.framing.first_packet(message) : Words{0};
  return {base.th, base.tw, base.switch_latency, static_cast<double>(message.count),
          static_cast<double>(std::min(stored, message).count)};
}

void TimingSettings::add_defaults(const Topology& topology, TimeBase& times,
                                  std::vector<std::string>& notes) {
  const auto fill = [&](std::optional<Duration>& time, const Option& option,
                        std::optional<Duration> LinkClass::* own) {
    if (time) return;
    const Value one =
        Value::scalar(fmt::format("{}{}", option.fallback, times.physical() ? "ns" : ""),
                      options_[option].place());
    time = read_time(one, times);
    options_.record(option, one);
    const auto needs_it = [own](const LinkClass& links) { return !(links.*own); };
    if (times.physical() && std::ranges::any_of(topology.link_classes, needs_it)) {
      notes.push_back(fmt::format("timing.{} ({}) is not given, so it is the default of {}",
                                  option.name, option.help, one.text()));
    }
  };
  fill(th_, key::kTh, &LinkClass::th);
  fill(tw_, key::kTw, &LinkClass::tw);
  // Where links have their own th, no one number states the default.
  const auto has_own_th = [](const LinkClass& links) { return links.th.has_value(); };
  if (!credit_delay_ && std::ranges::none_of(topology.link_classes, has_own_th)) {
    options_.record(key::kCreditDelay, options_[key::kTh]);
  }
}

Tick TimingSettings::ticks(const std::optional<Duration>& time, const Option& option,
                           const Clock& clock) const {
  return clock.ticks(time.value_or(Duration{}), options_[option].place());
}

Timing TimingSettings::in_ticks(const Topology& topology, const Clock& clock) const {
  const auto link_timing = [&](const LinkClass& links) {
    const std::optional<Duration>& th = links.th ? links.th : th_;
    return LinkTiming{ticks(th, key::kTh, clock), ticks(links.tw ? links.tw : tw_, key::kTw, clock),
                      ticks(credit_delay_ ? credit_delay_ : th, key::kCreditDelay, clock)};
  };
  Timing timing{.ts = ticks(ts_, key::kTs, clock),
                .base = link_timing({}),
                .header_delay = ticks(header_delay_, key::kHeaderDelay, clock),
                .switch_latency = ticks(switch_latency_, key::kSwitchLatency, clock),
                .launch = ticks(launch_, key::kLaunch, clock),
                .copy = ticks(copy_, key::kCopy, clock)};
  protocols_.add_to(timing, clock);
  for (const LinkClass& links : topology.link_classes) {
    timing.links.push_back(link_timing(links));
    const Tick th = timing.links.back().th;
    if (timing.header_delay > th) {
      options_[key::kHeaderDelay].reject(
          fmt::format("a time of at most th, of which it is a part ({} on '{}' links)",
                      clock.format(th), links.name));
    }
  }
  return timing;
}

void TimingSettings::note_rounding(const Clock& clock, std::vector<std::string>& notes) const {
  const auto note = [&](const std::optional<Duration>& time, const Option& option) {
    if (!time || clock.is_exact(*time)) return;
    notes.push_back(fmt::format("timing.{} is rounded to {}{}, a whole number of ticks",
                                option.name, clock.format(clock.ticks(*time)),
                                clock.physical() ? " ns" : ""));
  };
  note(ts_, key::kTs);
  note(th_, key::kTh);
  note(tw_, key::kTw);
  note(header_delay_, key::kHeaderDelay);
  note(credit_delay_, key::kCreditDelay);
  note(switch_latency_, key::kSwitchLatency);
}

}  // namespace flitsim
