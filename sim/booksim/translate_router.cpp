#include <cmath>
#include <numeric>

#include "routing/routing.h"
#include "sim/booksim/syntax.h"
#include "sim/booksim/translation.h"

namespace flitsim::booksim {
namespace {

constexpr std::int64_t kLongestDelay = 1'000'000;
constexpr double kMostSpeedup = 64;
constexpr std::int64_t kSpeedupSteps = 1000;

Value translate_allocator(const Value& value) {
  const auto [name, arguments] = split_call(value);
  const std::string& type = name.text();
  choose(name,
         {"separable_input_first", "separable_output_first", "islip", "select", "wavefront",
          "rr_wavefront"},
         "an allocator");
  if (type == "rr_wavefront") {
    return component("wavefront", name, {{"skip_idle", derived(true, name)}});
  }
  if (arguments.empty() || type == "wavefront") {
    return type == "select" ? derived("separable_output_first", name) : name;
  }
  if (type.starts_with("separable")) {
    choose(arguments.front(), {"round_robin"}, "an arbiter");
    return name;
  }
  return component(type == "select" ? "separable_output_first" : type, name,
                   {{"iterations", arguments.front()}});
}

/// Follows a head through an empty BookSim router, which takes `speedup` steps in each cycle. A
/// stage of one cycle takes one step. A longer one ends with the first step of its last cycle.
class StageClock {
 public:
  explicit StageClock(const Value& speedup)
      : cycle_(std::llround(read_real(speedup, 1, kMostSpeedup) * kSpeedupSteps)) {}

  Value stage(std::int64_t cycles, const Value& from) {
    const std::int64_t start = now_;
    if (cycles > 1) now_ = (now_ / cycle_ + cycles - 1) * cycle_;
    if (cycles > 0) now_ += kSpeedupSteps;
    const std::int64_t common = std::gcd(now_ - start, cycle_);
    const std::int64_t parts = (now_ - start) / common;
    return common == cycle_ ? derived(parts, from)
                            : derived(fmt::format("{}/{}", parts, cycle_ / common), from);
  }
  /// A fractional speedup gives some cycles a step more, so that some heads are through sooner.
  bool ends_unevenly() const { return (now_ - 1) / cycle_ * cycle_ > now_ - kSpeedupSteps; }

 private:
  std::int64_t cycle_;
  std::int64_t now_ = 0;
};

/// Returns the time across the switch.
Value add_delays(const Settings& settings, Value& pipeline, std::vector<std::string>& notes) {
  StageClock clock(settings["internal_speedup"]);
  const auto stage = [&](std::string_view key, std::int64_t least) {
    return clock.stage(settings.integer(key, least, kLongestDelay), settings[key]);
  };
  pipeline.append("route_delay", stage("routing_delay", 0));
  const StageClock routed = clock;
  pipeline.append("vc_delay", stage("vc_alloc_delay", 1));
  if (settings.flag("speculative")) clock = routed;
  pipeline.append("switch_delay", stage("sw_alloc_delay", 1));
  pipeline.append("credit_processing", derived(settings.integer("credit_delay", 0, kLongestDelay),
                                               settings["credit_delay"]));
  // BookSim's sources take no credit_delay, but their flits wait a cycle to enter the link.
  pipeline.append("node_credit_processing", derived(1, settings["credit_delay"]));
  const std::int64_t before = settings.integer("st_prepare_delay", 0, kLongestDelay);
  Value crossing =
      clock.stage(before + settings.integer("st_final_delay", before > 0 ? 0 : 1, kLongestDelay),
                  settings["st_final_delay"]);
  if (clock.ends_unevenly()) {
    notes.emplace_back(
        "at this internal_speedup some of BookSim's heads pass a router a cycle sooner than "
        "others. Here all take the longer time, so latency is higher by under a cycle per hop");
  }
  return crossing;
}

}  // namespace

void translate_router(const Settings& settings, Translation& into) {
  Value pipeline = map_of(settings["router"],
                          {{"vc_allocator", translate_allocator(settings["vc_allocator"])},
                           {"switch_allocator", translate_allocator(settings["sw_allocator"])}});
  choose(settings["priority"], {"none", "class", "age"}, "a kind of priority");
  if (settings["priority"].text() == "age") {
    pipeline.append("arbitration", derived("oldest_first", settings["priority"]));
  }
  into.config.root.find("timing")->append("switch_latency",
                                          add_delays(settings, pipeline, into.notes));
  for (const auto& [ours, theirs] :
       {std::pair("speculative", "speculative"), std::pair("hold_switch", "hold_switch_for_packet"),
        std::pair("wait_for_tail_credit", "wait_for_tail_credit")}) {
    if (settings.flag(theirs)) pipeline.append(ours, derived(true, settings[theirs]));
  }
  for (const char* speedup : {"input_speedup", "output_speedup", "internal_speedup"}) {
    if (read_real(settings[speedup], 1, kMostSpeedup) > 1)
      pipeline.append(speedup, settings[speedup]);
  }

  const std::int64_t vcs = settings.integer("num_vcs", 1, kMostVcs);
  const Value buffer = settings.integer("buf_size", -kAnyInteger) > 0
                           ? derived(settings.integer("buf_size", vcs) / vcs, settings["buf_size"])
                           : derived(settings.integer("vc_buf_size", 1), settings["vc_buf_size"]);
  into.config.root.append(
      "router", map_of(settings["num_vcs"],
                       {{"vcs", settings["num_vcs"]}, {"buffer", buffer}, {"pipeline", pipeline}}));
}

}  // namespace flitsim::booksim
