#include "sim/experiment/forecast.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

namespace flitsim {
namespace {

constexpr double kMinute = 60;
constexpr double kHour = 60 * kMinute;
constexpr double kDay = 24 * kHour;
constexpr double kYear = 365 * kDay;
constexpr double kWorthAWarning = 5 * kMinute;
constexpr double kFirstReading = 1;
/// Each later reading is after a second, or after this share of the time so far.
constexpr double kReadingsApart = 0.25;
/// Messages of more words than this cost more for their length than for their number.
constexpr double kLongMessage = 256;
constexpr double kUnknown = std::numeric_limits<double>::infinity();

/// The seconds until an amount is used up that fell from `before` to `now` in `seconds`.
double time_to_zero(double before, double now, double seconds) {
  if (now <= 0) return 0;
  return before > now ? seconds * now / (before - now) : kUnknown;
}

/// A run's cost follows either its messages or its words, so the lesser estimate is taken. Its
/// computations count only while it does nothing else.
double estimate(const Forecast::Reading& before, const Forecast::Reading& now) {
  const double seconds = now.seconds - before.seconds;
  const auto rest_of = [&](double Work::* amount) {
    return time_to_zero(before.work.*amount, now.work.*amount, seconds);
  };
  const bool is_silent =
      before.work.messages == now.work.messages && before.work.words == now.work.words;
  const double work = is_silent ? rest_of(&Work::computations)
                                : std::min(rest_of(&Work::messages), rest_of(&Work::words));
  const double load = time_to_zero(before.load_ticks, now.load_ticks, seconds);
  const double rest = std::max(std::isinf(work) ? 0 : work, std::isinf(load) ? 0 : load);
  if (!before.limit_ticks || !now.limit_ticks) return rest;
  return std::min(rest, time_to_zero(*before.limit_ticks, *now.limit_ticks, seconds));
}

Forecast::Reading with_waiting(Forecast::Reading reading) {
  reading.work += reading.waiting;
  return reading;
}

std::string in_words(double seconds) {
  if (seconds < 2 * kHour) return fmt::format("{:.0f} minutes", seconds / kMinute);
  if (seconds < 2 * kDay) return fmt::format("{:.0f} hours", seconds / kHour);
  if (seconds < 2 * kYear) return fmt::format("{:.0f} days", seconds / kDay);
  return fmt::format("{:.3g} years", seconds / kYear);
}

std::string advice(const Forecast::Reading& reading) {
  const Work& left = reading.work;
  if (reading.load_ticks > 0) return "An earlier 'until' would shorten it";
  if (left.computations > left.words) {
    return fmt::format(
        "About {:.3g} computations are left. Use fewer nodes or repeats, or a smaller problem",
        left.computations);
  }
  const std::string amount = fmt::format("About {:.3g} message{} and {:.3g} words are left. ",
                                         left.messages, left.messages == 1 ? "" : "s", left.words);
  if (left.words < kLongMessage * left.messages) {
    return amount +
           "Use fewer nodes or repeats, a smaller problem, or an algorithm with fewer messages";
  }
  return amount +
         "Long messages cost least with 'switching: cut_through' and a large framing.packet and "
         "framing.flit, or sent whole with 'framing.packet: none'; or use a smaller size, or fewer "
         "nodes or repeats";
}

}  // namespace

bool Forecast::is_due(double seconds) const {
  if (!last_) return seconds >= kFirstReading;
  return seconds >= last_->seconds + std::max(kFirstReading, last_->seconds * kReadingsApart);
}

/// Two intervals in a row must agree, so that a pause of the process raises no alarm.
std::optional<std::string> Forecast::add(const Reading& reading) {
  const double latest = last_ ? estimate(*last_, reading) : 0;
  const double rest = std::min(latest, std::exchange(last_estimate_, latest));
  const Reading whole = with_waiting(reading);
  const double latest_whole = last_ ? estimate(with_waiting(*last_), whole) : 0;
  const double all = std::min(latest_whole, std::exchange(last_with_waiting_, latest_whole));
  last_ = reading;
  if (rest > kDay && !reading.limit_ticks) {
    throw InputError(fmt::format(
        "this job is too large to finish: at the rate measured so far, it would take about {}. {}. "
        "To run it all the same, or only its beginning, set run.limit",
        in_words(rest), advice(reading)));
  }
  if (all < kWorthAWarning || std::exchange(warned_, true)) return std::nullopt;
  return fmt::format("at the rate measured so far, this job will take about {} more. {}",
                     in_words(all), advice(whole));
}

}  // namespace flitsim
