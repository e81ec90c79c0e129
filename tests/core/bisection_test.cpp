#include <gtest/gtest.h>
#include <pthread.h>

#include <csignal>
#include <thread>

#include "core/topology/metrics/metrics.h"

namespace flitsim {
namespace {

Topology ring(std::uint32_t nodes, bool half_duplex) {
  std::vector<ChannelSpec> channels;
  for (Vertex at; at.index < nodes; ++at.index) {
    const Vertex next{(at.index + 1) % nodes};
    const Medium medium = half_duplex ? Medium{at.index} : kNoMedium;
    channels.push_back({at, next, 0, medium});
    channels.push_back({next, at, 0, medium});
  }
  return Topology(Graph(nodes, 0, channels));
}

TEST(Bisection, AHalfDuplexLinkHasHalfTheBandwidth) {
  const std::vector<double> rates = {1};
  EXPECT_DOUBLE_EQ(measure(ring(8, false), rates).bandwidth.weight, 2);
  EXPECT_DOUBLE_EQ(measure(ring(8, true), rates).bandwidth.weight, 1);
}

/// Bisects until a SIGTERM comes, which is sent once METIS has set its own handler.
void bisect_until_terminated() {
  const Graph graph = ring(20'000, false).graph;
  const Links links(graph);
  std::thread([searching = pthread_self()] {
    struct sigaction action = {};
    while (action.sa_handler == SIG_DFL) {
      std::this_thread::sleep_for(std::chrono::microseconds(200));
      sigaction(SIGTERM, nullptr, &action);
    }
    pthread_kill(searching, SIGTERM);  // NOLINT(bugprone-bad-signal-to-kill-thread)
  }).detach();
  for (int tries = 0; tries < 100; ++tries) {
    find_bisection(graph, links, std::vector<double>(links.size(), 1));
  }
}

TEST(BisectionDeathTest, SigtermEndsTheProcessAsItDoesElsewhere) {
  EXPECT_EXIT(bisect_until_terminated(), testing::KilledBySignal(SIGTERM), "");
}

}  // namespace
}  // namespace flitsim
