#pragma once

#include <optional>
#include <string>

#include "sim/config/scenario.h"
#include "sim/experiment/result.h"
#include "sim/model/expression.h"

namespace flitsim {

/// The config's `model`: a latency formula that takes the place of the network's closed form.
class UsersFormula {
 public:
  /// The scenario is the config's.
  UsersFormula(const Config& config, const Scenario& scenario);

  bool is_given() const { return formula_.has_value(); }
  /// These two need a formula. The latency is in units of the clock.
  const std::string& text() const;
  double latency(const MessageRecord& record);

 private:
  std::optional<Expression> formula_;
  Variables variables_;
};

}  // namespace flitsim
