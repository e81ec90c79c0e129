// What the program does with components that it has never seen.

#include <gmock/gmock.h>

#include "core/error.h"
#include "sim/config/scenario.h"
#include "sim/experiment/experiment.h"
#include "sim/validate/zero_load.h"
#include "switching/flow_control.h"
#include "tests/sim/examples.h"

namespace flitsim {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

/// On a ring: a packet enters only if it leaves room for another.
class Bubble final : public FlowControl {
 public:
  std::int64_t room(const Hop& hop) const override { return hop.from ? hop.room : 2 * hop.flits; }
};

class HoldsTheLink final : public SwitchingMode {
 public:
  Hold hold() const override { return Hold::link; }
};

Scenario plug_in_scenario(const std::string& yaml) {
  static const Registry kRegistry = [] {
    Registry registry = with_examples();
    registry.add<FlowControl>({"test_bubble", "leaves room for a packet"},
                              [](Options&, const Setting&) -> std::unique_ptr<FlowControl> {
                                return std::make_unique<Bubble>();
                              });
    registry.add<SwitchingMode>({"test_holds", "holds the link with room for one flit"},
                                [](Options&, const Setting&) -> std::unique_ptr<SwitchingMode> {
                                  return std::make_unique<HoldsTheLink>();
                                });
    return registry;
  }();
  return {Config{parse_yaml(yaml, "test")}, kRegistry};
}

Scenario ring_scenario(const std::string& router) {
  return plug_in_scenario(
      "topology: {type: ring, nodes: 6, unidirectional: true}\n"
      "routing: {type: dimension_order, dateline: false}\nswitching: cut_through\n"
      "traffic: {type: uniform, count: 30, size: 6}\nrouter: " +
      router);
}

TEST(PlugIn, TheDefaultBufferHoldsTheRoomThatAFlowControlAsksFor) {
  const Scenario bubble = ring_scenario("{flow_control: test_bubble}");
  EXPECT_EQ(bubble.network().buffer, 2 * 6 + 2);
  EXPECT_THAT(check_before_run(bubble),
              testing::ElementsAre(HasSubstr("unless the flow control prevents it")));
  EXPECT_EQ(run_experiment(bubble, {}).status, Status::completed);
  EXPECT_EQ(run_experiment(ring_scenario("{buffer: 14}"), {}).status, Status::deadlocked);
  EXPECT_EQ(ring_scenario("{flow_control: atomic}").network().buffer,
            ring_scenario("{}").network().buffer);
}

TEST(PlugIn, ABufferThatIsTooShortForTheFlowControlIsRefused) {
  EXPECT_THAT([] { ring_scenario("{flow_control: test_bubble, buffer: 11}"); },
              ThrowsMessage<InputError>(HasSubstr("Set router.buffer to 12 or more")));
  EXPECT_EQ(run_experiment(ring_scenario("{flow_control: test_bubble, buffer: 12}"), {}).status,
            Status::completed);
}

TEST(PlugIn, AModeThatHoldsTheLinkWithoutRoomForThePacketIsRefused) {
  const std::string yaml =
      "topology: {type: line, nodes: 3}\nswitching: test_holds\n"
      "traffic: {type: uniform, count: 1, size: 6}";
  EXPECT_THAT([&] { plug_in_scenario(yaml); },
              ThrowsMessage<InputError>(HasSubstr("holds the link")));
}

TEST(PlugIn, AnOptionOfAnotherRouterNamesThatRouter) {
  EXPECT_THAT([] { ring_scenario("{delay: 2}"); },
              ThrowsMessage<InputError>(HasSubstr(
                  "option of the router 'oldest_first', but router.type is 'single_stage'")));
}

TEST(PlugIn, ValidateRecoversTheTimesUnderAModeThatAwaitsPartOfAPacket) {
  const Config config{parse_yaml(
      "topology: {type: line, nodes: 5}\ntiming: {ts: 7, th: 3, tw: 2}\nswitching: fragment_free",
      "test")};
  const Scenario scenario(config, with_examples(), Scenario::Extent::network);
  UsersFormula formula(config, scenario);
  const ZeroLoadStudy study = study_zero_load(config, scenario, with_examples(), formula);
  ASSERT_EQ(study.fit.size(), 3);
  for (const FittedTime& time : study.fit) EXPECT_NEAR(time.fitted, time.configured, 1e-6);
}

}  // namespace
}  // namespace flitsim
