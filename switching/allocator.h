#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "core/units.h"

namespace flitsim {

struct Setting;

/// The greater should win.
struct Priority {
  /// False for a speculative request.
  bool certain = true;
  /// That of the message's class.
  int level = 0;
  /// With `arbitration: oldest_first`, minus the message's time of creation. Otherwise 0.
  std::int64_t seniority = 0;

  friend constexpr bool operator==(const Priority&, const Priority&) = default;
  friend constexpr auto operator<=>(const Priority&, const Priority&) = default;
};

/// An input of an allocator asks for an output.
struct Request {
  std::uint32_t input = 0;
  std::uint32_t output = 0;
  Priority priority;
  /// Several VCs may make the same request, each with another turn. Of those with equal priority,
  /// the least turn should win.
  std::uint32_t turn = 0;
  /// The router's own, to know the request again.
  std::uint32_t from = 0;
  std::uint32_t to = 0;
  bool granted = false;
  /// Also the router's own.
  std::uint16_t tag = 0;
};

/// One input or one output of an allocator.
struct AllocatorPort {
  static constexpr std::uint64_t kNoClaim = ~std::uint64_t{0};

  /// What the allocator remembers here, such as a round-robin pointer. It is 0 when a run starts.
  std::uint32_t word = 0;
  /// Whether `Matching::grant` has used it in this allocation.
  bool matched = false;
  /// Scratch space for its arbiter, which must leave it at `kNoClaim`.
  std::uint64_t claim = kNoClaim;
};

/// What one router's allocator remembers.
struct AllocatorState {
  std::span<AllocatorPort> inputs;
  std::span<AllocatorPort> outputs;
  /// As many words as `Allocator::extra_words` asks for. They are 0 when a run starts.
  std::span<std::uint32_t> extra;
  /// Whose it is, from which an allocator that draws at random can seed its own numbers.
  Vertex router;
};

class Allocator;

/// One allocation in progress: its requests, and the grants so far. A thread reuses one for all of
/// its routers.
class Matching {
 public:
  explicit Matching(bool has_priorities = true) : has_priorities_(has_priorities) {}

  /// Has `allocator` set `Request::granted`. The time taken follows the requests, not the ports.
  void run(const Allocator& allocator, std::span<Request> requests, const AllocatorState& state);

  /// At least one, in no particular order. The grants must not depend on that order.
  std::span<Request> requests() const { return requests_; }
  /// False if all requests have the same priority.
  bool has_priorities() const { return has_priorities_; }
  /// Whether neither its input nor its output has a grant yet.
  bool is_open(const Request& request) const {
    return !inputs_[request.input].matched && !outputs_[request.output].matched;
  }
  /// Grants the request if it is open, and returns whether it was.
  bool grant(Request& request) {
    if (!is_open(request)) return false;
    request.granted = inputs_[request.input].matched = outputs_[request.output].matched = true;
    has_matched_ = true;
    return true;
  }

  /// Lists the requests that are still open, in scratch space that the caller may reorder.
  std::span<Request*> list_open();

 private:
  bool has_priorities_;
  bool has_matched_ = false;
  std::span<Request> requests_;
  std::span<AllocatorPort> inputs_;
  std::span<AllocatorPort> outputs_;
  std::vector<Request*> scratch_;
};

/// Matches a router's inputs with its outputs. One object serves every router and thread, so all
/// that it remembers is in `AllocatorState`.
class Allocator {
 public:
  static constexpr std::string_view kKind = "allocator";
  using Context = Setting;
  enum class Side : std::uint8_t { inputs, outputs };

  virtual ~Allocator() = default;

  /// Grants one request or more. Those that it does not grant are made again later.
  virtual void allocate(Matching& matching, const AllocatorState& state) const = 0;
  /// The size of `AllocatorState::extra`, for a router of so many inputs and outputs.
  virtual std::size_t extra_words(std::size_t /*inputs*/, std::size_t /*outputs*/) const {
    return 0;
  }
  /// Whether `Request::priority` decides between inputs. If not, a config with priorities is told.
  virtual bool heeds_priority() const { return true; }
  /// Whether it is made of round-robin arbiters alone, each port's word being the port after the
  /// one that it was last matched with. It is then given the requests of all routers in one call,
  /// under numbers that keep each router's ports in order, and need not see an input that has no
  /// rival for the outputs that it asks for.
  virtual bool is_separable() const { return false; }
  /// Set if it is separable and makes one iteration, to the side whose arbiters choose first. A
  /// router may then keep the arbiters in its own ports, and not call `allocate`.
  virtual std::optional<Side> first_of_two_ranks() const { return std::nullopt; }
};

}  // namespace flitsim
