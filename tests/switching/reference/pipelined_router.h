#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <tuple>
#include <vector>

#include "tests/switching/reference/parts.h"
#include "tests/switching/reference/reference.h"

namespace flitsim::reference {

/// A buffer of a pipelined router: a link's VC, or a source queue.
struct Lane {
  Input* input = nullptr;
  Buffer* buffer = nullptr;
  /// The router's input, and the lane's place in it.
  std::size_t port = 0;
  std::size_t number = 0;

  /// Whether its routed front packet goes from link to link.
  bool passes() const {
    const Output* output = buffer->held ? buffer->held->output : buffer->routes.front().output;
    return input->upstream != nullptr && output->downstream != nullptr;
  }
  Tick paid(Tick delay) const { return passes() ? delay : Tick{0}; }
};

/// A request to an allocator.
struct Ask {
  std::size_t input = 0;
  std::size_t output = 0;
  /// Not speculative, then the class's priority, then minus the creation time.
  std::tuple<bool, int, std::int64_t> priority;
  std::size_t turn = 0;
  const Lane* lane = nullptr;
  Hop to;
  RouteState state = 0;
};
using Asks = std::vector<Ask>;

/// An allocator as a matrix of requests, with an arbiter for each row and each column.
class Matrix {
 public:
  Matrix(const Allocator* allocator, std::size_t rows, std::size_t columns)
      : allocator_(dynamic_cast<const KnownAllocator*>(allocator)),
        row_pointers_(rows),
        column_pointers_(columns) {}

  /// The requests that are granted.
  std::vector<const Ask*> allocate(const Asks& asks);

 private:
  using Cells = std::vector<const Ask*>;

  Cells arbitrate(const Cells& cells, bool by_row) const;
  Cells separable(Cells cells);
  Cells wavefront(Cells cells);

  const KnownAllocator* allocator_;
  std::vector<std::size_t> row_pointers_;
  std::vector<std::size_t> column_pointers_;
  std::size_t diagonal_ = 0;
};

struct SwitchPort {
  Tick busy_until;
  const Lane* holder = nullptr;
  std::size_t next_lane = 0;
};

/// A single-stage router with an allocator uses only the first two members and `switch_allocator`.
struct PipelinedRouter {
  std::vector<Lane> lanes;
  std::vector<Output*> outputs;
  std::size_t lanes_per_input = 1;
  Matrix vc_allocator;
  Matrix switch_allocator;
  std::vector<SwitchPort> switch_inputs;
  std::vector<SwitchPort> switch_outputs;
  /// By switch output: the flit that crosses in this round, and how long its allocation takes.
  std::map<std::size_t, std::pair<Ask, Tick>> granted;
  /// When the last batch has been routed, and when the last one starts and ends its crossing.
  Tick routed;
  std::optional<std::pair<Tick, Tick>> crossing;
};

}  // namespace flitsim::reference
