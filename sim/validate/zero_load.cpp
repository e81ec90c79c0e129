#include "sim/validate/zero_load.h"

#include <fmt/core.h>

#include <boost/math/statistics/linear_regression.hpp>
#include <map>
#include <set>

#include "sim/experiment/experiment.h"
#include "sim/model/latency.h"
#include "sim/output/text.h"
#include "sim/validate/probes.h"

namespace flitsim {
namespace {

using boost::math::statistics::simple_ordinary_least_squares;

/// Of the longest latency: what the fit's own arithmetic can lose.
constexpr double kFitNoise = 1e-10;

/// A message as the fit sees it: time = ts + flights*th + words*tw.
struct Sample {
  double flights = 0;
  double words = 0;
  double time = 0;
};

Sample sample_of(const MessageRecord& record, const Scenario& run) {
  const NetworkSetup& network = run.network();
  const std::int64_t trips = network.mode.acknowledges ? 3 : 1;
  const std::int64_t routers = std::max<std::int64_t>(record.hops, 1) - 1;
  const Words size = record.message.size;
  Words words = network.framing.on_wire(size);
  if (network.mode.stores) words += network.framing.first_packet(size) * routers;
  return {static_cast<double>(trips * record.hops), static_cast<double>(words.count),
          run.clock().units(record.latency() - (router_latency(network) * trips * routers))};
}

/// Least squares in two stages: tw from how time grows with size at each distance, then ts and th
/// from how what is left grows with distance.
std::vector<FittedTime> fit_times(const std::vector<Sample>& samples, const Scenario& run,
                                  const LinkTiming& link) {
  std::map<double, Sample> first_at;
  std::vector<double> x;
  std::vector<double> y;
  for (const Sample& sample : samples) {
    const Sample& first = first_at.try_emplace(sample.flights, sample).first->second;
    // Each difference goes in with both signs, so that the line passes through the origin.
    for (const double sign : {1, -1}) {
      x.push_back(sign * (sample.words - first.words));
      y.push_back(sign * (sample.time - first.time));
    }
  }
  if (std::set(x.begin(), x.end()).size() < 2) return {};
  const double tw = simple_ordinary_least_squares(x, y).second;
  x.clear();
  y.clear();
  for (const Sample& sample : samples) {
    x.push_back(sample.flights);
    y.push_back(sample.time - (tw * sample.words));
  }
  const Clock& clock = run.clock();
  const FittedTime per_word{"tw", clock.units(link.tw), tw};
  const double ts = clock.units(run.timing().ts);
  const double th = clock.units(link.th);
  if (first_at.size() == 1) {
    return {{fmt::format("ts + {}*th", x.front()), ts + (x.front() * th),
             boost::math::statistics::mean(y)},
            per_word};
  }
  const auto [start, per_hop] = simple_ordinary_least_squares(x, y);
  return {{"ts", ts, start}, {"th", th, per_hop}, per_word};
}

/// Says why the fit need not give back the configured times, if it need not.
std::vector<std::string> remarks_on(const RunResult& result, const Scenario& run) {
  const NetworkSetup& network = run.network();
  std::vector<std::string> remarks;
  if (!LatencyModel(network).has_equal_links()) {
    remarks.emplace_back("The links differ, so the fitted times are averages over the paths.");
  }
  if (result.buffer_needed) {
    remarks.push_back(fmt::format(
        "Short buffers stall even a lone message, which the fit takes for a slower link. With "
        "router.buffer at {} they would not.",
        *result.buffer_needed));
  }
  if (network.timing.header_delay > Tick{0} &&
      network.framing.packets(network.largest_message) > 1) {
    remarks.emplace_back("Each packet pays header_delay, which the fit takes for a slower link.");
  }
  const Node last{network.graph->nodes() - 1};
  if (network.framing.packets(network.largest_message) > 1 &&
      run.routing().starts(Node{0}, last) > 1) {
    remarks.emplace_back("A message's packets may take different paths, but l is the shortest's.");
  }
  return remarks;
}

}  // namespace

ZeroLoadStudy study_zero_load(const Config& config, const Scenario& scenario,
                              const Registry& registry, TestedFormula& formula) {
  const Scenario run(with_probes(config, scenario), registry);
  check_before_run(run);
  const Timing& timing = run.timing();
  const LinkTiming& link =
      LatencyModel(run.network()).has_equal_links() ? timing.links.front() : timing.base;
  const std::string text = formula.text(run);
  std::map<std::uint32_t, Check> by_hops;
  std::vector<Sample> samples;
  double longest = 0;
  const auto take = [&](const MessageRecord& record) {
    // Where no link is crossed nothing is stored, so a store-and-forward formula does not apply.
    if (record.hops == 0 && formula.is_users() && run.network().mode.stores) return;
    const Message& message = record.message;
    const double latency = run.clock().units(record.latency());
    Check& check = by_hops[record.hops];
    check.name = fmt::format("l = {}", record.hops);
    check.add({text, formula.latency(record, run), latency,
               fmt::format("{} from {} to {}", counted(message.size.count, "word"),
                           describe(message.source, run.topology()),
                           describe(message.destination, run.topology()))});
    longest = std::max(longest, latency);
    if (record.hops > 0 || link.tw == timing.base.tw) samples.push_back(sample_of(record, run));
  };
  const RunResult result = run_experiment(run, {.on_message = take});

  ZeroLoadStudy study{{}, fit_times(samples, run, link), remarks_on(result, run)};
  for (auto& [hops, check] : by_hops) study.checks.push_back(std::move(check));
  if (result.status != Status::completed) {
    study.checks.emplace_back(Check{"lone messages arrive"})
        .add({"messages sent", static_cast<double>(result.created),
              static_cast<double>(result.delivered), "a deadlock"});
  }
  for (FittedTime& time : study.fit) {
    if (std::abs(time.fitted) < kFitNoise * longest) time.fitted = 0;
    if (!study.remarks.empty()) continue;
    Check check{"fitted " + time.name};
    if (time.configured > 0) check.tolerance.share = kFitNoise * longest / time.configured;
    check.add({time.name, time.configured, time.fitted, "the fit to all messages"});
    study.checks.push_back(std::move(check));
  }
  return study;
}

}  // namespace flitsim
