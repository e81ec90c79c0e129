#include "sim/version.h"

namespace flitsim {

std::string_view version() { return FLITSIM_VERSION; }

}  // namespace flitsim
