#pragma once

#include "core/error.h"

namespace flitsim {

/// Throws an InputError if a count of words or flits is so high that it might soon overflow. A
/// message has at most 2^61 words with its headers, so one more still fits.
inline void require_countable(double words) {
  if (words <= 0x1p62) return;
  throw InputError(
      "the run's words, counted on each link that they cross, are past the limit of 2^62. Use "
      "fewer or shorter messages, or a larger framing.word");
}

}  // namespace flitsim
