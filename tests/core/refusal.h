#pragma once

#include <string>

#include "core/error.h"

namespace flitsim {

/// The message of the InputError that the action throws, or "accepted".
template <class Action>
std::string refusal(Action action) {
  try {
    action();
  } catch (const InputError& error) {
    return error.what();
  }
  return "accepted";
}

}  // namespace flitsim
