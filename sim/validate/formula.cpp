#include "sim/validate/formula.h"

#include "sim/config/keys.h"
#include "sim/model/latency.h"

namespace flitsim {

UsersFormula::UsersFormula(const Config& config, const Scenario& scenario) {
  const Value* text = config.root.find(key::kModel.name);
  if (text == nullptr || text->is_null()) return;
  formula_.emplace(*text, std::vector<std::string>{"ts", "th", "tw", "l", "m", "p"});
  const Clock& clock = scenario.clock();
  const Timing& timing = scenario.timing();
  const LinkTiming& link =
      LatencyModel(scenario.network()).has_equal_links() ? timing.links.front() : timing.base;
  variables_ = {{"ts", clock.units(timing.ts)},
                {"th", clock.units(link.th)},
                {"tw", clock.units(link.tw)},
                {"p", scenario.topology().graph.nodes()}};
}

const std::string& UsersFormula::text() const { return formula_.value().text(); }

double UsersFormula::latency(const MessageRecord& record) {
  variables_["l"] = record.hops;
  variables_["m"] = static_cast<double>(record.message.size.count);
  return formula_.value()(variables_);
}

}  // namespace flitsim
