#include "sim/config/scenario.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/read.h"
#include "core/topology/build.h"
#include "routing/build.h"
#include "sim/config/keys.h"
#include "sim/config/pipeline_settings.h"
#include "sim/config/timing_settings.h"
#include "sim/model/buffers.h"

namespace flitsim {
namespace {

constexpr std::int64_t kMostPorts = 4096;
constexpr double kFinestPrecision = 1e-6;

Value number(std::int64_t value) { return Value::scalar(std::to_string(value)); }

bool is_word(const Value& value, std::string_view word) {
  return value.is_scalar() && canonical_name(value.text()) == word;
}

Value without_nulls(const Value& map) {
  Value kept = Value::map(map.place());
  for (const auto& [key, value] : map.entries()) {
    if (!value.is_null()) kept.append(key, value);
  }
  return kept;
}

/// Lets `--set switching.acknowledge=true` reach the default component.
Value with_default_type(Value spec, std::string_view type) {
  if (spec.is_map() && spec.find("type") == nullptr) {
    spec.append("type", Value::scalar(std::string(type), spec.place()));
  }
  return spec;
}

Framing read_framing(const Options& options) {
  Framing framing;
  framing.word_bytes = read_bytes(options[key::kWord]);
  framing.flit = read_words(options[key::kFlit], framing);
  if (options.has(key::kPacket)) framing.packet = read_words(options[key::kPacket], framing);
  framing.header = read_words(options[key::kHeader], framing, Words{0});
  return framing;
}

/// The config's `run`, until the tick is chosen.
class RunTimes {
 public:
  RunTimes(const Options& options, TimeBase& times) : options_(options) {
    if (is_given(key::kWarmup)) warmup_ = read_time(options[key::kWarmup], times);
    if (is_given(key::kMeasure)) measure_ = read_positive_time(options[key::kMeasure], times);
    if (is_given(key::kLimit)) limit_ = read_positive_time(options[key::kLimit], times);
  }

  RunSettings in_ticks(const Clock& clock) const {
    const auto ticks = [&](std::optional<Duration> time, const Option& option) {
      return time ? std::optional(clock.ticks(*time, options_[option].place())) : std::nullopt;
    };
    const RunSettings run{ticks(warmup_, key::kWarmup), ticks(measure_, key::kMeasure),
                          read_real(options_[key::kPrecision], kFinestPrecision, 1),
                          ticks(limit_, key::kLimit)};
    if (run.limit && run.warmup && !run.measure && *run.limit <= *run.warmup) {
      options_[key::kLimit].reject("a time after run.warmup, so that something is measured");
    }
    return run;
  }

 private:
  bool is_given(const Option& option) const {
    return options_.has(option) && !is_word(options_[option], "auto");
  }

  const Options& options_;
  std::optional<Duration> warmup_;
  std::optional<Duration> measure_;
  std::optional<Duration> limit_;
};

/// The engine adds times freely, so the longest must be known to fit.
void check_message_fits_clock(const NetworkSetup& network, const Place& place) {
  const Framing& framing = network.framing;
  Tick slowest = network.timing.base.tw;
  for (const LinkTiming& link : network.timing.links) slowest = std::max(slowest, link.tw);
  try {
    const Tick payload = checked_product(slowest, network.largest_message.count);
    const Tick header = checked_product(slowest, framing.header.count);
    checked_sum(payload, checked_product(header, framing.packets(network.largest_message)));
    checked_product(slowest, framing.flit.count);
  } catch (const InputError& error) {
    throw InputError(place, error.what());
  }
}

std::int64_t read_buffer(Options& router, const NetworkSetup& network) {
  if (!router.has(key::kBuffer)) router.record(key::kBuffer, number(default_buffer(network)));
  const std::int64_t buffer = router.has(key::kBuffer)
                                  ? read_flits(router[key::kBuffer], network.framing)
                                  : default_buffer(network);
  const std::int64_t packet = largest_packet_flits(network);
  if (network.mode.whole_packets && buffer < packet) {
    throw InputError(
        router[key::kBuffer].place(),
        fmt::format("{} switching buffers whole packets, and the largest has {} flits, but the "
                    "buffer holds {}. Set router.buffer to {} or more, or set framing.packet",
                    network.mode.stores ? "store-and-forward" : "cut-through", packet, buffer,
                    packet));
  }
  return buffer;
}

void require_classes(const Traffic& traffic, const NetworkSetup& network, const Place& place) {
  const std::size_t declared = network.pipeline ? network.pipeline->classes.size() : 1;
  if (traffic.classes() <= declared) return;
  throw InputError(place, fmt::format("the traffic uses class {}, so router.pipeline.classes must "
                                      "list {} classes, but there are {}",
                                      traffic.classes() - 1, traffic.classes(), declared));
}

int read_ports(const Value& value) {
  if (is_word(value, "all")) return kAllPorts;
  try {
    return static_cast<int>(read_integer(value, 1, kMostPorts));
  } catch (const InputError&) {
    value.reject(fmt::format("a whole number from 1 to {}, or all", kMostPorts));
  }
}

}  // namespace

Scenario::Scenario(const Config& config, const Registry& registry, Extent extent) {
  Options top(config.root, key::kTopKeys, "a config");
  const Options framing(top[key::kFraming], key::kFramingKeys, key::kFraming.name);
  Options router(top[key::kRouter], key::kRouterKeys, key::kRouter.name);
  const Options run(top[key::kRun], key::kRunKeys, key::kRun.name);
  if (extent == Extent::experiment && !top.has(key::kTraffic)) {
    throw InputError(top.place(),
                     "there is nothing to simulate: the config needs the key 'traffic', such as "
                     "'traffic: {type: uniform, load: 0.2}'");
  }

  TimeBase times;
  network_.seed = static_cast<std::uint64_t>(read_integer(top[key::kSeed], 0));
  network_.framing = read_framing(framing);
  const Setting setting{registry,         times,         findings_,
                        network_.framing, network_.seed, config.directory};
  TimingSettings timing(top[key::kTiming], network_.framing, times);
  const RunTimes run_times(run, times);
  const auto keep = [](auto built, Options& options, const Option& option) {
    options.record(option, std::move(built.used));
    return std::move(built.product);
  };

  topology_ = keep(build_topology(top[key::kTopology], setting), top, key::kTopology);
  network_.graph = &topology_->graph;
  if (extent != Extent::topology) {
    const Value mode = with_default_type(top[key::kSwitching], key::kSwitching.fallback);
    network_.mode = *keep(registry.build<SwitchingMode>(mode, setting), top, key::kSwitching);
    if (top.has(key::kTraffic)) {
      Value used;
      traffic_ = build_traffic(top[key::kTraffic],
                               {setting, *topology_, network_.mode.stores,
                                timing.startup_words(*topology_), timing.nominal()},
                               used);
      top.record(key::kTraffic, std::move(used));
      network_.largest_message = traffic_->largest_message();
      network_.multicast = traffic_->has_multicast();
    }
    const int vcs =
        router.has(key::kVcs) ? static_cast<int>(read_integer(router[key::kVcs], 1, kMostVcs)) : 0;
    const Routing::Context context{setting, *topology_, vcs, traffic_.get(),
                                   timing.for_routes(network_)};
    routing_ = keep(
        build_routing(top[key::kRouting], context, fewest_class_vcs(router[key::kPipeline], vcs)),
        top, key::kRouting);
    selection_ =
        keep(registry.build<Selection>(router[key::kSelection], setting), router, key::kSelection);
    network_.routing = routing_.get();
    network_.selection = selection_.get();
    network_.vcs = vcs == 0 ? routing_->vc_classes() : vcs;
    router.record(key::kVcs, number(network_.vcs));
  }

  std::optional<PipelineSettings> pipeline;
  if (extent != Extent::topology && router.has(key::kPipeline)) {
    pipeline.emplace(router[key::kPipeline], setting);
  }
  timing.add_defaults(*topology_, times, findings_.notes);
  if (pipeline) pipeline->add_switch_time(timing.tw(*topology_), times);
  clock_ = times.clock();
  timing.note_rounding(clock_, findings_.notes);
  network_.timing = timing.in_ticks(*topology_, clock_);
  check_message_fits_clock(network_, top[key::kTiming].place());
  network_.ports = read_ports(router[key::kPorts]);
  if (pipeline) {
    network_.pipeline = pipeline->in_ticks(network_, clock_, findings_);
    network_.pipeline->queues =
        static_cast<std::uint32_t>(std::max<std::size_t>(1, top[key::kTraffic].items().size()));
    router.record(key::kPipeline, without_nulls(pipeline->used()));
  }
  if (traffic_) require_classes(*traffic_, network_, top[key::kTraffic].place());
  network_.buffer = read_buffer(router, network_);
  run_ = run_times.in_ticks(clock_);

  top.record(key::kTiming, without_nulls(timing.used()));
  top.record(key::kFraming, without_nulls(framing.used()));
  top.record(key::kRouter, without_nulls(router.used()));
  top.record(key::kRun, without_nulls(run.used()));
  top.record(key::kSweep, {});
  top.record(key::kCases, {});
  top.record(key::kScale, {});
  top.record(key::kModel, {});
  used_ = without_nulls(top.used());
}

}  // namespace flitsim
