#pragma once

#include <span>
#include <string_view>

namespace flitsim {

struct ExampleFile {
  /// Under configs/, such as "load/uniform-mesh.yaml".
  std::string_view path;
  std::string_view text;
};

/// The files of configs/, which the build compiles in, sorted by path.
std::span<const ExampleFile> example_files();

}  // namespace flitsim
