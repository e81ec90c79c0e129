#pragma once

#include <string>
#include <vector>

#include "sim/booksim/sampling.h"
#include "sim/fields/field.h"

namespace flitsim::booksim {

/// The figures of a config's runs, under the labels that BookSim prints.
class Report {
 public:
  /// The settings outlive it.
  Report(const Settings& settings, const Translation& translation);

  /// No run follows an unstable one.
  void add_run(const SampledRun& run);
  bool is_unstable() const { return !instability_.empty(); }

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
  /// The classes that `measure_stats` asks for.
  std::vector<std::size_t> measured_;
  bool prints_csv_;
  std::vector<std::vector<Figures>> runs_;
  std::vector<double> cycles_;
  /// Why BookSim would have given up, if it would.
  std::string instability_;
};

}  // namespace flitsim::booksim
