#include "sim/booksim/translation.h"

#include <algorithm>
#include <ctime>

#include "sim/booksim/sampling.h"

namespace flitsim::booksim {
namespace {

constexpr std::int64_t kMostClasses = 64;
constexpr std::int64_t kUsualWarmup = 3;

/// For `flitsim run`, which does not follow BookSim's rule: the shortest window that the rule
/// takes.
Value translate_run(const SamplingRule& rule, const Value& from) {
  std::int64_t warmup = rule.warmup_periods;
  if (warmup == 0) warmup = std::min(kUsualWarmup, rule.max_periods / 2);
  // BookSim clears its figures before every other period of the warm-up, and prints what is left.
  if (warmup == rule.max_periods) warmup = (warmup - 1) / 2 * 2;
  const std::int64_t measure =
      std::min<std::int64_t>(kPeriodsToConverge, rule.max_periods - warmup);
  return map_of(from, {{"warmup", derived(warmup * rule.period, from)},
                       {"measure", derived(measure * rule.period, from)}});
}

}  // namespace

std::size_t read_classes(const Settings& settings) {
  return static_cast<std::size_t>(settings.integer("classes", 1, kMostClasses));
}

Value read_seed(const Value& value, std::vector<std::string>& notes) {
  if (value.text() != "time") {
    return derived(read_integer(value, -kAnyInteger) & kAnyInteger, value);
  }
  Value seed = derived(std::time(nullptr), value);
  notes.push_back(fmt::format("{}: the seed is {}", value.place().key, seed.text()));
  return seed;
}

Translation translate(const Settings& settings) {
  settings.refuse_unmodelled();
  Translation made{.mode = static_cast<Mode>(choose(
                       settings["sim_type"], {"latency", "throughput", "batch"}, "a kind of run")),
                   .notes = settings.notes()};
  made.config.directory = std::filesystem::current_path();
  made.config.root.append("seed", read_seed(settings["seed"], made.notes));
  const std::uint32_t nodes = translate_network(settings, made);
  translate_router(settings, made);
  translate_traffic(settings, nodes, made);
  if (made.mode != Mode::batch) {
    made.config.root.append(
        "run", translate_run(SamplingRule(settings, made.mode), settings["sample_period"]));
  }
  return made;
}

}  // namespace flitsim::booksim
