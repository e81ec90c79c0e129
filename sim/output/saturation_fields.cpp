#include "sim/output/saturation_fields.h"

#include "sim/model/load_unit.h"

namespace flitsim {

Field saturation_fields(const SaturationSearch& search, const Scenario& scenario) {
  Field trials = Field::list();
  std::int64_t visits = 0;
  for (const LoadTrial& trial : search.trials) {
    trials.push(Field::object({{"load", trial.load},
                               {"status", name_of(trial.status)},
                               {"accepted", trial.accepted},
                               {"shortfall", trial.shortfall.mean},
                               {"drift", trial.drift.mean},
                               {"time", Field::time(trial.time, scenario.clock())}}));
    visits += trial.flit_visits;
  }
  const bool found = search.saturation_load.has_value();
  return Field::object(
      {{"saturation_load", search.saturation_load},
       {"interval", found ? Field::object({{"low", search.low}, {"high", search.high}}) : Field()},
       {"limited_by", found ? Field(search.limited_by) : Field()},
       {"set_load", found ? Field(search.set_load) : Field()},
       {"jammed_load", search.jammed_load},
       {"bound", search.bound},
       {"predicted", search.predicted},
       {"throughput", Field::object({{"saturation", throughput(search.saturation_load, scenario)},
                                     {"bound", throughput(search.bound, scenario)}})},
       {"trials", trials},
       {"performance", Field::object({{"flit_visits", visits}})}});
}

}  // namespace flitsim
