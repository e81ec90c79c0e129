#include "core/text_file.h"

#include <fstream>
#include <iterator>
#include <string_view>

namespace flitsim {

void begin_text(std::string& start, const Place& place) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  if (start.find('\0') != std::string::npos) {
    throw InputError(place,
                     "the file is UTF-16 or binary. Save it as UTF-8 text, which a spreadsheet "
                     "calls 'CSV UTF-8'");
  }
  if (start.starts_with(kByteOrderMark)) start.erase(0, kByteOrderMark.size());
}

std::string read_text_file(const std::filesystem::path& file, const Place& place) {
  std::ifstream stream(file, std::ios::binary);
  std::string text(std::istreambuf_iterator<char>(stream), {});
  begin_text(text, place);
  return text;
}

}  // namespace flitsim
