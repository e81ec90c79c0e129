#include <algorithm>
#include <utility>
#include <vector>

#include "core/random.h"
#include "sim/probes/probe.h"
#include "sim/probes/sample_interval.h"
#include "switching/router.h"

namespace flitsim {
namespace {

constexpr Option kSampleEvery{"every", Option::Type::time, "auto",
                              "the time between samples; with auto it grows with the run"};
/// The interval doubles once the run is this many intervals long.
constexpr std::int64_t kMostAutoSamples = 512;
constexpr std::int64_t kMostSamples = 100'000;
/// Each router has a counter of its own only in a network so small.
constexpr std::uint32_t kMostCounters = 256;
constexpr std::size_t kMostChanges = 500'000;

/// How full each VC's buffer is while the run is measured. Each sample stands for one interval.
class Occupancy final : public Probe {
 public:
  static constexpr std::string_view kColumns = "from,to,vc,capacity,mean,max,full";

  Occupancy(const ProbeSetup& setup, const SampleInterval& every)
      : network_(setup.network),
        graph_(*setup.network.graph),
        every_(every.ticks(setup)),
        is_auto_(every.is_auto()),
        buffers_(std::size_t{graph_.channels()} * static_cast<std::size_t>(network_.vcs)),
        by_router_(graph_.vertices() <= kMostCounters ? graph_.vertices() : 0) {
    capacities_.reserve(graph_.channels());
    for (Channel channel; channel.index < graph_.channels(); ++channel.index) {
      const auto [input, output] = network_.router->buffers(network_, channel);
      capacities_.push_back(graph_.failed(channel) ? 0 : (input + output) / network_.vcs);
    }
  }

  Events events() const override { return {.sampled = true}; }

  /// At a random time in each interval, since a fixed one could keep step with periodic traffic.
  Tick next_sample() const override {
    if (!is_auto_) return start_ + every_;
    const std::uint64_t bits = scramble(static_cast<std::uint64_t>(start_.count));
    return start_ + Tick{1 + static_cast<std::int64_t>(
                                 scale_below(bits, static_cast<std::uint64_t>(every_.count)))};
  }

  void sampled(const Sample& sample) override {
    if (sample.last) return;
    const bool measuring = sample.measured_from != kNever;
    if (measuring && std::exchange(measured_from_, sample.measured_from) != sample.measured_from) {
      std::ranges::fill(buffers_, Totals{});
      time_ = 0;
      samples_ = 0;
    }
    sample.network.read_buffers(
        [&](const Buffers& buffers) { read(buffers, sample.time, measuring); });
    start_ += every_;
    if (start_ / every_ >= (is_auto_ ? kMostAutoSamples : kMostSamples)) every_ = every_ * 2;
  }

  Field fields() const override {
    Field fullest;
    double flits = 0;
    double capacity = 0;
    double most = 0;
    for_each_buffer([&](Channel channel, int vc, std::int64_t slots, const Totals& totals) {
      const double mean = totals.flit_time / time_;
      flits += mean;
      capacity += static_cast<double>(slots);
      if (mean / static_cast<double>(slots) <= most) return;
      most = mean / static_cast<double>(slots);
      fullest = Field::object({{"from", graph_.source(channel).index},
                               {"to", graph_.target(channel).index},
                               {"vc", vc},
                               {"share", most}});
    });
    return Field::object({{"samples", samples_},
                          {"flits", samples_ == 0 ? Field() : Field(flits)},
                          {"share", flits / capacity},
                          {"fullest", fullest}});
  }

  void write_rows(const RowWriter& write) const override {
    for_each_buffer([&](Channel channel, int vc, std::int64_t slots, const Totals& totals) {
      write({graph_.source(channel).index, graph_.target(channel).index, vc, slots,
             totals.flit_time / time_, totals.most, totals.full_time / time_});
    });
  }

  void write_counters(const CounterWriter& write) const override {
    for (const Change& change : changes_) {
      write("buffered flits", change.router, change.time, static_cast<double>(change.flits));
    }
  }

 private:
  struct Totals {
    double flit_time = 0;
    double full_time = 0;
    std::int64_t most = 0;
  };
  struct Change {
    Tick time;
    std::optional<Vertex> router;
    std::int64_t flits = 0;
  };

  template <class Visit>
  void for_each_buffer(const Visit& visit) const {
    auto totals = buffers_.begin();
    for (Channel channel; samples_ > 0 && channel.index < graph_.channels(); ++channel.index) {
      const std::int64_t slots = capacities_[channel.index];
      for (int vc = 0; vc < network_.vcs; ++vc, ++totals) {
        if (slots > 0) visit(channel, vc, slots, *totals);
      }
    }
  }

  void read(const Buffers& buffers, Tick time, bool measuring) {
    const auto weight = static_cast<double>(every_.count);
    std::vector<std::int64_t> by_router(by_router_.size());
    std::int64_t all = 0;
    held_.clear();
    buffers.list_held(held_);
    for (const auto [channel, vc, flits] : held_) {
      all += flits;
      if (!by_router.empty()) by_router[graph_.target(channel).index] += flits;
      if (!measuring) continue;
      Totals& totals =
          buffers_[static_cast<std::size_t>(std::int64_t{channel.index} * network_.vcs + vc)];
      totals.flit_time += weight * static_cast<double>(flits);
      totals.full_time += flits >= capacities_[channel.index] ? weight : 0;
      totals.most = std::max(totals.most, flits);
    }
    time_ += measuring ? weight : 0;
    samples_ += measuring ? 1 : 0;

    changes_.push_back({time, {}, all});
    for (Vertex at; at.index < by_router.size() && changes_.size() < kMostChanges; ++at.index) {
      const std::int64_t flits = by_router[at.index];
      if (flits != by_router_[at.index]) changes_.push_back({time, at, flits});
    }
    by_router_ = std::move(by_router);
  }

  const NetworkSetup& network_;
  const Graph& graph_;
  /// The interval of the next sample.
  Tick start_;
  Tick every_;
  bool is_auto_;
  /// By channel, in flits per VC.
  std::vector<std::int64_t> capacities_;

  /// A saturated run measures a second span, which replaces the first.
  Tick measured_from_ = kNever;
  double time_ = 0;
  std::int64_t samples_ = 0;
  /// By channel, and then by VC.
  std::vector<Totals> buffers_;

  std::vector<std::int64_t> by_router_;
  std::vector<Change> changes_;
  std::vector<Buffers::Held> held_;
};

}  // namespace

void register_occupancy(Registry& registry) {
  registry.add<ProbeType>(
      {"occupancy", "how full each buffer is", {kSampleEvery}},
      [](Options& options, const Setting& setting) {
        return probe_type<Occupancy>(SampleInterval(options[kSampleEvery], setting));
      });
}

}  // namespace flitsim
