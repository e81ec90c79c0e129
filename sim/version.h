#pragma once

#include <string_view>

namespace flitsim {

std::string_view version();

}  // namespace flitsim
