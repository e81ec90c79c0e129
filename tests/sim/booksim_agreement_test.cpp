// Figures measured with BookSim 2 (commit 28f43299), each with about 1% of noise.

#include <gmock/gmock.h>

#include "tests/sim/sandbox.h"

namespace flitsim {
namespace {

constexpr const char* kCommon = R"(
topology = mesh; routing_function = dim_order;
num_vcs = 4; routing_delay = 0;
vc_allocator = separable_input_first; sw_allocator = separable_input_first;
packet_size = 4; injection_rate_uses_flits = 1;
sample_period = 2500; warmup_periods = 1; max_samples = 4;
)";

struct Measured {
  std::string name;
  std::string settings;
  double overload_throughput = 0;
  /// By injection rate.
  std::vector<std::pair<std::string, double>> latencies;

  friend std::ostream& operator<<(std::ostream& stream, const Measured& row) {
    return stream << row.name;
  }
};

class BookSimAgreement : public testing::TestWithParam<Measured> {
 protected:
  static Field figures(const std::string& more) {
    const Sandbox sandbox;
    return Sandbox::flitsim({"booksim", sandbox.write("network.cfg", kCommon), GetParam().settings,
                             more, "--json"})
        .json()["booksim.classes.0"];
  }
};

TEST_P(BookSimAgreement, InLatencyAndOverloadThroughput) {
  for (const auto& [rate, latency] : GetParam().latencies) {
    const Field found = figures("injection_rate=" + rate);
    EXPECT_NEAR(found["packet_latency.mean"].number(), latency, 0.03 * latency) << rate;
  }
  const double throughput = GetParam().overload_throughput;
  const Field found = figures("injection_rate=1.0; sim_type=throughput");
  EXPECT_NEAR(found["accepted_flit_rate.mean"].number(), throughput, 0.05 * throughput);
}

INSTANTIATE_TEST_SUITE_P(
    Networks, BookSimAgreement,
    testing::Values(
        Measured{"butterfly",
                 "topology=fly; k=4; n=3; routing_function=dest_tag",
                 0.6632,
                 {{"0.133", 18.52}, {"0.332", 22.82}, {"0.497", 31.29}}},
        Measured{
            "dragonfly",
            "topology=dragonflynew; k=2; n=1; routing_function=min; num_vcs=2; vc_buf_size=256;"
            "internal_speedup=2.0",
            0.9801,
            {{"0.196", 116.92}, {"0.490", 122.16}, {"0.735", 134.23}}},
        Measured{"fat_tree",
                 "topology=fattree; k=4; n=3; routing_function=nca",
                 0.6886,
                 {{"0.138", 24.17}, {"0.344", 28.90}, {"0.516", 38.32}}},
        Measured{"flattened_butterfly",
                 "topology=flatfly; k=4; c=4; x=4; y=4; xr=2; yr=2; routing_function=ran_min",
                 0.6495,
                 {{"0.130", 19.86}, {"0.325", 23.79}, {"0.487", 31.47}}},
        Measured{"hypercube",
                 "k=2; n=6",
                 0.9062,
                 {{"0.181", 22.40}, {"0.453", 26.23}, {"0.680", 33.73}}},
        Measured{"mesh_islip_tail_credit",
                 "vc_allocator=islip; sw_allocator=islip; routing_delay=1; credit_delay=2;"
                 "packet_size=2; wait_for_tail_credit=1",
                 0.2497,
                 {{"0.050", 34.63}, {"0.125", 35.28}, {"0.187", 37.28}}},
        Measured{"mesh_one_vc",
                 "num_vcs=1; vc_buf_size=4; packet_size=8; sample_period=7500",
                 0.1741,
                 {{"0.035", 36.55}, {"0.087", 41.27}, {"0.131", 54.17}}},
        Measured{"mesh_speculative",
                 "num_vcs=2; speculative=1",
                 0.3928,
                 {{"0.079", 25.05}, {"0.196", 28.09}, {"0.295", 33.61}}},
        Measured{"mesh_transpose", "traffic=transpose", 0.3422, {{"0.068", 31.39}}},
        Measured{"mesh_uniform",
                 "traffic=uniform",
                 0.4039,
                 {{"0.081", 31.08}, {"0.202", 34.35}, {"0.303", 40.83}}},
        Measured{"mesh_valiant",
                 "routing_function=valiant; traffic=bitcomp",
                 0.0886,
                 {{"0.018", 51.43}, {"0.044", 52.35}, {"0.066", 53.60}}},
        Measured{"torus_uniform",
                 "topology=torus",
                 0.5347,
                 {{"0.107", 30.09}, {"0.267", 32.92}, {"0.401", 37.33}}}),
    testing::PrintToStringParamName());

/// Each of these rests on one mechanism, mostly at 85% of the overload throughput.
INSTANTIATE_TEST_SUITE_P(
    Mechanisms, BookSimAgreement,
    testing::Values(
        Measured{"fractional_speedup",
                 "k=4; internal_speedup=1.7; routing_delay=1",
                 0.9193,
                 {{"0.785", 36.97}}},
        Measured{"fractional_speedup_short_buffers",
                 "k=4; internal_speedup=1.3; vc_buf_size=2; packet_size=2; credit_delay=1",
                 0.7208,
                 {{"0.611", 24.3}}},
        Measured{"credits_behind_two_speedups",
                 "k=4; internal_speedup=2.0; input_speedup=2; vc_buf_size=3",
                 0.7117,
                 {{"0.605", 33.57}}},
        Measured{"long_routing", "k=4; routing_delay=3; packet_size=1", 0.5246, {{"0.446", 69.63}}},
        Measured{"long_crossing", "k=4; st_prepare_delay=1", 0.7563, {{"0.635", 42.37}}},
        Measured{"long_stages_with_speedup",
                 "k=4; internal_speedup=1.5; routing_delay=3; st_final_delay=2; packet_size=2",
                 0.9432,
                 {{"0.807", 45.91}}},
        Measured{"lookahead",
                 "topology=fattree; k=4; n=2; routing_function=anca; traffic=bitcomp; "
                 "packet_size=1; num_vcs=2; vc_buf_size=16",
                 0.5799,
                 {{"0.492", 15.56}}},
        Measured{"escape_vc",
                 "k=4; routing_function=min_adapt; num_vcs=3; vc_buf_size=4",
                 0.6971,
                 {{"0.57", 31.48}}},
        Measured{"unranked_escape_vc",
                 "k=4; routing_function=min_adapt; num_vcs=3; vc_buf_size=4; vc_allocator=islip",
                 0.6794,
                 {{"0.577", 36.79}}},
        Measured{"smallest_cmesh",
                 "topology=cmesh; k=2; c=4; x=2; y=2; xr=2; yr=2; routing_function=dor_no_express",
                 0.3993,
                 {{"0.258", 19.73}}},
        Measured{"two_classes_by_age",
                 "k=4; classes=2; packet_size={4,1}; priority=age",
                 0.3524,
                 {{"0.299", 36.17}}}),
    testing::PrintToStringParamName());

}  // namespace
}  // namespace flitsim
