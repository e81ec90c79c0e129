#include "sim/model/prediction.h"

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include "core/random.h"
#include "tests/sim/sandbox.h"

namespace flitsim {
namespace {

using testing::HasSubstr;

Field predict(const std::string& config, const std::vector<std::string>& settings = {}) {
  return Sandbox().json("predict", "{" + config + "}", setting(settings));
}

TEST(Prediction, ALoneQueueWaitsAsPollaczekAndKhinchineSay) {
  const std::string line =
      "topology: {type: line, nodes: 2}, traffic: {type: permutation, map: [1, 0], load: 0.7}";
  const auto wait = [&](const char* size, const char* injection) {
    return predict(line, {fmt::format("traffic.size={}", size),
                          fmt::format("traffic.injection={}", injection)})["breakdown.source_wait"]
        .number();
  };
  EXPECT_NEAR(wait("100", "poisson"), 0.7 * 100 / (2 * 0.3), 1e-9);
  EXPECT_NEAR(wait("100", "bernoulli"), 0.7 * 99 / (2 * 0.3), 1e-9);
  EXPECT_NEAR(wait("[2, 18]", "poisson"), 0.07 * 164 / (2 * 0.3), 1e-9);
  EXPECT_NEAR(predict(line)["saturation_load"].number(), 1, 1e-9);
}

TEST(Prediction, AnOutputQueuedSwitchWaitsAsKarolSays) {
  for (const int ports : {2, 16, 256}) {
    for (const double load : {0.3, 0.9}) {
      const Field result = predict(fmt::format(
          "topology: {{type: crossbar, nodes: {}}}, router: {{type: output_queued, output_buffer: "
          "100000}}, traffic: {{type: uniform, include_self: true, load: {}}}",
          ports, load));
      EXPECT_NEAR(result["latency.mean"].number() - result["model.mean"].number(),
                  (ports - 1.0) / ports * load / (2 * (1 - load)), 1e-9);
      EXPECT_NEAR(result["saturation_load"].number(), 1, 1e-9);
    }
  }
}

TEST(Prediction, TheDefaultOutputBufferHardlyLimitsASwitch) {
  const Field result = predict(
      "topology: {type: crossbar, nodes: 16}, router: {type: output_queued}, "
      "traffic: {type: uniform, include_self: true, load: 0.95}");
  EXPECT_NEAR(result["latency.mean"].number(), 3 + (15.0 / 16 * 0.95 / 0.1), 0.01);
  EXPECT_GT(result["saturation_load"].number(), 0.98);
}

TEST(Prediction, HeadOfLineBlockingLimitsALargeSwitch) {
  const Field result =
      predict("topology: {type: crossbar, nodes: 256}, traffic: {type: uniform, load: 0.6}");
  EXPECT_NEAR(result["saturation_load"].number(), 2 - std::sqrt(2), 0.003);
  EXPECT_TRUE(result["latency.mean"].is_null());
  EXPECT_TRUE(result["breakdown"].is_null());
}

TEST(Prediction, AtZeroLoadItIsTheMeanOfLoneMessages) {
  for (const char* network :
       {"topology: {type: mesh, dims: [3, 2]}, timing: {ts: 7, th: 2, tw: 0.5}",
        "topology: {type: mesh, dims: [3, 2], links: {dim_1: {th: 5, tw: 3}}}",
        "topology: {type: mesh, dims: [3, 2], links: {dim_1: {th: 9}}}",
        "topology: {type: ring, nodes: 6}, framing: {packet: 2}, "
        "router: {classes: 2, pipeline: {vc_delay: 1}}",
        "topology: {type: ring, nodes: 6}, timing: {th: 3}, router: {buffer: 2}",
        "topology: {type: star, nodes: 6}, switching: store_and_forward, framing: {packet: 4}",
        "topology: {type: mesh, dims: [3, 2], terminals: true}, router: {pipeline: {vc_delay: 2}}",
        "topology: {type: crossbar, nodes: 6}, router: {type: output_queued, buffer: 2}, "
        "timing: {th: 3}"}) {
    std::string list;
    for (int pair = 0; pair < 36; ++pair) {
      if (pair / 6 == pair % 6) continue;
      list +=
          fmt::format("{{src: {}, dst: {}, size: 11, at: {}}},", pair / 6, pair % 6, 500 * pair);
    }
    const Field alone = Sandbox().json(
        "run", fmt::format("{{{}, traffic: {{type: messages, list: [{}]}}}}", network, list));
    EXPECT_NEAR(
        predict(fmt::format("{}, traffic: {{type: uniform, size: 11}}", network))["latency.mean"]
            .number(),
        alone["latency.mean"].number(), 1e-9)
        << network;
  }
}

TEST(Prediction, ValiantsPhasesJoinIntoWholePaths) {
  // On a line of 4, a node is 1.25 links from a random one on average, and there are two phases.
  const Field result = predict(
      "topology: {type: line, nodes: 4}, routing: valiant, traffic: {type: uniform, load: 0}");
  EXPECT_NEAR(result["latency.mean"].number(), 2.5 + 1, 1e-9);
}

TEST(Prediction, FlowsAndListsKeepTheirOwnSizesAndRates) {
  const std::string network = "topology: {type: line, nodes: 2}, traffic: ";
  const Field flows =
      predict(network +
              "{type: flows, injection: poisson, list: [{src: 0, dst: 1, size: 2, load: 0.1}, "
              "{src: 0, dst: 1, size: 20, load: 0.4}]}");
  const double squares = (0.05 * 4) + (0.02 * 400);
  EXPECT_NEAR(flows["breakdown.source_wait"].number(), squares / (2 * 0.5), 1e-9);
  EXPECT_NEAR(flows["model.mean"].number(), 1 + (0.5 / 0.07), 1e-9);
  const Field list = predict(network +
                             "[{type: uniform, injection: poisson, size: 2, load: 0.1}, "
                             "{type: uniform, injection: poisson, size: 20, load: 0.4}]");
  EXPECT_NEAR(list["latency.mean"].number(), flows["latency.mean"].number(), 1e-9);
}

TEST(Prediction, NamesTheBottleneck) {
  const std::string mesh = "topology: {type: mesh, dims: [4, 4]}, traffic: ";
  EXPECT_THAT(predict(mesh + "{type: uniform, destinations: 5, load: 0.01}")["bottleneck"].text(),
              HasSubstr("ejection port of 5"));
  const Field slow = predict(mesh + "{type: uniform, size: 4, load: 0.01}",
                             {"topology.link_overrides=[{between: [1, 2], tw: 10}]"});
  EXPECT_THAT(slow["bottleneck"].text(),
              testing::ContainsRegex("link from (1 .* to 2 |2 .* to 1 )"));
}

TEST(Prediction, SaysWhyItDoesNotApply) {
  const std::string config =
      "{topology: {type: mesh, dims: [4, 4]}, traffic: {type: uniform, load: 0.1}}";
  for (const auto& [change, reason] :
       {std::pair{"routing=adaptive", "oblivious"},
        {"router.type=deflection", "routers"},
        {"switching=circuit", "circuit"},
        {"traffic.reply=4", "'reply'"},
        {"traffic.injection=on_off", "bernoulli or poisson"},
        {"traffic.until=100", "ends"},
        {"traffic={type: collective, op: broadcast, size: 4}", "ends"}}) {
    const Outcome outcome = Sandbox().command("predict", config, setting({change}));
    EXPECT_EQ(outcome.exit_code, 2) << change;
    EXPECT_THAT(outcome.err, HasSubstr(reason)) << change;
  }
}

TEST(Prediction, RunsSearchesAndValidationUseIt) {
  const Sandbox box;
  const std::string config =
      "{topology: {type: mesh, dims: [3, 3]}, traffic: {type: uniform, size: 4, load: 0.3}, "
      "run: {limit: 4000}}";
  const Field predicted = box.json("predict", config);
  EXPECT_EQ(box.json("run", config)["model.under_load"], predicted["latency.mean"]);
  EXPECT_THAT(box.command("run", config).out, HasSubstr("queueing theory"));
  EXPECT_TRUE(box.json("run", config, setting({"routing=adaptive"}))["model.under_load"].is_null());
  const double saturation = predicted["saturation_load"].number();
  EXPECT_NEAR(box.json("saturate", config)["trials.0.load"].number(), 1.1 * saturation, 1e-6);
  const Field checked = box.json("validate", config)["prediction"];
  EXPECT_NEAR(checked["points.0.load"].number(), 0.4 * saturation, 1e-6);
  EXPECT_LT(std::abs(checked["points.0.error"].number()), 0.1);
}

TEST(Prediction, TheShortRunsOfASweepShareOneModel) {
  const Sandbox box;
  const std::string network =
      "topology: {type: mesh, dims: [16, 16]}, traffic: {type: uniform, size: 4, load: 0.02}, "
      "run: {warmup: 50, measure: 100}";
  ASSERT_TRUE(box.json("run", "{" + network + "}")["model.under_load"].is_null());
  box.json("sweep", "{" + network + ", sweep: {traffic.load: [0.02, 0.05]}}",
           {"--out", box.path("out")});
  for (const char* load : {"traffic.load=0.02", "traffic.load=0.05"}) {
    const std::string latency =
        fmt::format("{}", predict(network, {load})["latency.mean"].number());
    EXPECT_THAT(box.read("out/results.csv"), HasSubstr("," + latency.substr(0, 7)));
  }
}

TEST(Prediction, SprayedPacketsQueueInSmallerBatches) {
  const std::string config =
      "topology: {type: leaf_spine, leaves: 4, spines: 8, hosts: 8}, framing: {packet: 2}, "
      "traffic: {type: uniform, size: 32, load: 0.5}, run: {warmup: 1000, measure: 12000}";
  const double simulated = Sandbox().json("run", "{" + config + "}")["latency.mean"].number();
  EXPECT_NEAR(predict(config)["latency.mean"].number(), simulated, 0.1 * simulated);
}

TEST(Prediction, SharingHidesStallsOnLongPaths) {
  const std::string config =
      "topology: {type: fat_tree, arity: 2, levels: 4}, router: {vcs: 4, buffer: 4}, "
      "traffic: {type: uniform, size: 8, load: 0.5}, run: {warmup: 1000, measure: 10000}";
  const double simulated = Sandbox().json("run", "{" + config + "}")["latency.mean"].number();
  EXPECT_NEAR(predict(config)["latency.mean"].number(), simulated, 0.1 * simulated);
}

TEST(Prediction, FlowsThatTakeTurnsFillTheirLinks) {
  // Two flows share each link, and one of them meets a new flow on the next.
  const std::string config =
      "topology: {type: torus, dims: [6, 2]}, router: {vcs: 2}, run: {limit: 4000}, "
      "traffic: {type: permutation, function: {type: shift, by: 2}, size: 8, load: 0.1}";
  const double simulated =
      Sandbox().json("saturate", "{" + config + "}")["saturation_load"].number();
  EXPECT_NEAR(predict(config)["saturation_load"].number(), simulated, 0.1 * simulated);
}

TEST(Prediction, HeadDelaysInARowDoNotAddUp) {
  for (const int size : {2, 4, 16}) {
    const Field result = predict(
        fmt::format("topology: {{type: line, nodes: 2, terminals: true}}, router: {{vcs: 1, "
                    "buffer: 8, pipeline: "
                    "{{route_delay: 1, vc_delay: 1}}}}, traffic: {{type: uniform, size: {}}}",
                    size));
    EXPECT_NEAR(size / result["saturation_load"].number(), size + 2, 0.005 * (size + 2));
  }
}

TEST(Prediction, ASharedInputDrawsMessagesOut) {
  const std::string config =
      "topology: {type: fat_tree, arity: 4, levels: 2}, router: {vcs: 4, buffer: 4}, "
      "traffic: {type: uniform, size: 4, load: 0.4}, run: {warmup: 500, measure: 4000}";
  const double simulated = Sandbox().json("run", "{" + config + "}")["breakdown.stalled"].number();
  EXPECT_NEAR(predict(config)["breakdown.stalled"].number(), simulated, 0.3 * simulated);
}

TEST(Prediction, RefusesTablesThatWouldFillTheMemory) {
  const Outcome outcome = Sandbox().command(
      "predict", "{topology: {type: crossbar, nodes: 10000}, traffic: {type: uniform, load: 0.1}}");
  EXPECT_THAT(outcome.err, HasSubstr("ten million entries"));
}

std::string random_config(std::uint64_t seed) {
  Random random(seed, 0, Purpose::route);
  const auto any = [&](std::initializer_list<const char*> choices) {
    return *(choices.begin() + random.below(choices.size()));
  };
  std::string config = any({"{type: mesh, dims: [4, 4]}", "{type: torus, dims: [4, 4]}",
                            "{type: hypercube, dimension: 4}", "{type: crossbar, nodes: 16}",
                            "{type: fat_tree, arity: 4, levels: 2}", "{type: omega, nodes: 16}",
                            "{type: mesh, dims: [4, 4]}, routing: valiant"});
  config += any({"", "", ", switching: cut_through", ", switching: store_and_forward"});
  config += any({", router: {vcs: 2", ", router: {vcs: 4"});
  config += any({"}", ", pipeline: {vc_delay: 1, switch_delay: 1}}", ", type: output_queued}"});
  config += any({", traffic: {type: uniform", ", traffic: {type: hotspot, nodes: 3, fraction: 0.1",
                 ", traffic: {type: permutation, function: bit_reversal"});
  config += any({", size: 1", ", size: 4", ", size: 8", ", size: [1, 5]"});
  return fmt::format("{{seed: {}, topology: {}, load: 0.01}}}}", seed, config);
}

TEST(Prediction, FollowsSimulationOnRandomNetworks) {
  std::vector<double> errors;
  for (std::uint64_t seed = 1; seed <= 24; ++seed) {
    const Sandbox box;
    const std::string config = random_config(seed);
    const double saturation = box.json("predict", config)["saturation_load"].number();
    const Field run =
        box.json("run", config,
                 setting({fmt::format("traffic.load={}", saturation * (seed % 2 == 0 ? 0.4 : 0.6)),
                          "run={warmup: 300, measure: 3000}"}));
    errors.push_back(
        std::abs((run["model.under_load"].number() / run["latency.mean"].number()) - 1));
  }
  std::ranges::sort(errors);
  EXPECT_LT(errors[errors.size() / 2], 0.03);
  EXPECT_LT(errors[errors.size() * 9 / 10], 0.1);
}

TEST(Prediction, FollowsSimulationCloseToSaturation) {
  for (const std::uint64_t seed : {31, 32, 33, 34}) {
    const Sandbox box;
    const std::string config = random_config(seed);
    const double saturation =
        box.json("saturate", config, setting({"run.limit=2000"}))["saturation_load"].number();
    const Field run = box.json("run", config,
                               setting({fmt::format("traffic.load={}", 0.8 * saturation),
                                        "run={warmup: 1000, measure: 8000}"}));
    EXPECT_NEAR(box.json("predict", config)["saturation_load"].number() / saturation, 1, 0.15);
    EXPECT_NEAR(run["model.under_load"].number() / run["latency.mean"].number(), 1, 0.2) << config;
  }
}

TEST(Prediction, LatencyRisesWithLoadUpToSaturation) {
  for (std::uint64_t seed = 100; seed < 130; ++seed) {
    const Scenario scenario(Config{parse_yaml(random_config(seed), "test"), {}}, test_registry());
    const QueueingModel model(scenario);
    const double saturation = model.saturation().load;
    double before = 0;
    for (const double share : {0.0, 1e-6, 0.2, 0.5, 0.9, 0.99}) {
      const Prediction prediction = model.at(share * saturation).value_or(Prediction{});
      EXPECT_GE(prediction.latency(), before - 1e-9) << random_config(seed) << share;
      EXPECT_GE(std::min({prediction.source_wait, prediction.blocked, prediction.stalled}), 0);
      before = prediction.latency();
    }
    EXPECT_FALSE(model.at(1.01 * saturation)) << random_config(seed);
  }
}

}  // namespace
}  // namespace flitsim
