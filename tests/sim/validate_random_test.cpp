// Lone messages on random networks must take the time that `validate` expects of them.

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "core/random.h"
#include "sim/validate/zero_load.h"
#include "tests/sim/examples.h"
#include "tests/soak.h"

namespace flitsim {
namespace {

class RandomNetwork {
 public:
  explicit RandomNetwork(int seed) : random_(seed, 0, Purpose::data) {}

  std::string yaml() {
    const bool pipelined = one_in(4);
    physical_ = one_in(8);
    std::string text = topology(pipelined);
    text += "\ntiming: {ts: " + time() + ", tw: " + word_time();
    const bool header_delay = !pipelined && one_in(4);
    text += header_delay ? ", th: " + of({"1", "2", "7"}) + unit() +
                               ", header_delay: " + of({"1", "0.5"}) + unit()
                         : ", th: " + time();
    text += sometimes(3, ", credit_delay: " + time());
    text += sometimes(2, ", switch_latency: " + time());
    text += "}\nframing: {word: 4B";
    text += sometimes(3, ", flit: " + of({"2", "3", "4"}));
    text += sometimes(3, ", packet: " + of({"1", "4", "5", "12"}));
    text += sometimes(4, ", header: " + of({"1", "2"}));
    text += "}\nrouter:\n  selection: " + of({"null", "null", "random"});
    text += sometimes(2, "\n  buffer: " + of({"1", "2", "3", "4", "8", "16"}));
    text += sometimes(3, "\n  vcs: " + of({"2", "3", "4", "8"}));
    if (pipelined) return text + pipeline();
    text += sometimes(4, "\n  ports: " + of({"2", "all"}));
    return text + "\nswitching: " +
           of({"wormhole", "wormhole", "cut_through", "store_and_forward", "circuit",
               "{type: circuit, acknowledge: true}"});
  }

 private:
  bool one_in(std::uint64_t count) { return random_.below(count) == 0; }
  std::string of(std::initializer_list<const char*> choices) {
    return *(choices.begin() + random_.below(choices.size()));
  }
  std::string sometimes(std::uint64_t count, const std::string& text) {
    return one_in(count) ? text : "";
  }
  std::string unit() const { return physical_ ? "ns" : ""; }
  std::string time() { return of({"0", "1", "1", "2", "3", "7", "0.5", "12.25", "170"}) + unit(); }
  std::string word_time() { return of({"1", "1", "1", "2", "0.25", "1.7", "0.018"}) + unit(); }

  std::string topology(bool pipelined) {
    std::string text = "topology: {type: ";
    std::string routing = of({"null", "null", "null", "null", "table", "valiant"});
    if (one_in(2)) {
      text += of({"mesh", "mesh", "torus", "hyperx"});
      text += ", dims: " + of({"[4, 3]", "[3, 2, 2]", "[2, 5]"});
      const std::string th = of({"1", "4", "9"}) + unit();
      text += sometimes(4, ", links: {dim_1: {th: " + th + ", tw: " + word_time() + "}}");
      text += sometimes(4, ", " + of({"terminals: true", "concentration: 2"}));
      if (one_in(4))
        routing = of({"adaptive", "o1turn", "west_first", "romm", "odd_even", "ugal", "up_down"});
    } else {
      text += of({"line, nodes: 5",
                  "ring, nodes: 7",
                  "ring, nodes: 5, unidirectional: true",
                  "hypercube, dimension: 3",
                  "star, nodes: 5",
                  "complete, nodes: 4",
                  "crossbar, nodes: 4",
                  "bus, nodes: 4",
                  "omega, nodes: 8",
                  "benes, nodes: 8",
                  "clos, n: 2, m: 3, r: 3",
                  "fat_tree, arity: 2, levels: 3",
                  "switch_tree, arity: 2, height: 2, fat: true",
                  "tree, arity: 2, height: 2",
                  "dragonfly, p: 2, a: 2, h: 1",
                  "hex, dims: [3, 3]",
                  "shuffle_exchange, nodes: 8",
                  "concentrated_mesh, k: 2",
                  "planes, count: 2, base: {type: crossbar, nodes: 3}",
                  "bus, nodes: 5, buses: 2",
                  "butterfly, radix: 2, stages: 3",
                  "chordal_ring, nodes: 12, chords: [4]",
                  "mesh, dims: [3, 3], failed_links: [[4, 5]]",
                  "clusters, outer: {type: ring, nodes: 3}, inner: {type: bus, nodes: 3}"});
    }
    if (!pipelined) text += sometimes(5, ", duplex: half");
    return text + "}\nrouting: " + routing;
  }

  std::string pipeline() {
    std::string text = "\n  pipeline: {allocator: " + of({"islip", "input_first", "wavefront"});
    for (const std::string key : {"route_delay", "vc_delay", "switch_delay", "credit_processing"}) {
      text += sometimes(2, ", " + key + ": " + of({"1", "1", "1", "2", "0.5"}) + unit());
    }
    for (const std::string key : {"speculative", "hold_switch", "wait_for_tail_credit", "clocked",
                                  "batched_stages", "direct_injection"}) {
      text += sometimes(8, ", " + key + ": true");
    }
    text += sometimes(8, ", " + of({"input_speedup: 2", "output_speedup: 2"}));
    return text + sometimes(8, ", internal_speedup: " + of({"2", "1.5"})) + "}";
  }

  Random random_;
  bool physical_ = false;
};

/// Skips the seeds whose settings do not go together.
void expect_no_alarm(int networks, const char* setting = nullptr) {
  std::int64_t cases = 0;
  std::int64_t without_form = 0;
  for (int seed = 0; networks > 0; ++seed) {
    const std::string text = RandomNetwork(seed).yaml();
    Config config{parse_yaml(text, "random")};
    if (setting != nullptr) apply_override(config.root, setting, with_examples());
    ZeroLoadStudy study;
    try {
      const Scenario scenario(config, with_examples(), Scenario::Extent::network);
      UsersFormula formula(config, scenario);
      study = study_zero_load(config, scenario, with_examples(), formula);
    } catch (const InputError&) {
      continue;
    }
    --networks;
    for (const Check& check : study.checks) {
      cases += check.cases;
      if (check.tolerance.at_least) without_form += check.cases;
    }
    const auto wrong = std::ranges::find(study.checks, false, &Check::ok);
    if (wrong == study.checks.end()) continue;
    ADD_FAILURE() << fmt::format("seed {}\n{}\n{}, {}: {} is {}, but it took {}", seed, text,
                                 wrong->name, wrong->shown.settings, wrong->shown.formula,
                                 wrong->shown.model, wrong->shown.simulated);
  }
  testing::Test::RecordProperty("cases", std::to_string(cases));
  testing::Test::RecordProperty("without_form", std::to_string(without_form));
  EXPECT_LT(without_form, cases / (setting == nullptr ? 8 : 3));
}

TEST(ValidateRandomNetworks, RaisesNoAlarmForPlugIns) {
  expect_no_alarm(60, "switching={type: fragment_free, flits: 2}");
  expect_no_alarm(20, "router.flow_control=atomic");
  expect_no_alarm(30, "router={type: oldest_first, delay: 2}");
}

TEST(ValidateRandomNetworks, RaisesNoAlarm) { expect_no_alarm(static_cast<int>(seeds(100))); }

}  // namespace
}  // namespace flitsim
