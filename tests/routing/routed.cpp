#include "tests/routing/routed.h"

#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <set>
#include <sstream>

#include "core/topology/build.h"
#include "routing/analysis/reachability.h"
#include "routing/build.h"

namespace flitsim {
namespace {

const Registry& routing_registry() {
  static const Registry kRegistry = [] {
    Registry all;
    add_core_components(all);
    add_routing_components(all);
    return all;
  }();
  return kRegistry;
}

Value spec_of(const std::string& text) {
  std::istringstream words(text);
  std::string word;
  words >> word;
  Value spec = Value::map();
  spec.set("type", Value::scalar(word));
  while (words >> word) {
    std::istringstream parts(word);
    std::string key;
    std::getline(parts, key, '=');
    std::vector<Value> items;
    for (std::string item; std::getline(parts, item, ',');) items.push_back(Value::scalar(item));
    spec.set(key, items.size() == 1 ? items.front() : Value::list(items));
  }
  return spec;
}

/// A file that lasts as long as this does.
struct TemporaryFile {
  explicit TemporaryFile(const std::string& text) { std::ofstream(path) << text; }
  ~TemporaryFile() { std::filesystem::remove(path); }

  std::filesystem::path path =
      std::filesystem::temp_directory_path() / (std::to_string(getpid()) + "-routes.csv");
};

void walk(const Routed& network, const Header& header, Routed::Path path,
          std::set<Routed::Path>& found) {
  path.push_back(header.at.index);
  if (header.arrived()) {
    found.insert(path);
    return;
  }
  Candidates candidates;
  network.routing().route(header, candidates);
  for (const Candidate& hop : candidates.all()) {
    const Vertex next = network.topology().graph.neighbor(header.at, hop.port);
    walk(network, {next, header.destination, hop.state}, path, found);
  }
}

}  // namespace

void Mapping::senders_to(Node destination, const Visitor& visit) const {
  for (Node source; source.index < destinations_.size(); ++source.index) {
    if (destinations_[source.index] == destination.index && source != destination) visit(source, 1);
  }
}

Routed::Routed(const std::string& topology, const std::string& routing, int vcs,
               const std::string& file)
    : topology_(build_topology(spec_of(topology), setting()).product) {
  add_routing(routing, vcs, file);
}

Routed::Routed(const Graph& graph, const std::string& routing, int vcs)
    : topology_(std::make_unique<Topology>(graph)) {
  add_routing(routing, vcs, "");
}

Routed::Routed(const Topology& topology, const std::string& routing, int vcs,
               const RouteTiming& timing)
    : topology_(std::make_unique<Topology>(topology)), timing_(timing) {
  add_routing(routing, vcs, "");
}

Setting Routed::setting() { return {routing_registry(), times_, findings_}; }

void Routed::add_routing(const std::string& routing, int vcs, const std::string& file) {
  Value spec = spec_of(routing);
  std::optional<TemporaryFile> saved;
  if (!file.empty()) spec.set("file", Value::scalar(saved.emplace(file).path.string()));
  routing_ = build_routing(spec, {setting(), *topology_, vcs, nullptr, timing_}).product;
  vcs_ = std::max(vcs, routing_->vc_classes());
}

Routed::Path Routed::path(std::uint32_t source, std::uint32_t destination) const {
  Path path = {source};
  for (const Trace::Step& step :
       trace_route(*topology_, *routing_, Node{source}, Node{destination}).steps) {
    path.push_back(topology_->graph.target(step.channel).index);
  }
  return path;
}

std::vector<Routed::Path> Routed::paths(std::uint32_t source, std::uint32_t destination) const {
  const Node from{source};
  const Node to{destination};
  std::set<Path> found;
  for (std::uint64_t which = 0; which < routing_->starts(from, to); ++which) {
    walk(*this, {from, to, routing_->start(from, to, which)}, {}, found);
  }
  return {found.begin(), found.end()};
}

DeadlockProof Routed::prove(bool whole_packets) const {
  return prove_deadlock_freedom({*topology_, *routing_, vcs_, whole_packets});
}

ChannelLoad Routed::load(const Demand& demand, int ports) const {
  const LinkTiming link{.tw = Tick{3}};
  const Timing timing{.base = link, .links = std::vector(topology_->link_classes.size(), link)};
  return channel_load({*topology_, *routing_, demand, timing, ports});
}

}  // namespace flitsim
