#include "sim/output/text.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace flitsim {
namespace {

std::size_t letters(std::string_view utf8) {
  return std::ranges::count_if(
      utf8, [](char byte) { return (static_cast<unsigned char>(byte) >> 6U) != 2; });
}

}  // namespace

std::string format_table(const std::vector<std::vector<std::string>>& rows,
                         std::string_view alignment, int indent) {
  std::vector<std::size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], letters(row[i]));
  }
  std::string text;
  for (const auto& row : rows) {
    std::string line(indent, ' ');
    for (std::size_t i = 0; i < row.size(); ++i) {
      const std::string padding(widths[i] - letters(row[i]), ' ');
      const bool right = i < alignment.size() && alignment[i] == 'r';
      line += (right ? padding + row[i] : row[i] + padding) + "  ";
    }
    line.erase(line.find_last_not_of(' ') + 1);
    text += line + '\n';
  }
  return text;
}

std::string format_number(double number) {
  constexpr double kAllWhole = 1e4;
  if (std::abs(number) >= kAllWhole) return fmt::format("{:.0f}", number);
  return fmt::format("{:.5g}", number);
}

std::string format_count(std::int64_t count) {
  std::string text = std::to_string(count);
  const std::ptrdiff_t first = count < 0 ? 1 : 0;
  for (std::ptrdiff_t at = std::ssize(text) - 3; at > first; at -= 3) text.insert(at, 1, ',');
  return text;
}

std::string counted(std::int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", format_count(count), noun, count == 1 ? "" : "s");
}

std::string format_share(double share) { return fmt::format("{:.1f}%", 100 * share); }

}  // namespace flitsim
