#include "tests/traffic/bench.h"

#include <algorithm>
#include <cstdlib>
#include <fstream>

#include "traffic/ideal_network.h"

namespace flitsim {
namespace {

bool skip(std::string_view& text, char mark) {
  while (text.starts_with(' ')) text.remove_prefix(1);
  if (!text.starts_with(mark)) return false;
  text.remove_prefix(1);
  return true;
}

Value parse_next(std::string_view& text) {
  if (skip(text, '[')) {
    Value list = Value::list();
    for (; !skip(text, ']'); skip(text, ',')) list.items().push_back(parse_next(text));
    return list;
  }
  if (skip(text, '{')) {
    Value map = Value::map();
    for (; !skip(text, '}'); skip(text, ',')) {
      const Value key = parse_next(text);
      skip(text, ':');
      map.append(key.text(), parse_next(text));
    }
    return map;
  }
  const std::string_view word = text.substr(0, text.find_first_of(",:]}"));
  text.remove_prefix(word.size());
  return Value::scalar(std::string(word));
}

class OneHop final : public IdealNetwork {
 public:
  explicit OneHop(LinkTiming link) : link_(link) {}
  std::vector<Carried> carried;

 protected:
  Transit carry(const Message& message, Tick start) override {
    const Tick sent = link_.tw * message.size.count;
    carried.push_back({message, start, start + sent + link_.th});
    return {sent, sent + link_.th};
  }

 private:
  LinkTiming link_;
};

}  // namespace

Value parse_spec(std::string_view text) { return parse_next(text); }

Bench::Bench(std::string_view topology_spec, const Framing& framing)
    : setting{registry, times, findings, framing} {
  std::string directory = std::filesystem::temp_directory_path() / "flitsim-traffic-XXXXXX";
  setting.directory = mkdtemp(directory.data());
  add_core_components(registry);
  add_traffic_components(registry);
  topology = registry.build<Topology>(parse_spec(topology_spec), setting).product;
}

Bench::~Bench() { std::filesystem::remove_all(setting.directory); }

const Traffic& Bench::build(std::string_view spec) {
  run.reset();
  traffic = build_traffic(parse_spec(spec), {setting, *topology, store_and_forward}, used);
  return *traffic;
}

std::unique_ptr<TrafficRun> Bench::start() const {
  WorkloadSetup setup{times.clock(), timing};
  setup.timing.links.assign(topology->link_classes.size(), timing.base);
  return traffic->start(setup);
}

std::vector<Carried> Bench::play(std::string_view spec, Tick limit) {
  build(spec);
  run = start();
  return play_run(limit);
}

std::vector<Carried> Bench::play_run(Tick limit) {
  OneHop network(timing.base);
  network.run(*run, topology->graph.nodes(), true, limit);
  std::sort(network.carried.begin(), network.carried.end(),
            [](const Carried& a, const Carried& b) { return a.message.id < b.message.id; });
  return std::move(network.carried);
}

std::string Bench::refusal(std::string_view spec) {
  try {
    play(spec, Tick{1000});
  } catch (const InputError& error) {
    return error.what();
  }
  return "accepted";
}

void Bench::write(std::string_view name, std::string_view content) const {
  std::ofstream(setting.directory / name, std::ios::binary) << content;
}

}  // namespace flitsim
