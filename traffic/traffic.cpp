#include "traffic/traffic.h"

#include <utility>
#include <vector>

#include "core/setting.h"
#include "core/topology/topology.h"
#include "traffic/mixed.h"

namespace flitsim {
namespace {

std::unique_ptr<Traffic> build_entry(const Value& spec, const Traffic::Context& context,
                                     Value& used) {
  auto built = context.setting.registry.build<Traffic>(spec, context);
  used = std::move(built.used);
  return std::move(built.product);
}

}  // namespace

Fluctuation Traffic::fluctuation(Node node) const {
  const auto words = static_cast<double>(largest_message().count);
  return Fluctuation::of_stream(load(node), {words, words * words, words * words * words * words});
}

void Traffic::open_loop_senders_to(Node destination, const Visitor& visit) const {
  if (!finite() && !throttled()) senders_to(destination, visit);
}

std::unique_ptr<Traffic> build_traffic(const Value& spec, const Traffic::Context& context,
                                       Value& used) {
  if (!spec.is_list()) return build_entry(spec, context, used);
  if (spec.items().empty()) spec.reject("at least one kind of traffic");
  std::vector<std::unique_ptr<Traffic>> entries;
  std::vector<Value> all_used;
  for (const Value& item : spec.items()) {
    entries.push_back(build_entry(item, context, all_used.emplace_back()));
  }
  used = Value::list(std::move(all_used), spec.place());
  if (entries.size() == 1) return std::move(entries.front());
  return mix_traffic(std::move(entries), context.topology.graph.nodes());
}

}  // namespace flitsim
