#include <fmt/core.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <sstream>

#include "sim/validate/catalogue.h"
#include "tests/sim/sandbox.h"
#include "traffic/program/program.h"

namespace flitsim {
namespace {

using testing::HasSubstr;

Claim claim_named(const std::string& name) {
  std::vector<Claim> all = catalogue();
  const auto found = std::ranges::find(all, name, &Claim::name);
  if (found == all.end()) throw std::runtime_error("no claim is called " + name);
  return *found;
}

Check check(const Claim& claim, const Registry& registry = test_registry()) {
  std::ostringstream remarks;
  Log log(remarks, false);
  return check_claims({claim}, registry, 1, log).front();
}

/// The formula's symbols keep their values.
Claim rewritten(Claim claim,
                const std::function<std::pair<std::string, std::string>(Trial&)>& change) {
  for (Trial& trial : claim.trials) {
    const auto [before, after] = change(trial);
    trial.settings.replace(trial.settings.find(before), before.size(), after);
  }
  return claim;
}

TEST(Validate, TheWholeCataloguePasses) {
  const Outcome outcome = Sandbox::flitsim({"validate", "--json"});
  EXPECT_EQ(outcome.exit_code, 0);
  const Field result = outcome.json();
  std::string names;
  for (const Field& one : result["checks"].items()) {
    EXPECT_EQ(one["ok"], true) << one;
    EXPECT_GT(one["simulated"].number(), 0) << one;
    names += "\n" + one["name"].text();
    if (one["formula"] == "critical path") {
      EXPECT_THAT(one["name"].text(), HasSubstr("no contention"));
    }
  }
  for (const Registry::Entry& entry : test_registry().entries()) {
    if (entry.kind != Program::kKind || entry.info.name == "random_exchange") continue;
    EXPECT_THAT(names, HasSubstr(fmt::format("\n{},", entry.info.name)));
  }
}

TEST(Validate, AnOffByOneInWhatTheRouterIsGivenFails) {
  const auto one_more = [](const char* key, const char* symbol) {
    return [=](Trial& trial) {
      const double value = trial.symbols.at(symbol);
      return std::pair(fmt::format("{}: {}", key, value), fmt::format("{}: {}", key, value + 1));
    };
  };
  for (const char* name : {"wormhole", "store-and-forward", "all_gather, ring, ring"}) {
    for (const char* time : {"ts", "th"}) {
      const Check wrong = check(rewritten(claim_named(name), one_more(time, time)));
      EXPECT_EQ(wrong.failures, wrong.cases) << name;
      EXPECT_GT(wrong.shown.simulated, wrong.shown.model);
    }
  }
  EXPECT_FALSE(
      check(rewritten(claim_named("wormhole, short buffers"), one_more("buffer", "B"))).ok());
  EXPECT_FALSE(
      check(rewritten(claim_named("store-and-forward, packets"), one_more("packet", "P"))).ok());
  EXPECT_FALSE(check(rewritten(claim_named("head-of-line blocking, 2 ports"), [](Trial&) {
                 return std::pair<std::string, std::string>("nodes: 2", "nodes: 3");
               })).ok());
}

/// Rank `only`, or every rank, leaves out the last step.
SchedulePtr one_step_short(const SchedulePtr& whole, Rank only = kAny) {
  return make_schedule(whole->ranks(), whole->steps(), [=](Rank rank, Rank step, Step& out) {
    const bool skips = step + 1 == whole->steps() && (only == kAny || rank == only);
    if (!skips) whole->produce(rank, step, out);
  });
}

template <Rank kOnly>
std::unique_ptr<Plan> short_ring(Options& /*options*/, const Plan::Context& context) {
  Plan ring = plan(context.collective, context.registry, "ring");
  ring.schedule = one_step_short(ring.schedule, kOnly);
  return std::make_unique<Plan>(ring);
}

TEST(Validate, AnOffByOneInAScheduleFails) {
  Registry registry = test_registry();
  registry.add<Plan>({"short_ring", ""}, short_ring<kAny>);
  registry.add<Plan>({"stuck_ring", ""}, short_ring<1>);
  registry.add<Program>({"short_cannon", ""}, [](Options&, const Problem& problem) {
    auto cannon = problem.registry.build<Program>(Value::scalar("cannon"), problem).product;
    cannon->schedule = one_step_short(cannon->schedule);
    return cannon;
  });
  const auto with = [&](const char* name, const std::string& before, const std::string& after) {
    return check(rewritten(claim_named(name), [&](Trial&) { return std::pair(before, after); }),
                 registry);
  };
  for (const Check& wrong :
       {with("all_gather, ring, ring", "algorithm: ring", "algorithm: short_ring"),
        with("cannon, torus", "cannon", "short_cannon")}) {
    EXPECT_EQ(wrong.failures, wrong.cases);
    EXPECT_LT(wrong.shown.simulated, wrong.shown.model);
  }
  const Check stuck = with("all_gather, ring, ring", "algorithm: ring", "algorithm: stuck_ring");
  EXPECT_EQ(stuck.failures, stuck.cases);
  EXPECT_THAT(stuck.shown.settings, HasSubstr("wait"));
}

const std::string kQuick = "\nrun: {warmup: 200, measure: 3000}\n";
const std::string kValidatedMesh =
    "topology: {type: mesh, dims: [4, 3]}\ntiming: {ts: 12.5, th: 3, tw: 0.5";

TEST(Validate, FitsTheTimesBackInEveryMode) {
  for (const char* more : {"}", "}\nswitching: store_and_forward\nframing: {packet: 4, header: 1}",
                           ", switch_latency: 2}\nswitching: {type: circuit, acknowledge: true}",
                           "}\nswitching: cut_through\nrouter: {buffer: 20}\nframing: {flit: 2}",
                           "}\nrouting: valiant"}) {
    const Field result = Sandbox().json("validate", kValidatedMesh + more + kQuick);
    EXPECT_EQ(result["ok"], true) << more << result;
    EXPECT_NEAR(result["fit.ts.fitted"].number(), 12.5, 1e-9) << more;
    EXPECT_NEAR(result["fit.th.fitted"].number(), 3, 1e-9) << more;
    EXPECT_NEAR(result["fit.tw.fitted"].number(), 0.5, 1e-9) << more;
  }
}

TEST(Validate, CopesWithNetworksThatHideATime) {
  const Sandbox box;
  const Field crossbar = box.json("validate",
                                  "topology: {type: crossbar, nodes: 4}\ntiming: {ts: 1us, th: "
                                  "170ns, bandwidth: 56Gb/s}\nrun: {measure: 20us, warmup: 2us}");
  EXPECT_EQ(crossbar["ok"], true);
  EXPECT_NEAR(crossbar["fit"]["ts + 2*th"]["fitted"].number(), 1340, 1e-6);

  const Field stalled = box.json("validate", kValidatedMesh + "}\nrouter: {buffer: 2}" + kQuick);
  EXPECT_EQ(stalled["ok"], true);
  EXPECT_GT(stalled["fit.tw.fitted"].number(), 2);

  for (const char* mode : {"wormhole", "cut_through"}) {
    const std::string packets = ", header_delay: 1}\nframing: {packet: 4}\nswitching: ";
    EXPECT_EQ(box.json("validate", kValidatedMesh + packets + mode + kQuick)["ok"], true) << mode;
  }

  const Field alone = box.json("validate", "topology: {type: line, nodes: 1}");
  EXPECT_EQ(alone["ok"], true);
  EXPECT_TRUE(alone["load"].is_null());
}

TEST(Validate, HasFormsForWhatALoneMessageLosesToItself) {
  const std::string mesh = "topology: {type: mesh, dims: [4, 4]}\n";
  for (const auto& [config, term] : std::vector<std::pair<std::string, std::string>>{
           {mesh + "timing: {switch_latency: 3}\nrouter: {buffer: 4}", "floor((F-1)/B)"},
           {mesh + "switching: circuit\ntiming: {th: 2, header_delay: 2}\nframing: {packet: 4}",
            "ts + l*th + m*tw"},
           {"topology: {type: crossbar, nodes: 4, duplex: half}", "(m*tw - D)"},
           {mesh + "router: {buffer: 2, pipeline: {vc_delay: 1, switch_delay: 1}}", "(R - B*tf)"},
           {mesh + "router: {buffer: 64, pipeline: {switch_delay: 2}}", "(switch_delay - tf)"}}) {
    const Outcome outcome = Sandbox().command("validate", config + kQuick);
    EXPECT_EQ(outcome.exit_code, 0) << outcome.out;
    EXPECT_THAT(outcome.out, HasSubstr(term));
    EXPECT_THAT(outcome.out, testing::Not(HasSubstr("no closed form")));
  }
}

TEST(Validate, ACaseWithNoFormSaysSoAndFailsOnlyBelowItsBound) {
  const Outcome outcome = Sandbox().command(
      "validate", kValidatedMesh + "}\nrouting: valiant\nframing: {packet: 2}" + kQuick);
  EXPECT_EQ(outcome.exit_code, 0);
  EXPECT_THAT(outcome.out, HasSubstr("no closed form"));
  EXPECT_THAT(outcome.out, HasSubstr("paths that differ in time"));

  Check bound{"bound", {.at_least = true}};
  bound.add({"", 10, 11});
  EXPECT_TRUE(bound.ok());
  bound.add({"", 10, 9});
  EXPECT_FALSE(bound.ok());
}

TEST(Validate, TheErrorOfAnMD1QueuePassesATenthWhereTheoryHasIt) {
  // The wait, rho*S/(2*(1 - rho)), is a tenth of S at rho = 1/6.
  const Field result = Sandbox().json(
      "validate",
      "topology: {type: line, nodes: 2}\ntiming: {th: 0}\nrun: {warmup: 0, measure: 1e8}\n"
      "traffic: {type: permutation, map: [1, 1], injection: poisson, size: 1000, load: 0.9}");
  EXPECT_NEAR(result["load.limit"].number(), 1.0 / 6, 0.01);
}

TEST(Validate, TheTextbooksStoreAndForwardFormulaPasses) {
  const std::string stored = "switching: store_and_forward\nmodel: ts + l*(th + m*tw)";
  EXPECT_EQ(Sandbox().command("validate", kValidatedMesh + "}" + kQuick + stored).exit_code, 0);
}

TEST(Validate, AWindowWithNoMessageIsNotTakenForAnError) {
  const Outcome outcome =
      Sandbox().command("validate",
                        "topology: {type: line, nodes: 2}\nrun: {warmup: 50, measure: 2}\n"
                        "traffic: {type: uniform, load: 0.1, size: 1000}");
  EXPECT_THAT(outcome.out, testing::Not(HasSubstr("10%")));
  EXPECT_THAT(outcome.err, HasSubstr("measured no message"));
}

TEST(Validate, AUsersFormulaPassesOnlyIfItIsRight) {
  const Sandbox box;
  const auto with = [&](const std::string& formula) {
    return box.command("validate", kValidatedMesh + "}" + kQuick + "model: '" + formula + "'");
  };
  EXPECT_EQ(with("ts + l*th + m*tw").exit_code, 0);
  EXPECT_EQ(with("ts + l*th + m*tw + (l == -1) + (l <= -1) + (0 >= m) + (l != l)").exit_code, 0);
  EXPECT_EQ(with("ceil(ts) - 0.5 + 3*l + m*log(2^(p/24))").exit_code, 0);
  for (const char* wrong :
       {"ts + l*th + m*tw + 5", "ts + l*(th + m*tw)", "ts + l*th + m*tw*1.000001"}) {
    const Outcome outcome = with(wrong);
    EXPECT_EQ(outcome.exit_code, 1) << wrong;
    EXPECT_THAT(outcome.out, HasSubstr("MISMATCH"));
  }
  for (const auto& [bad, said] : {std::pair{"ts + l*thh", "did you mean 'th'"},
                                  {"ts + (l", "config.yaml:4: model"},
                                  {"0,5*m", "one formula"},
                                  {"(l = 1) ? 2 : 3", "'=='"},
                                  {"l =< 1", "'=='"},
                                  {"m/l", "l = 0"},
                                  {"", "model"}}) {
    const Outcome outcome = with(bad);
    EXPECT_EQ(outcome.exit_code, 2) << bad;
    EXPECT_THAT(outcome.err, HasSubstr(said));
  }
}

}  // namespace
}  // namespace flitsim
