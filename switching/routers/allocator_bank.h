#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/fifo.h"
#include "routing/routing.h"
#include "switching/allocator.h"
#include "switching/kernel/huge_pages.h"
#include "switching/kernel/layout.h"

namespace flitsim::engine {

/// Numbers each router's inputs and outputs from 0, as an allocator wants them.
///
/// A router's outputs are its ports and then its ejection ports. Its inputs are in the order of the
/// ports that lead back, then by channel, and last its injection ports.
struct PortNumbers {
  PortNumbers(const Graph& graph, const Layout& layout);

  /// By link: its place among the inputs of the router that it enters, and among the outputs of the
  /// router that it leaves.
  std::vector<std::uint32_t> input;
  std::vector<std::uint32_t> output;
  /// By link: its place among the inputs of all routers.
  std::vector<std::uint32_t> among_inputs;
  /// By vertex, and then the end: where its inputs and outputs start among those of all routers.
  std::vector<std::uint32_t> first_input;
  std::vector<std::uint32_t> first_output;
};

/// The state of one allocator in every router, with so many of its own inputs and outputs for each
/// link.
///
/// The bank numbers them over the whole network. A link's inputs start at
/// `PortNumbers::among_inputs[link] * per_input()`, and its outputs at `link * per_output()`.
class AllocatorBank {
 public:
  AllocatorBank(const Allocator& allocator, const PortNumbers& ports, std::uint32_t per_input,
                std::uint32_t per_output);

  static std::uint64_t bytes_per_link(const Allocator& allocator, std::uint32_t per_input,
                                      std::uint32_t per_output);

  std::uint32_t per_input() const { return per_input_; }
  std::uint32_t per_output() const { return per_output_; }
  bool is_separable() const { return is_separable_; }

  /// What a separable allocator remembers at a port.
  std::uint32_t& input_word(std::uint32_t input) { return inputs_[input].word; }
  std::uint32_t& output_word(std::uint32_t output) { return outputs_[output].word; }
  /// What it would have remembered of a request that had no rival.
  void note_match(std::uint32_t input, std::uint32_t output) {
    input_word(input) = output + 1;
    output_word(output) = input + 1;
  }

 private:
  friend class Allocation;

  /// Where a router's ports and words start, and the last of its requests in this allocation.
  struct RouterPorts {
    std::uint32_t first_input = 0;
    std::uint32_t first_output = 0;
    std::size_t first_extra = 0;
    std::uint32_t last_request = kNone;
  };

  const Allocator* allocator_;
  bool is_separable_;
  std::uint32_t per_input_;
  std::uint32_t per_output_;
  LargeArray<AllocatorPort> inputs_;
  LargeArray<AllocatorPort> outputs_;

  // Only for an allocator that takes one router at a time. Its `outputs_` are then by router.
  /// By vertex, and then the end.
  std::vector<RouterPorts> routers_;
  std::vector<std::uint32_t> extra_;
  /// By the bank's numbers: an input's router, and an output's number there.
  std::vector<Vertex> router_of_;
  std::vector<std::uint32_t> local_output_;
};

/// The requests that the routers of one partition make to a bank in one instant.
class Allocation {
 public:
  Allocation(AllocatorBank& bank, bool has_priorities) : bank_(bank), matching_(has_priorities) {}

  AllocatorBank& bank() const { return bank_; }
  bool has_priorities() const { return matching_.has_priorities(); }
  /// With the bank's numbers, and in any order.
  Fifo<Request>& requests() { return requests_; }
  /// Sets `Request::granted`, and hands back the requests. They are valid until the next is added.
  std::span<const Request> run();

 private:
  void run_each_router(std::span<Request> all);

  AllocatorBank& bank_;
  Matching matching_;
  Fifo<Request> requests_;
  /// The routers that have requests, the request before each at its router, and those of one
  /// router.
  std::vector<Vertex> routers_;
  std::vector<std::uint32_t> previous_;
  std::vector<Request> local_;
};

}  // namespace flitsim::engine
