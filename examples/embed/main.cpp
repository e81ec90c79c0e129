// A host simulator in miniature: a processor reads three cache lines from a distant memory, one
// after the other, and flitsim carries the requests and the replies.

#include <iostream>

#include "sim/cli/command_line.h"
#include "sim/embed/embedded_network.h"

namespace {

using flitsim::Message;
using flitsim::Node;
using flitsim::Tick;
using flitsim::Words;

constexpr Node kProcessor{0};
constexpr Node kMemory{15};
constexpr Words kRequest{2};
constexpr Words kCacheLine{16};

void simulate(const char* config) {
  flitsim::EmbeddedNetwork network(
      flitsim::read_config(config), flitsim::standard_registry(), kCacheLine,
      [&network](const Message& message, Tick now) {
        if (message.destination == kMemory) {
          network.send(kMemory, message.source, kCacheLine, message.tag);
        } else {
          std::cout << "line " << message.tag << " at " << network.clock().format(now) << '\n';
        }
      });

  // The host owns the clock. A cycle of the config may be several ticks.
  const Tick cycle{network.clock().ticks_per_unit()};
  for (std::uint64_t line = 0; line < 3; ++line) {
    network.send(kProcessor, kMemory, kRequest, line);
    while (network.in_flight() > 0) {
      if (network.next_event() == flitsim::kNever) throw std::runtime_error("deadlock");
      network.advance_until(network.now() + cycle);
    }
  }
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) throw std::runtime_error("usage: remote_reads CONFIG");
  simulate(argv[1]);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
