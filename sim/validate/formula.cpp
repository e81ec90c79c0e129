#include "sim/validate/formula.h"

#include <algorithm>

#include "sim/config/keys.h"
#include "sim/model/buffers.h"
#include "sim/model/latency.h"

namespace flitsim {
namespace {

/// Whether buffers are short, on a network for which the stall that they cause has a closed form.
bool has_stall_term(const NetworkSetup& network) {
  const Framing& framing = network.framing;
  return buffer_that_ends_stalls(network) && LatencyModel(network).has_equal_links() &&
         !network.mode.whole_packets && !framing.packet && framing.header == Words{0} &&
         network.timing.header_delay == Tick{0} && router_latency(network) == Tick{0};
}

/// Whether each packet after the first falls behind by its own header delay, and by nothing else.
bool has_header_term(const NetworkSetup& network) {
  return network.timing.header_delay > Tick{0} && !network.mode.stores &&
         network.framing.packets(network.largest_message) > 1 &&
         LatencyModel(network).has_equal_links() && !buffer_that_ends_stalls(network);
}

Tick stall(const NetworkSetup& network, Words size) {
  if (has_header_term(network)) {
    return network.timing.header_delay * (network.framing.packets(size) - 1);
  }
  if (!has_stall_term(network)) return {};
  const LinkTiming& link = network.timing.links.front();
  const Tick covered = link.tw * network.framing.flit.count * network.buffer;
  return std::max(Tick{0}, link.th + link.credit_delay - covered) *
         ((network.framing.flits(size) - 1) / network.buffer);
}

}  // namespace

TestedFormula::TestedFormula(const Config& config, const Scenario& scenario) {
  const Value* text = config.root.find(key::kModel.name);
  if (text == nullptr || text->is_null()) return;
  users_.emplace(*text, std::vector<std::string>{"ts", "th", "tw", "l", "m", "p"});
  const Clock& clock = scenario.clock();
  const Timing& timing = scenario.timing();
  const LinkTiming& link =
      LatencyModel(scenario.network()).has_equal_links() ? timing.links.front() : timing.base;
  variables_ = {{"ts", clock.units(timing.ts)},
                {"th", clock.units(link.th)},
                {"tw", clock.units(link.tw)},
                {"p", scenario.topology().graph.nodes()}};
}

std::string TestedFormula::text(const Scenario& run) const {
  if (users_) return users_->text();
  std::string form = LatencyModel(run.network()).formula();
  if (has_header_term(run.network())) return form + " + (k-1)*header_delay";
  if (!has_stall_term(run.network())) return form;
  return form + " + floor((F-1)/B)*max(0, th + credit_delay - B*tf)";
}

double TestedFormula::latency(const MessageRecord& record, const Scenario& run) {
  if (users_) {
    variables_["l"] = record.hops;
    variables_["m"] = static_cast<double>(record.message.size.count);
    return (*users_)(variables_);
  }
  const Tick behind = record.hops > 0 ? stall(run.network(), record.message.size) : Tick{0};
  return run.clock().units(record.model + behind);
}

}  // namespace flitsim
