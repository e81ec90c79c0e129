#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>

#include "core/units.h"

namespace flitsim {

/// The largest message, 2^48 words.
inline constexpr Words kMostWords{std::int64_t{1} << 48};

/// How a message splits into packets, and a packet into flits. The last of each may be short.
struct Framing {
  std::int64_t word_bytes = 4;
  Words flit{1};
  /// The most payload in a packet. Without it a message is one packet.
  std::optional<Words> packet;
  /// What each packet carries besides its payload.
  Words header{0};

  std::int64_t packets(Words message) const {
    return packet ? divide_up(message.count, packet->count) : 1;
  }
  /// The first packet of a message, header included. No other is larger.
  Words first_packet(Words message) const {
    return std::min(message, packet.value_or(message)) + header;
  }
  /// All the words that a message puts on a link.
  Words on_wire(Words message) const { return message + header * packets(message); }
  std::int64_t flits(Words packet_words) const { return divide_up(packet_words.count, flit.count); }
};

}  // namespace flitsim
