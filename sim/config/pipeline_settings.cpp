#include "sim/config/pipeline_settings.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/read.h"
#include "routing/routing.h"
#include "sim/config/pipeline_keys.h"

namespace flitsim {
namespace {

constexpr std::int64_t kMostSpeedup = 64;
constexpr std::int64_t kSpeedupSteps = 1000;
constexpr std::int64_t kMostPriority = 1'000'000'000;

constexpr Option kPriority{"priority", Option::Type::integer, "0", "the higher wins"};
constexpr Option kVcs{"vcs", Option::Type::list, Option::kOptional, "its first and last VC"};

struct Delay {
  const Option& option;
  Tick Pipeline::* member;
};
constexpr std::array<Delay, 5> kDelays{
    {{key::kRouteDelay, &Pipeline::route_delay},
     {key::kVcDelay, &Pipeline::vc_delay},
     {key::kSwitchDelay, &Pipeline::switch_delay},
     {key::kCreditProcessing, &Pipeline::credit_processing},
     {key::kNodeCreditProcessing, &Pipeline::node_credit_processing}}};

Duration fraction(std::int64_t numerator, std::int64_t denominator) {
  const std::int64_t common = std::gcd(numerator, denominator);
  return {numerator / common, denominator / common};
}

Duration read_speedup(const Value& value) {
  const double steps = read_real(value, 1, kMostSpeedup) * kSpeedupSteps;
  if (std::abs(steps - std::round(steps)) > 1e-6) value.reject("at most three decimal places");
  return fraction(std::llround(steps), kSpeedupSteps);
}

TrafficClass read_class(const Value& given, int vcs) {
  const Options options(given, std::array{kPriority, kVcs}, "a class of traffic");
  TrafficClass read{
      .priority = static_cast<int>(read_integer(options[kPriority], -kMostPriority, kMostPriority)),
      .vcs = vcs};
  if (!options.has(kVcs)) return read;
  const std::vector<Value> ends = read_list(options[kVcs]);
  if (ends.empty() || ends.size() > 2) options[kVcs].reject("one VC, or [first, last]");
  read.first_vc = static_cast<int>(read_integer(ends.front(), 0, vcs - 1));
  read.vcs =
      static_cast<int>(read_integer(ends.back(), read.first_vc, vcs - 1)) + 1 - read.first_vc;
  return read;
}

}  // namespace

int fewest_class_vcs(const Value& pipeline, int vcs) {
  const Value* classes = pipeline.find(key::kClasses.name);
  if (classes == nullptr || vcs == 0) return vcs;
  int fewest = vcs;
  for (const Value& item : classes->items()) fewest = std::min(fewest, read_class(item, vcs).vcs);
  return fewest;
}

PipelineSettings::PipelineSettings(const Value& given, const Setting& setting)
    : options_(given, key::kPipelineKeys, "router.pipeline") {
  const Allocator both = read_allocator(key::kAllocator, setting);
  const auto own = [&](const Option& option) {
    return options_.has(option) ? read_allocator(option, setting) : both;
  };
  const auto speedup = [&](const Option& option) {
    return static_cast<int>(read_integer(options_[option], 1, kMostSpeedup));
  };
  stages_ = {.vc_allocator = own(key::kVcAllocator),
             .switch_allocator = own(key::kSwitchAllocator),
             .oldest_first =
                 read_choice(options_[key::kArbitration], {"round_robin", "oldest_first"}) == 1,
             .speculative = read_flag(options_[key::kSpeculative]),
             .holds_switch = read_flag(options_[key::kHoldSwitch]),
             .waits_for_tail_credit = read_flag(options_[key::kWaitForTailCredit]),
             .input_speedup = speedup(key::kInputSpeedup),
             .output_speedup = speedup(key::kOutputSpeedup),
             .clocked = read_flag(options_[key::kClocked]),
             .batches = read_flag(options_[key::kBatchedStages]),
             .direct_injection = read_flag(options_[key::kDirectInjection])};
  if (options_.has(key::kLookahead)) {
    lookahead_ = read_time(options_[key::kLookahead], setting.times);
  }
  speedup_ = read_speedup(options_[key::kInternalSpeedup]);
  for (const Delay& delay : kDelays) {
    const Value& time = options_[delay.option];
    delays_.push_back(time.is_null() ? delays_.back() : read_time(time, setting.times));
  }
}

Allocator PipelineSettings::read_allocator(const Option& option, const Setting& setting) {
  auto built = setting.registry.build<Allocator>(options_[option], setting);
  options_.record(option, std::move(built.used));
  return *built.product;
}

void PipelineSettings::add_switch_time(Duration tw, TimeBase& times) {
  if (speedup_ == Duration{1, 1}) return;
  switch_tw_ = fraction(checked_product(Tick{tw.numerator}, speedup_.denominator).count,
                        checked_product(Tick{tw.denominator}, speedup_.numerator).count);
  times.note(switch_tw_);
}

Pipeline PipelineSettings::in_ticks(const NetworkSetup& network, const Clock& clock,
                                    Findings& findings) const {
  require_suitable(network);
  Pipeline stages = stages_;
  Tick total = network.timing.switch_latency;
  for (std::size_t i = 0; i < kDelays.size(); ++i) {
    stages.*kDelays[i].member = clock.ticks(delays_[i], options_[kDelays[i].option].place());
    total = checked_sum(total, stages.*kDelays[i].member);
  }
  if (stages.speculative && stages.vc_delay > stages.switch_delay) {
    options_[key::kVcDelay].reject(
        "at most switch_delay, since a speculative router runs the two side by side");
  }
  if (lookahead_) stages.lookahead = clock.ticks(*lookahead_, options_[key::kLookahead].place());
  stages.switch_tw = clock.ticks(switch_tw_);
  if (stages.clocked && stages.switch_tw == Tick{0}) {
    stages.switch_tw = network.timing.links.front().tw;
  }
  stages.classes = read_classes(network);

  const bool ranks = stages.oldest_first || std::ranges::any_of(stages.classes, [&](auto other) {
                       return other.priority != stages.classes.front().priority;
                     });
  if (ranks && (stages.vc_allocator.scheme == Allocator::Scheme::islip ||
                stages.switch_allocator.scheme == Allocator::Scheme::islip)) {
    findings.notes.emplace_back(
        "islip ignores priority and age between inputs; separable_output_first is the same "
        "allocator with them");
  }
  return stages;
}

void PipelineSettings::require_suitable(const NetworkSetup& network) const {
  const auto refuse_if = [&](bool unsuitable, std::string_view need) {
    if (unsuitable) throw InputError(options_.place(), fmt::format("a pipelined router {}", need));
  };
  refuse_if(network.mode.whole_packets || network.mode.holds_path, "needs switching: wormhole");
  refuse_if(network.ports != 1, "needs router.ports: 1");
  refuse_if(network.graph->media() > 0, "cannot drive a bus or a half-duplex link");
  refuse_if(network.multicast, "cannot copy a multicast; use a software broadcast");
  refuse_if(network.timing.header_delay > Tick{0},
            "has route_delay and vc_delay in place of timing.header_delay, which must be 0");
  const auto [fastest, slowest] = std::ranges::minmax(network.timing.links, {}, &LinkTiming::tw);
  refuse_if((switch_tw_.numerator > 0 || stages_.clocked) && fastest.tw != slowest.tw,
            "that is clocked or has internal_speedup needs the same tw on every link");
  for (Node node; stages_.direct_injection && node.index < network.graph->nodes(); ++node.index) {
    refuse_if(network.graph->degree(node) > 0 && !network.graph->hangs_off_switch(node),
              "with direct_injection needs nodes that hang off switches: topology.terminals: true");
  }
}

std::vector<TrafficClass> PipelineSettings::read_classes(const NetworkSetup& network) const {
  if (!options_.has(key::kClasses)) return {{.vcs = network.vcs}};
  const Value& given = options_[key::kClasses];
  if (given.items().empty()) given.reject("a list such as [{vcs: [0, 1]}, {priority: 1}]");
  std::vector<TrafficClass> classes;
  for (const Value& item : given.items()) {
    classes.push_back(read_class(item, network.vcs));
    if (classes.back().vcs >= network.routing->vc_classes()) continue;
    throw InputError(item.find(kVcs.name)->place(),
                     fmt::format("the routing needs {} VCs for each class, but this one has {}",
                                 network.routing->vc_classes(), classes.back().vcs));
  }
  return classes;
}

}  // namespace flitsim
