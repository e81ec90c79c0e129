#include "sim/experiment/overload.h"

#include <algorithm>
#include <cmath>

namespace flitsim {
namespace {

constexpr int kSamplesPerStage = 16;
/// In standard deviations: growth that is worth noting, and growth that settles the matter.
constexpr double kLikely = 2;
constexpr double kCertain = 4;
/// In a source's own gaps: lags that moderate load does not give, and one that overload must pass.
constexpr double kUnusualLag = 3;
constexpr double kUnusualMeanLag = 1.5;
constexpr double kLongLag = 100;
/// In the largest message's time on the slowest link.
constexpr double kLongHold = 4;

double real(auto quantity) { return static_cast<double>(quantity.count); }

}  // namespace

OverloadMonitor::OverloadMonitor(const Simulation& simulation, double tolerance)
    : simulation_(simulation), tolerance_(tolerance) {
  const NetworkSetup& network = simulation.scenario().network();
  for (const LinkTiming& link : network.timing.links) {
    longest_hold_ = std::max(
        longest_hold_, real(network.framing.on_wire(network.largest_message)) * real(link.tw));
  }
  const double load =
      std::ranges::max(simulation.sources().senders(), {}, &Sources::Sender::load).load;
  step_ = Tick{std::llround(std::clamp(real(simulation.hop_time()) / load, 1.0, real(kLastTick)))};
  next_sample_ = step_;
}

double OverloadMonitor::lag_of(const Sources::Sender& sender) const {
  return real(std::max(Tick{0}, simulation_.now() - simulation_.next_ready(sender.node)));
}

/// By its largest message, which is what sets the variance when sizes are mixed.
double OverloadMonitor::gap_of(const Sources::Sender& sender) const {
  const Words largest = simulation_.sources().tally(sender.node).largest;
  return real(std::max(largest, Words{1})) * sender.tw / sender.load;
}

OverloadMonitor::Census OverloadMonitor::census() const {
  const std::int64_t taken = simulation_.sources().total().messages;
  return {simulation_.now(), taken, taken - simulation_.deliveries()};
}

void OverloadMonitor::sample() {
  const auto& senders = simulation_.sources().senders();
  tracks_.resize(senders.size());
  for (std::size_t i = 0; i < senders.size(); ++i) {
    Track& track = tracks_[i];
    const double lag = lag_of(senders[i]);
    track.squares += (lag - track.lag) * (lag - track.lag);
    track.lag = lag;
    track.recent.peak = std::max(track.recent.peak, static_cast<float>(lag));
    track.recent.total += static_cast<float>(lag);
  }
  if (++samples_ == kSamplesPerStage) end_stage();
  next_sample_ += step_;
}

void OverloadMonitor::end_stage() {
  const auto& senders = simulation_.sources().senders();
  const double span = real(simulation_.now() - stage_start_.time);
  for (std::size_t i = 0; i < senders.size(); ++i) {
    Track& track = tracks_[i];
    const Words words = simulation_.sources().tally(senders[i].node).words;
    const double gap = gap_of(senders[i]);
    const double growth = track.lag - track.lag_at_start;
    // What chance could add: by the steps seen, and at least by random arrivals.
    const double scatter = track.squares - growth * growth / kSamplesPerStage;
    const double deviation = std::sqrt(std::max(scatter, gap * span));
    // In a burst a source falls behind although it is served faster than its mean rate.
    const bool underserved =
        real(words - track.words_at_start) * senders[i].tw < senders[i].load * span;
    const bool grew = underserved && growth > std::max(kLikely * deviation, tolerance_ * span);
    if (grew && track.grew && growth > kCertain * deviation && track.lag > kLongLag * gap &&
        growth > kLongHold * longest_hold_) {
      overloaded_ = true;
    }
    track = {.lag = track.lag,
             .lag_at_start = track.lag,
             .earlier = track.recent,
             .words_at_start = words,
             .grew = grew};
  }
  earlier_start_ = stage_start_;
  stage_start_ = census();
  samples_ = 0;
  step_ = Tick{simulation_.now().count / kSamplesPerStage};
}

/// Deep buffers hide an overload from the sources for as long as they take to fill.
bool OverloadMonitor::buffers_are_filling() const {
  const Census& then = earlier_start_;
  // Any network fills during its first few latencies.
  if (real(then.time) <= kLongHold * real(simulation_.typical_model())) return false;
  const Census now = census();
  const auto before = static_cast<double>(then.in_flight);
  const auto growth = static_cast<double>(now.in_flight - then.in_flight);
  const auto taken = static_cast<double>(now.taken - then.taken);
  return growth > std::max({tolerance_ * taken, before / 2, kLikely * std::sqrt(taken)});
}

bool OverloadMonitor::in_doubt() const {
  const auto& senders = simulation_.sources().senders();
  const double tolerated = tolerance_ * real(simulation_.now());
  const int samples = 1 + samples_ + (stage_start_.time > Tick{0} ? kSamplesPerStage : 0);
  for (std::size_t i = 0; i < senders.size(); ++i) {
    const Track track = tracks_.empty() ? Track{} : tracks_[i];
    const double lag = lag_of(senders[i]);
    const double peak = std::max<double>({lag, track.recent.peak, track.earlier.peak});
    const double mean = (lag + track.recent.total + track.earlier.total) / samples;
    const double gap = gap_of(senders[i]);
    if (peak > std::max(tolerated, kUnusualLag * gap) && mean > kUnusualMeanLag * gap) return true;
  }
  return buffers_are_filling();
}

bool OverloadMonitor::probably_overloaded() const {
  const double elapsed = real(simulation_.now());
  const auto is_losing = [&](const Sources::Sender& sender) {
    const double lag = lag_of(sender);
    if (lag <= std::max(tolerance_ * elapsed, kLongHold * longest_hold_)) return false;
    const double served = real(simulation_.sources().tally(sender.node).words) * sender.tw;
    return served < sender.load * elapsed && lag > kLikely * std::sqrt(gap_of(sender) * elapsed);
  };
  return std::ranges::any_of(simulation_.sources().senders(), is_losing) || buffers_are_filling();
}

}  // namespace flitsim
