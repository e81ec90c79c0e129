#include "sim/config/text_file.h"

#include <algorithm>
#include <cerrno>
#include <fstream>

namespace flitsim {

std::string read_whole_file(const std::filesystem::path& file, const Place& place,
                            const std::string& if_too_long) {
  constexpr std::size_t kMostBytes = std::size_t{16} << 20U;
  if (std::filesystem::is_directory(file)) {
    throw InputError(place, "expected a file, but this is a directory");
  }
  std::ifstream stream(file, std::ios::binary);
  if (!stream) {
    throw InputError(place, "cannot read the file: " + std::generic_category().message(errno));
  }
  std::string text;
  for (std::string block(4096, '\0'); stream;) {
    stream.read(block.data(), std::ssize(block));
    text.append(block, 0, static_cast<std::size_t>(stream.gcount()));
    if (text.size() > kMostBytes) {
      throw InputError(place, "the file is past the limit of 16 MiB" + if_too_long);
    }
  }
  if (text.find('\n') == std::string::npos) std::ranges::replace(text, '\r', '\n');
  return text;
}

}  // namespace flitsim
