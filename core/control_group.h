#pragma once

#include <filesystem>

namespace flitsim {

/// The least limit on memory of this process's control group and of those above it, in bytes, or
/// infinity. A container's is at the top, and a batch job's further down. `root` holds proc and
/// sys.
double control_group_memory(const std::filesystem::path& root = "/");
/// Likewise the least quota of processor time, in cores.
double control_group_cores(const std::filesystem::path& root = "/");

}  // namespace flitsim
