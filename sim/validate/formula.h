#pragma once

#include <optional>
#include <string>

#include "sim/config/scenario.h"
#include "sim/experiment/result.h"
#include "sim/model/expression.h"

namespace flitsim {

/// The latency formula under test: the config's `model`, or else the network's closed form.
class TestedFormula {
 public:
  /// The scenario is the config's, and outlives this.
  TestedFormula(const Config& config, const Scenario& scenario);

  bool is_users() const { return users_.has_value(); }
  /// Both are of a run on the config's network, whose clock and largest message may be its own.
  std::string text(const Scenario& run) const;
  double latency(const MessageRecord& record, const Scenario& run);

 private:
  std::optional<Expression> users_;
  Variables variables_;
};

}  // namespace flitsim
