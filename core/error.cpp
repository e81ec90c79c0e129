#include "core/error.h"

#include <algorithm>

#include "core/config/edit_distance.h"

namespace flitsim {
namespace {

const std::string* nearest(std::string_view typed, std::span<const std::string> allowed) {
  constexpr std::size_t kLongestName = 64;
  const std::string wanted = canonical_name(typed.substr(0, kLongestName));
  const std::string* best = nullptr;
  std::size_t least = 0;
  for (const std::string& name : allowed) {
    const std::string other = canonical_name(name.substr(0, kLongestName));
    const std::size_t distance = edit_distance(wanted, other);
    const bool slip = distance <= (std::max(wanted.size(), other.size()) + 1) / 3;
    const bool part = std::min(wanted.size(), other.size()) >= 3 &&
                      (other.starts_with(wanted) || wanted.starts_with(other));
    if ((slip || part) && (best == nullptr || distance < least)) {
      best = &name;
      least = distance;
    }
  }
  return best;
}

std::string with_place(const Place& place, const std::string& message) {
  const std::string where = describe(place);
  return where.empty() ? message : where + ": " + message;
}

}  // namespace

std::string describe(const Place& place) {
  std::string text = place.source ? *place.source : "";
  if (place.line > 0) text += (text.empty() ? "line " : ":") + std::to_string(place.line);
  if (!place.key.empty()) text += (text.empty() ? "" : ": ") + place.key;
  return text;
}

InputError::InputError(const std::string& message) : std::runtime_error(message) {}

InputError::InputError(const Place& place, const std::string& message)
    : std::runtime_error(with_place(place, message)) {}

std::string canonical_name(std::string_view name) {
  std::string plain;
  for (const char letter : name) {
    if (letter == ' ' || letter == '-' || letter == '_') continue;
    plain += letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
  }
  return plain;
}

std::string suggest(std::string_view typed, std::span<const std::string> allowed) {
  constexpr std::size_t kMostListed = 40;
  if (allowed.empty()) return "none is allowed";
  std::string text;
  if (const std::string* name = nearest(typed, allowed)) text = "did you mean '" + *name + "'? ";
  text += "Allowed: ";
  for (std::size_t i = 0; i < std::min(allowed.size(), kMostListed); ++i) {
    text += (i == 0 ? "" : ", ") + allowed[i];
  }
  if (allowed.size() > kMostListed) {
    text += " and " + std::to_string(allowed.size() - kMostListed) + " more";
  }
  return text;
}

}  // namespace flitsim
