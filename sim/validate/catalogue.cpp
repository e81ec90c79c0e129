#include "sim/validate/catalogue.h"

#include <fmt/core.h>

#include <array>
#include <limits>
#include <utility>

#include "sim/experiment/experiment.h"
#include "sim/output/result_fields.h"
#include "sim/sweep/workers.h"

namespace flitsim {
namespace {

constexpr double kNoFigure = std::numeric_limits<double>::quiet_NaN();

double number_of(const Field& figure) { return figure.is_null() ? kNoFigure : figure.number(); }

Shape shape(const std::string& topology, int nodes) {
  return {fmt::format("topology: {{type: {}}}", topology), nodes};
}

/// The model is left to the caller if the claim has a formula.
Check::Case simulate(const Claim& claim, const Trial& trial, const Registry& registry) {
  Check::Case outcome{claim.formula, kNoFigure, kNoFigure, "{" + trial.settings + "}"};
  try {
    const Scenario scenario({parse_yaml(outcome.settings, claim.name)}, registry);
    if (!claim.formula.empty()) {
      outcome.simulated = claim.measure(scenario);
      return outcome;
    }
    const Field result = result_fields(run_experiment(scenario), scenario);
    if (result["completion"].is_null()) return outcome;
    outcome.formula = result["completion.formula"].text();
    outcome.model = result["completion.model"].number();
    outcome.simulated = result["completion.time"].number();
  } catch (const InputError& error) {
    // A stuck schedule is a failed check, not the user's mistake.
    outcome.settings += fmt::format(" # {}", error.what());
  }
  return outcome;
}

}  // namespace

Measurer field(std::string path) {
  return [path = std::move(path)](const Scenario& scenario) {
    return number_of(result_fields(run_experiment(scenario), scenario)[path]);
  };
}

Trial Machine::trial(const std::string& settings, Variables more) const {
  more.insert({{"ts", ts}, {"th", th}, {"tw", tw}, {"m", m}});
  return {fmt::format("timing: {{ts: {}, th: {}, tw: {}}}, {}", ts, th, tw, settings),
          std::move(more)};
}

std::span<const Machine> machines() {
  static constexpr auto kMachines = std::to_array<Machine>(
      {{0, 40, 1, 1}, {12.5, 0, 0.018, 250}, {1, 0.5, 7, 33}, {100, 3, 2, 16}});
  return kMachines;
}

Shape Shape::ring(int nodes) { return shape(fmt::format("ring, nodes: {}", nodes), nodes); }
Shape Shape::line(int nodes) { return shape(fmt::format("line, nodes: {}", nodes), nodes); }
Shape Shape::torus(int side) {
  return shape(fmt::format("torus, dims: [{0}, {0}]", side), side * side);
}
Shape Shape::mesh(int side) {
  return shape(fmt::format("mesh, dims: [{0}, {0}]", side), side * side);
}
Shape Shape::hypercube(int dimension) {
  return shape(fmt::format("hypercube, dimension: {}", dimension), 1 << dimension);
}
Shape Shape::binary_switch_tree(int height) {
  return shape(fmt::format("switch_tree, arity: 2, height: {}", height), 1 << height);
}

std::vector<Claim> catalogue() {
  std::vector<Claim> all;
  for (const auto part :
       {message_claims, collective_claims, program_claims, load_claims, router_claims}) {
    for (Claim& claim : part()) all.push_back(std::move(claim));
  }
  return all;
}

std::vector<Check> check_claims(const std::vector<Claim>& claims, const Registry& registry,
                                int jobs, Log& log) {
  std::vector<std::pair<const Claim*, const Trial*>> work;
  for (const Claim& claim : claims) {
    for (const Trial& trial : claim.trials) work.emplace_back(&claim, &trial);
  }
  std::vector<Check::Case> outcomes(work.size());
  for_each_index(work.size(), jobs, "validating", log, [&](std::size_t index) {
    outcomes[index] = simulate(*work[index].first, *work[index].second, registry);
  });

  std::vector<Check> checks;
  auto outcome = outcomes.begin();
  for (const Claim& claim : claims) {
    std::optional<Expression> formula;
    if (!claim.formula.empty()) {
      std::vector<std::string> names;
      for (const auto& [name, value] : claim.trials.front().symbols) names.push_back(name);
      formula.emplace(Value::scalar(claim.formula), names);
    }
    Check& check = checks.emplace_back(Check{claim.name, claim.tolerance});
    for (const Trial& trial : claim.trials) {
      if (formula) outcome->model = (*formula)(trial.symbols);
      check.add(std::move(*outcome++));
    }
  }
  return checks;
}

}  // namespace flitsim
