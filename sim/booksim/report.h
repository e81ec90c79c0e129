#pragma once

#include <string>
#include <vector>

#include "sim/booksim/statistics.h"
#include "sim/output/field.h"

namespace flitsim::booksim {

/// The figures of a config's runs, under the labels that BookSim prints.
class Report {
 public:
  /// The settings outlive it.
  Report(const Settings& settings, const Translation& translation);

  void add_run(const std::vector<Figures>& classes);
  /// Whether BookSim would have given up, because a class's latency is past `latency_thres`.
  bool is_unstable() const;

  /// Each figure is its mean over the runs.
  std::string text() const;
  Field fields() const;

 private:
  Figure mean(std::size_t traffic_class, std::size_t name) const;
  std::string line(std::string_view label, double value) const;
  std::string class_text(std::size_t traffic_class) const;
  std::string csv_line(std::size_t traffic_class) const;
  double packet_size(std::size_t traffic_class, Figures::Name flits, Figures::Name packets) const;

  const Settings& settings_;
  Mode mode_;
  std::vector<double> packet_rates_;
  /// The classes that `measure_stats` asks for, and the latency at which each is unstable.
  std::vector<std::size_t> measured_;
  std::vector<double> thresholds_;
  bool prints_csv_;
  std::vector<std::vector<Figures>> runs_;
};

}  // namespace flitsim::booksim
