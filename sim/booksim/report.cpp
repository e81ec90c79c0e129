#include "sim/booksim/report.h"

#include <algorithm>
#include <cmath>

namespace flitsim::booksim {
namespace {

constexpr std::array<std::string_view, Figures::count> kLabels{
    "Packet latency",     "Network latency",      "Flit latency",
    "Fragmentation",      "Injected packet rate", "Accepted packet rate",
    "Injected flit rate", "Accepted flit rate",   "Hops",
    "Batch duration"};

std::string field_name(std::string_view label) {
  std::string name(label);
  name.front() = static_cast<char>(std::tolower(name.front()));
  std::ranges::replace(name, ' ', '_');
  return name;
}

}  // namespace

Report::Report(const Settings& settings, const Translation& translation)
    : settings_(settings),
      mode_(translation.mode),
      packet_rates_(translation.packet_rates),
      prints_csv_(settings.flag("print_csv_results")) {
  for (std::size_t index = 0; index < read_classes(settings); ++index) {
    if (read_flag(settings.of_class("measure_stats", index))) measured_.push_back(index);
  }
}

void Report::add_run(const SampledRun& run) {
  runs_.push_back(run.figures);
  cycles_.push_back(run.cycles);
  if (run.unstable_class) {
    instability_ = fmt::format(
        "Average latency for class {} exceeded {:g} cycles. Aborting simulation.",
        *run.unstable_class,
        read_real(settings_.of_class("latency_thres", *run.unstable_class), 0, HUGE_VAL));
  } else if (run.unstable) {
    instability_ = "Too many sample periods needed to converge";
  }
}

Figure Report::mean(std::size_t traffic_class, std::size_t name) const {
  Figure total;
  for (const std::vector<Figures>& run : runs_) {
    const Figure& figure = run[traffic_class].of[name];
    total = {total.min + figure.min, total.mean + figure.mean, total.max + figure.max};
  }
  const auto runs = static_cast<double>(runs_.size());
  return {total.min / runs, total.mean / runs, total.max / runs};
}

double Report::packet_size(std::size_t traffic_class, Figures::Name flits,
                           Figures::Name packets) const {
  return mean(traffic_class, flits).mean / mean(traffic_class, packets).mean;
}

std::string Report::line(std::string_view label, double value) const {
  return fmt::format("{} = {:g} ({} samples)\n", label, std::abs(value), runs_.size());
}

/// An unstable network has no steady latency, so a script must find none.
std::string Report::class_text(std::size_t traffic_class) const {
  std::string text = fmt::format("====== Traffic class {} ======\n", traffic_class);
  const std::size_t first = is_unstable() ? Figures::injected_packets : Figures::packet_latency;
  for (std::size_t name = first; name <= Figures::accepted_flits; ++name) {
    const Figure figure = mean(traffic_class, name);
    text += line(fmt::format("{} average", kLabels[name]), figure.mean) +
            line("\tminimum", figure.min) + line("\tmaximum", figure.max);
  }
  return text +
         line("Injected packet size average",
              packet_size(traffic_class, Figures::injected_flits, Figures::injected_packets)) +
         line("Accepted packet size average",
              packet_size(traffic_class, Figures::accepted_flits, Figures::accepted_packets)) +
         line("Hops average", mean(traffic_class, Figures::hops).mean);
}

std::string Report::csv_line(std::size_t traffic_class) const {
  std::string text = fmt::format(
      "results:{},{},{:d},{:g}", traffic_class, settings_.of_class("traffic", traffic_class).text(),
      read_flag(settings_.of_class("use_read_write", traffic_class)), packet_rates_[traffic_class]);
  const auto add = [&](std::size_t name) {
    const Figure figure = mean(traffic_class, name);
    text += fmt::format(",{:g},{:g},{:g}", figure.min, figure.mean, figure.max);
  };
  for (std::size_t name = 0; name <= Figures::accepted_flits; ++name) add(name);
  text +=
      fmt::format(",{:g},{:g},{:g}",
                  packet_size(traffic_class, Figures::injected_flits, Figures::injected_packets),
                  packet_size(traffic_class, Figures::accepted_flits, Figures::accepted_packets),
                  mean(traffic_class, Figures::hops).mean);
  if (mode_ == Mode::batch) add(Figures::batch_duration);
  return text + '\n';
}

std::string Report::text() const {
  std::string text;
  if (is_unstable()) text += instability_ + "\nSimulation unstable, ending ...\n";
  const Figure batch = mean(0, Figures::batch_duration);
  if (mode_ == Mode::batch) {
    text += fmt::format(
        "Minimum batch duration = {:g}\nAverage batch duration = {:g}\nMaximum batch duration = "
        "{:g}\n",
        batch.min, batch.mean, batch.max);
  }
  for (const double cycles : cycles_) text += fmt::format("Time taken is {:.0f} cycles\n", cycles);
  text += "====== Overall Traffic Statistics ======\n";
  for (const std::size_t index : measured_) text += class_text(index);
  if (mode_ == Mode::batch) {
    // BookSim gives the least, the mean and the most the same label.
    for (const double duration : {batch.min, batch.mean, batch.max}) {
      text += line("Overall min batch duration", duration);
    }
  }
  if (prints_csv_ && !is_unstable()) {
    for (const std::size_t index : measured_) text += csv_line(index);
  }
  return text;
}

Field Report::fields() const {
  Field classes = Field::list();
  for (const std::size_t index : measured_) {
    Field figures = Field::object({{"class", index}});
    for (std::size_t name = 0; name < Figures::count; ++name) {
      const Figure figure = mean(index, name);
      figures.set(field_name(kLabels[name]),
                  Field::object({{"min", figure.min}, {"mean", figure.mean}, {"max", figure.max}}));
    }
    classes.push(std::move(figures));
  }
  return Field::object(
      {{"unstable", is_unstable()}, {"cycles", cycles_.front()}, {"classes", classes}});
}

}  // namespace flitsim::booksim
