#pragma once

#include <compare>
#include <cstdint>
#include <span>
#include <vector>

#include "switching/pipeline.h"

namespace flitsim::engine {

/// The greater wins.
struct Priority {
  /// False for a speculative request.
  bool certain = true;
  int level = 0;
  /// Minus the message's creation time, if the oldest goes first.
  std::int64_t seniority = 0;

  friend constexpr bool operator==(const Priority&, const Priority&) = default;
  friend constexpr auto operator<=>(const Priority&, const Priority&) = default;
};

struct Request {
  std::uint32_t input = 0;
  std::uint32_t output = 0;
  Priority priority;
  /// Of equal requests for one input and output, the least stands for them all.
  std::uint32_t turn = 0;
  /// The caller's own.
  std::uint32_t from = 0;
  std::uint32_t to = 0;
  bool granted = false;
};

/// One allocator's round-robin pointers: for each input the output that it prefers, and the
/// reverse.
struct Pointers {
  std::span<std::uint32_t> inputs;
  std::span<std::uint32_t> outputs;
  std::uint32_t* diagonal = nullptr;
};

/// Runs an allocator. It holds only scratch space, so one serves any number of routers.
class Matcher {
 public:
  explicit Matcher(Allocator allocator) : allocator_(allocator) {}

  /// Grants requests, no two with the same input or output. Their order does not matter, and the
  /// pointers move only on a grant. The time taken follows the requests, not the ports.
  void match(std::span<Request> requests, const Pointers& pointers);

 private:
  struct Port {
    Request* choice = nullptr;
    bool matched = false;
  };
  /// The inputs or the outputs.
  struct Side {
    std::vector<Port>& ports;
    std::span<std::uint32_t> pointers;
    std::uint32_t Request::* own;
    std::uint32_t Request::* other;

    Port& of(const Request& request) const { return ports[request.*own]; }
  };

  void match_separably(std::span<Request> requests, const Side& first, const Side& second);
  void offer(Request& request, const Side& side) const;
  void sweep_diagonals(std::span<Request> requests, const Pointers& pointers);
  bool is_open(const Request& request) const;
  void grant(Request& request);

  Allocator allocator_;
  std::vector<Port> inputs_;
  std::vector<Port> outputs_;
  std::vector<Request*> order_;
};

}  // namespace flitsim::engine
