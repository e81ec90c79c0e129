#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <utility>

#include "traffic/schedule/envelope_table.h"

namespace flitsim {

/// Matches one rank's receives with the messages that reach it. Whichever comes first waits for the
/// other, and among several that fit the oldest is taken.
class Mailbox {
 public:
  /// The message that the receive takes. Without one it is kept for `claim`.
  std::optional<std::uint32_t> post(const Envelope& wanted, std::uint32_t operation) {
    const bool exact = !has_wildcards_ && wanted.source != kAny && wanted.tag != kAny;
    if (const Entry* found = exact ? messages_.take(wanted) : take_message(wanted)) {
      return found->content;
    }
    receives_.add(wanted, {entered_++, operation});
    return std::nullopt;
  }
  /// The receive that takes a message, if one is waiting.
  std::optional<std::uint32_t> claim(const Envelope& envelope) {
    const Entry* found = receives_.take(has_wildcards_ ? oldest_fit(envelope) : envelope);
    return found == nullptr ? std::nullopt : std::optional(found->content);
  }
  /// Keeps for `post` a message that no receive has claimed.
  void hold(const Envelope& envelope, std::uint32_t message) {
    if (has_wildcards_) index(envelope, entered_);
    messages_.add(envelope, {entered_++, message});
  }
  bool has_messages() const { return !messages_.empty(); }
  /// The oldest receive that is still waiting.
  std::optional<std::uint32_t> first_waiting() const;

 private:
  struct Entry {
    std::uint64_t order = 0;
    /// A receive's operation, or the caller's number for a message.
    std::uint32_t content = 0;
  };

  // These are for a rank that uses wildcards.
  const Entry* take_message(const Envelope& wanted);
  /// The envelope of the oldest receive that the message fits, or else its own.
  Envelope oldest_fit(const Envelope& message) const;
  void index(const Envelope& message, std::uint64_t order);

  std::uint64_t entered_ = 0;
  bool has_wildcards_ = false;
  EnvelopeTable<Entry> receives_;
  EnvelopeTable<Entry> messages_;
  /// Each waiting message under every wildcard that it fits, by age. Kept from the first wildcard.
  std::map<std::pair<Envelope, std::uint64_t>, Envelope> by_pattern_;
};

}  // namespace flitsim
