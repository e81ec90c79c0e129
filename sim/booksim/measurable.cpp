#include "sim/booksim/measurable.h"

#include <span>

namespace flitsim::booksim {
namespace {

std::span<const Value> entries_of(const Value& traffic) {
  return traffic.is_list() ? std::span(traffic.items()) : std::span(&traffic, 1);
}

std::string text_at(const Value& entry, std::string_view key) {
  const Value* value = entry.find(key);
  return value == nullptr || value->is_null() ? "" : to_yaml(*value);
}

}  // namespace

void refuse_to_measure(std::string_view what) {
  throw InputError(fmt::format(
      "--set: BookSim's statistics cannot measure {}; give the output of --yaml to flitsim run",
      what));
}

void require_measurable(const Scenario& scenario) {
  const NetworkSetup& network = scenario.network();
  for (Node node; node.index < network.graph->nodes(); ++node.index) {
    if (network.graph->hangs_off_switch(node)) continue;
    refuse_to_measure(fmt::format("the {}, whose nodes are routers: it needs topology.terminals",
                                  scenario.topology().description));
  }
  if (scenario.run().limit) refuse_to_measure("a run that run.limit ends");
  if (network.multicast) refuse_to_measure("multicasts");
  for (const MessageProtocol& protocol : network.timing.protocols) {
    if (protocol.rendezvous || protocol.acknowledge || protocol.payload < protocol.of) {
      refuse_to_measure("timing.protocols with rendezvous, acknowledge or efficiency");
    }
  }
  const Framing& framing = network.framing;
  if (framing.packets(network.largest_message) > 1) {
    refuse_to_measure("messages that framing.packet splits");
  }
  if (framing.flit != Words{1} || framing.header != Words{0}) {
    refuse_to_measure("a framing.header, or a framing.flit of several words");
  }
}

void require_same_classes(const Value& translated, const Value& traffic, Mode mode) {
  const std::span<const Value> classes = entries_of(translated);
  const std::span<const Value> entries = entries_of(traffic);
  if (entries.size() != classes.size()) {
    refuse_to_measure(fmt::format("traffic of {} {} with classes = {}", entries.size(),
                                  entries.size() == 1 ? "entry" : "entries", classes.size()));
  }
  const auto require_same = [&](std::string_view key, std::string_view owner) {
    for (std::size_t index = 0; index < entries.size(); ++index) {
      if (text_at(entries[index], key) == text_at(classes[index], key)) continue;
      refuse_to_measure(fmt::format("a traffic.{} that does not follow from {}", key, owner));
    }
  };
  require_same("reply", "use_read_write");
  if (mode != Mode::batch) return;
  for (const char* key : {"count", "count_replies", "sources"})
    require_same(key, "the batch's keys");
}

}  // namespace flitsim::booksim
