#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/fifo.h"
#include "switching/kernel/features.h"

namespace flitsim::engine::pipelined {

/// Links of one kind have the same timing, and the same kinds of vertex at their ends.
enum class LinkKind : std::uint8_t {
  /// Its flits are sent one by one.
  irregular,
  most = 32
};

/// A lane's front flit may cross the switch.
struct Grant {
  VcId from = kNone;
  VcId to = kNone;
};

/// The grants of one instant, in lists. Heads are in even lists, and other flits in the next.
///
/// A flit is *regular* if its times follow from the kinds of the links that it comes and goes by.
/// Each pair of kinds has its own two lists, for which those times are worked out once.
class Grants {
 public:
  static constexpr std::uint16_t kIrregularBodies = 1;
  /// Between the irregular lists and the regular ones: the heads that won before they had a VC,
  /// and the requests that lost.
  static constexpr std::uint16_t kSpeculative = 2;
  static constexpr std::uint16_t kLosers = 3;

  /// `LinkKind::irregular` counts among the kinds.
  void resize(std::uint32_t kinds) {
    kinds_ = kinds;
    lists_ = std::vector<Fifo<Grant>>(kLosers + 2 * kinds * kinds);
    filled_.reserve(lists_.size() + 1);
  }

  std::uint16_t list_of_heads(LinkKind from, LinkKind to) const {
    const auto in = static_cast<std::uint32_t>(from);
    const auto out = static_cast<std::uint32_t>(to);
    return static_cast<std::uint16_t>(2 * (in * kinds_ + out) * std::uint32_t{in * out != 0});
  }
  static bool is_of_heads(std::uint32_t list) { return list % 2 == 0; }
  static std::uint16_t of_bodies(std::uint16_t heads) { return heads | 1U; }

  Fifo<Grant>& operator[](std::uint32_t list) { return lists_[list]; }
  Fifo<Grant>& irregular(bool heads) { return lists_[heads ? 0 : kIrregularBodies]; }
  void add(std::uint16_t list, Grant grant) {
    filled_.put_if(lists_[list].empty(), list);
    lists_[list].push(grant);
  }
  /// The same for the `grant` and the `list` of each request.
  template <class Request>
  void add_all(std::span<const Request> requests) {
    Appender filled(filled_, 0);
    Fifo<Grant>* const lists = lists_.data();
    for (const Request& request : requests) {
      const std::uint32_t list = request.list;
      filled.put_if(lists[list].empty(), list);
      lists[list].push(request.grant);
    }
  }
  /// The lists that have been added to since the last call. The caller empties them.
  std::span<const std::uint32_t> take_filled() { return filled_.pop_all(); }

 private:
  std::uint32_t kinds_ = 0;
  std::vector<Fifo<Grant>> lists_;
  Fifo<std::uint32_t> filled_;
};

}  // namespace flitsim::engine::pipelined
