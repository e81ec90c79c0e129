#include "traffic/schedule/mailbox.h"

#include <algorithm>

namespace flitsim {
namespace {

/// Equal keys keep the order in which they were added, so this finds the oldest.
template <class Map>
auto oldest(Map& entries, const Envelope& key) {
  const auto found = entries.lower_bound(key);
  return found != entries.end() && found->first == key ? found : entries.end();
}

template <class Map>
auto older(Map& entries, typename Map::iterator a, typename Map::iterator b) {
  if (a == entries.end()) return b;
  return b != entries.end() && b->second.order < a->second.order ? b : a;
}

bool fits(const Envelope& wanted, const Envelope& envelope) {
  return wanted.step == envelope.step &&
         (wanted.source == kAny || wanted.source == envelope.source) &&
         (wanted.tag == kAny || wanted.tag == envelope.tag);
}

}  // namespace

std::optional<Words> Mailbox::post(const Envelope& wanted, std::uint32_t operation) {
  auto found = oldest(messages_, wanted);
  if (wanted.source == kAny || wanted.tag == kAny) {
    has_wildcards_ = true;
    for (auto at = messages_.begin(); at != messages_.end(); ++at) {
      if (fits(wanted, at->first)) found = older(messages_, found, at);
    }
  }
  if (found == messages_.end()) {
    receives_.emplace(wanted, Entry{entered_++, operation});
    return std::nullopt;
  }
  return Words{messages_.extract(found).mapped().content};
}

std::optional<std::uint32_t> Mailbox::arrive(const Envelope& envelope, Words size) {
  auto found = oldest(receives_, envelope);
  if (has_wildcards_) {
    const auto [step, source, tag] = envelope;
    for (const Envelope& key :
         {Envelope{step, kAny, tag}, Envelope{step, source, kAny}, Envelope{step, kAny, kAny}}) {
      found = older(receives_, found, oldest(receives_, key));
    }
  }
  if (found == receives_.end()) {
    messages_.emplace(envelope, Entry{entered_++, size.count});
    return std::nullopt;
  }
  return static_cast<std::uint32_t>(receives_.extract(found).mapped().content);
}

std::optional<std::uint32_t> Mailbox::first_waiting() const {
  if (receives_.empty()) return std::nullopt;
  const auto first =
      std::ranges::min_element(receives_, {}, [](const auto& entry) { return entry.second.order; });
  return static_cast<std::uint32_t>(first->second.content);
}

}  // namespace flitsim
