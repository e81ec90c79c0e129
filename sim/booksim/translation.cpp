#include "sim/booksim/translation.h"

#include <algorithm>
#include <ctime>

namespace flitsim::booksim {
namespace {

constexpr std::int64_t kMostClasses = 64;
constexpr std::int64_t kUsualWarmup = 3;
/// How many of BookSim's longest runs a latency may take.
constexpr std::int64_t kLatencyRuns = 5;
constexpr std::int64_t kMostPeriods = 1'000'000;
constexpr std::int64_t kLongestPeriod = 1'000'000'000'000;

/// BookSim stops once three periods in a row look alike, which near saturation leaves several per
/// cent of noise. So a latency is measured until it is precise, and a throughput for every period
/// that BookSim could have used.
Value translate_run(const Settings& settings, Translation& into) {
  const Value& from = settings["sample_period"];
  const std::int64_t period = read_integer(from, 1, kLongestPeriod);
  std::int64_t warmup = settings.integer("warmup_periods", 0, kMostPeriods);
  const std::int64_t all = settings.integer("max_samples", 1, kMostPeriods);
  if (all < warmup) {
    settings["max_samples"].reject(fmt::format("at least the {} warmup_periods", warmup));
  }
  if (all == warmup) {
    // BookSim clears its figures before every other period of the warm-up, and prints what is left.
    warmup = (all - 1) / 2 * 2;
    into.notes.push_back(fmt::format(
        "max_samples ends with the warm-up, so it is measured from period {} on", warmup + 1));
  } else if (warmup == 0) {
    warmup = std::min(kUsualWarmup, all / 2);
    into.notes.push_back(fmt::format(
        "warmup_periods = 0 waits for the figures to settle; here {} periods are taken", warmup));
  }
  Value run = map_of(from, {{"warmup", derived(warmup * period, from)}});
  if (into.mode == Mode::throughput) run.append("measure", derived((all - warmup) * period, from));
  run.append("limit",
             derived((into.mode == Mode::latency ? kLatencyRuns : 1) * all * period, from));
  return run;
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
  if (made.mode != Mode::batch) made.config.root.append("run", translate_run(settings, made));
  return made;
}

}  // namespace flitsim::booksim
