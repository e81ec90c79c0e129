#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace flitsim {

/// Rows of cells in aligned columns, each row ending in a newline. `alignment` has an 'l' or an 'r'
/// for each column; further columns are aligned left.
std::string format_table(const std::vector<std::vector<std::string>>& rows,
                         std::string_view alignment = "", int indent = 0);

/// For people: about five significant digits, but every digit before the point.
std::string format_number(double number);
/// "1,234,567".
std::string format_count(std::int64_t count);
/// "1 word", "1,024 words".
std::string counted(std::int64_t count, std::string_view noun);
/// "12.3%".
std::string format_share(double share);

}  // namespace flitsim
