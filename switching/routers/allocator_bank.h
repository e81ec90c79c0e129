#pragma once

#include <cstdint>
#include <vector>

#include "switching/allocator.h"
#include "switching/kernel/layout.h"

namespace flitsim::engine {

/// Numbers each router's inputs and outputs from 0, as an allocator wants them.
///
/// A router's outputs are its ports and then its ejection ports. Its inputs are in the order of the
/// ports that lead back, then by channel, and last its injection ports.
struct PortNumbers {
  PortNumbers() = default;
  PortNumbers(const Graph& graph, const Layout& layout);

  /// By link: its place among the inputs of the router that it enters, and among the outputs of the
  /// router that it leaves.
  std::vector<std::uint32_t> input;
  std::vector<std::uint32_t> output;
  /// By vertex, and then the end: where its inputs and outputs start among those of all routers.
  std::vector<std::uint32_t> first_input;
  std::vector<std::uint32_t> first_output;
};

/// The state of one allocator in every router, with so many of its own inputs and outputs for each
/// of the router's.
class AllocatorBank {
 public:
  AllocatorBank() = default;
  AllocatorBank(const Allocator& allocator, const PortNumbers& ports, std::uint32_t per_input,
                std::uint32_t per_output);

  std::uint32_t per_input() const { return per_input_; }
  std::uint32_t per_output() const { return per_output_; }
  /// Sets `Request::granted` for the requests of one router. Routers may do so at the same time.
  void allocate(Matching& matching, const PortNumbers& ports, Vertex at,
                std::span<Request> requests);

 private:
  const Allocator* allocator_ = nullptr;
  std::uint32_t per_input_ = 1;
  std::uint32_t per_output_ = 1;
  /// A router's words are together: those of its inputs, those of its outputs, and the rest.
  std::vector<std::uint32_t> words_;
  std::vector<std::size_t> first_word_;
};

}  // namespace flitsim::engine
