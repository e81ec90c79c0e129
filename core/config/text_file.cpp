#include "core/config/text_file.h"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <fstream>

namespace flitsim {

std::string read_whole_file(const std::filesystem::path& file, const Place& place,
                            std::size_t most_bytes, std::string_view if_too_long) {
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
    if (text.size() > most_bytes) {
      throw InputError(place, fmt::format("the file is past the limit of {} MiB{}",
                                          most_bytes >> 20U, if_too_long));
    }
  }
  if (text.find('\n') == std::string::npos) std::ranges::replace(text, '\r', '\n');
  return text;
}

void begin_text(std::string& start, const Place& place) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  if (start.find('\0') != std::string::npos) {
    throw InputError(place,
                     "the file is UTF-16 or binary. Save it as UTF-8 text, which a spreadsheet "
                     "calls 'CSV UTF-8'");
  }
  if (start.starts_with(kByteOrderMark)) start.erase(0, kByteOrderMark.size());
}

std::string read_text_file(const std::filesystem::path& file, const Place& place,
                           std::size_t most_bytes) {
  std::string text = read_whole_file(file, place, most_bytes);
  begin_text(text, place);
  return text;
}

}  // namespace flitsim
