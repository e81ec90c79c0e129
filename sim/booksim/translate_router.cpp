#include <cmath>

#include "routing/routing.h"
#include "sim/booksim/syntax.h"
#include "sim/booksim/translation.h"

namespace flitsim::booksim {
namespace {

constexpr std::int64_t kLongestDelay = 1'000'000;
constexpr std::int64_t kMostSpeedup = 64;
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

/// Returns the time across the switch.
Value add_delays(const Settings& settings, Value& pipeline) {
  const auto cycles = [&](std::string_view key, std::int64_t least) {
    return settings.integer(key, least, kLongestDelay);
  };
  const auto add = [&](const char* ours, std::string_view theirs, std::int64_t least) {
    pipeline.append(ours, derived(cycles(theirs, least), settings[theirs]));
  };
  add("route_delay", "routing_delay", 0);
  add("vc_delay", "vc_alloc_delay", 1);
  add("switch_delay", "sw_alloc_delay", 1);
  if (settings.flag("speculative") && cycles("vc_alloc_delay", 1) > cycles("sw_alloc_delay", 1)) {
    settings["vc_alloc_delay"].reject(
        "at most sw_alloc_delay, since a speculative router runs the two side by side");
  }
  add("credit_processing", "credit_delay", 0);
  // BookSim's sources take no credit_delay, but their flits wait a cycle to enter the link.
  const Value source_wait = derived(1, settings["credit_delay"]);
  pipeline.append("node_credit_processing", source_wait);

  const std::int64_t routing = cycles("routing_delay", 0);
  const std::int64_t before = cycles("st_prepare_delay", 0);
  const std::int64_t crossing = before + cycles("st_final_delay", before > 0 ? 0 : 1);
  if (routing == 0) pipeline.append("lookahead", source_wait);
  if (routing > 1 || crossing > 1) {
    pipeline.append("batched_stages", derived(true, settings["router"]));
  }
  return derived(crossing, settings["st_final_delay"]);
}

void add_speedups(const Settings& settings, Value& pipeline, std::vector<std::string>& notes) {
  for (const char* key : {"input_speedup", "output_speedup"}) {
    const std::int64_t speedup = settings.integer(key, 1, kMostSpeedup);
    if (speedup > 1) pipeline.append(key, derived(speedup, settings[key]));
  }
  const Value& given = settings["internal_speedup"];
  const double exact = read_real(given, 1, kMostSpeedup);
  const double rounded = std::round(exact * kSpeedupSteps) / kSpeedupSteps;
  if (rounded != exact) notes.push_back(fmt::format("internal_speedup is rounded to {}", rounded));
  if (rounded == 1) return;
  pipeline.append("internal_speedup", derived(rounded, given));
  pipeline.append("clocked", derived(true, given));
}

void add_output_buffer(const Settings& settings, Value& pipeline) {
  const Value& size = settings["output_buffer_size"];
  const std::int64_t flits = read_integer(size, -1);
  if (flits == 0) size.reject("at least 1, or -1 for no limit");
  if (flits > 0) pipeline.append("output_buffer", size);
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
  if (settings.flag("vc_priority_donation") && settings["priority"].text() != "none") {
    settings["vc_priority_donation"].reject("0: donating a priority is not modelled");
  }
  into.config.root.find("timing")->append("switch_latency", add_delays(settings, pipeline));
  pipeline.append("direct_injection", derived(true, settings["router"]));
  for (const auto& [ours, theirs] :
       {std::pair("speculative", "speculative"), std::pair("hold_switch", "hold_switch_for_packet"),
        std::pair("wait_for_tail_credit", "wait_for_tail_credit"),
        std::pair("credit_before_vc", "vc_busy_when_full")}) {
    if (settings.flag(theirs)) pipeline.append(ours, derived(true, settings[theirs]));
  }
  add_speedups(settings, pipeline, into.notes);
  add_output_buffer(settings, pipeline);

  const std::int64_t vcs = settings.integer("num_vcs", 1, kMostVcs);
  const Value buffer = settings.integer("buf_size", -kAnyInteger) > 0
                           ? derived(settings.integer("buf_size", vcs) / vcs, settings["buf_size"])
                           : derived(settings.integer("vc_buf_size", 1), settings["vc_buf_size"]);
  into.config.root.append(
      "router", map_of(settings["num_vcs"], {{"vcs", settings["num_vcs"]},
                                             {"buffer", buffer},
                                             {"take_turns", derived(false, settings["router"])},
                                             {"pipeline", pipeline}}));
  if (const Value& function = settings["routing_function"]; function.text() == "min_adapt") {
    into.config.root.find("router")->append("selection", derived("random", function));
  }
  if (settings.integer("subnets", 1) > 1) {
    into.config.root.find("router")->append("ports", derived("all", settings["subnets"]));
  }
}

}  // namespace flitsim::booksim
