// Figures measured with BookSim 2 (commit 28f43299), each from one run with about 1% of noise.

#include <gmock/gmock.h>

#include "tests/sim/sandbox.h"

namespace flitsim {
namespace {

constexpr const char* kCommon = R"(
topology = mesh; routing_function = dim_order;
num_vcs = 4; routing_delay = 0;
vc_allocator = separable_input_first; sw_allocator = separable_input_first;
packet_size = 4; injection_rate_uses_flits = 1;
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
                 "num_vcs=1; vc_buf_size=4; packet_size=8",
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

}  // namespace
}  // namespace flitsim
