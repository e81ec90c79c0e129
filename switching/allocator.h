#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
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
  /// Several VCs may make the same request. Of those with equal priority, the least turn should
  /// win.
  std::uint32_t turn = 0;
  /// The router's own, to know the request again.
  std::uint32_t from = 0;
  std::uint32_t to = 0;
  bool granted = false;
};

/// What one router's allocator remembers. Every word is 0 when a run starts.
struct AllocatorState {
  /// A word for each input and each output, such as a round-robin pointer.
  std::span<std::uint32_t> inputs;
  std::span<std::uint32_t> outputs;
  /// As many words as `Allocator::extra_words` asks for.
  std::span<std::uint32_t> extra;
  /// Whose it is, from which an allocator that draws at random can seed its own numbers.
  Vertex router;
};

class Allocator;

/// One allocation in progress: its requests, and the grants so far. A thread reuses one for all of
/// its routers.
class Matching {
 public:
  /// Has `allocator` set `Request::granted`. The time taken follows the requests, not the ports.
  void run(const Allocator& allocator, std::span<Request> requests, const AllocatorState& state);

  /// At least one, in no particular order. The grants must not depend on that order.
  std::span<Request> requests() const { return requests_; }
  /// Whether neither its input nor its output has a grant yet.
  bool is_open(const Request& request) const {
    return !inputs_[request.input].matched && !outputs_[request.output].matched;
  }
  /// Grants the request if it is open, and returns whether it was.
  bool grant(Request& request) {
    if (!is_open(request)) return false;
    request.granted = inputs_[request.input].matched = outputs_[request.output].matched = true;
    return true;
  }

  /// Scratch space for the arbiters of the request's input and output. Each starts as null.
  Request*& input_choice(const Request& request) { return inputs_[request.input].choice; }
  Request*& output_choice(const Request& request) { return outputs_[request.output].choice; }
  /// Lists the requests that are still open, in scratch space that the caller may reorder.
  std::span<Request*> list_open();

 private:
  struct Port {
    Request* choice = nullptr;
    bool matched = false;
  };

  std::span<Request> requests_;
  std::vector<Port> inputs_;
  std::vector<Port> outputs_;
  std::vector<Request*> open_;
};

/// Matches a router's inputs with its outputs. One object serves every router and thread, so all
/// that it remembers is in `AllocatorState`.
class Allocator {
 public:
  static constexpr std::string_view kKind = "allocator";
  using Context = Setting;

  virtual ~Allocator() = default;

  /// Grants one request or more. Those that it does not grant are made again later.
  virtual void allocate(Matching& matching, const AllocatorState& state) const = 0;
  /// The size of `AllocatorState::extra`, for a router of so many inputs and outputs.
  virtual std::size_t extra_words(std::size_t /*inputs*/, std::size_t /*outputs*/) const {
    return 0;
  }
  /// Whether `Request::priority` decides between inputs. If not, a config with priorities is told.
  virtual bool heeds_priority() const { return true; }
};

}  // namespace flitsim
