#include <fmt/core.h>

#include <algorithm>

#include "core/config/csv.h"
#include "core/read.h"
#include "core/topology/files/graph_builder.h"
#include "core/topology/files/graph_file.h"

namespace flitsim {
namespace {

/// The columns of `GraphBuilder::edge_columns` follow these.
constexpr std::size_t kFrom = 0;
constexpr std::size_t kTo = 1;
constexpr std::size_t kFromKind = 2;
constexpr std::size_t kToKind = 3;
constexpr std::size_t kFirstTrait = 4;

CsvReader open_list(const std::filesystem::path& file) {
  std::vector<CsvColumn> columns = {
      {"from", true, {"source", "src"}},
      {"to", true, {"target", "dst", "dest", "destination"}},
      {"from_kind", false, {"source_kind", "src_kind", "from_type", "source_type", "src_type"}},
      {"to_kind", false, {"target_kind", "dst_kind", "to_type", "target_type", "dst_type"}}};
  const std::vector<CsvColumn>& traits = GraphBuilder::edge_columns();
  columns.insert(columns.end(), traits.begin(), traits.end());
  return {file, std::move(columns), CsvReader::Header::optional};
}

/// "3" for 3, 3.0 or 3.00. Empty for any other name.
std::string_view whole_number(std::string_view name) {
  const std::size_t point = name.find_first_not_of("0123456789");
  if (point == std::string_view::npos) return name;
  const bool zeros =
      name[point] == '.' && name.find_first_not_of('0', point + 1) == std::string_view::npos;
  return zeros ? name.substr(0, point) : std::string_view();
}

/// A column of numbers that has passed through pandas or a spreadsheet may read 3.0 for 3. But
/// beside 3.1, or any other name, 3.0 is a name of its own.
bool names_are_numbers(const std::filesystem::path& file) {
  std::optional<Place> doubtful;
  for (CsvReader row = open_list(file); row.next();) {
    const std::string_view from = whole_number(row[kFrom].text());
    const std::string_view to = whole_number(row[kTo].text());
    if (from.empty() || to.empty()) return false;
    if (from == to && row[kFrom].text() != row[kTo].text()) doubtful = row.place();
  }
  if (!doubtful) return true;
  throw InputError(*doubtful,
                   "this edge is ambiguous: its ends may be two vertices, or one number written "
                   "in two ways. Rename one of them, or remove the edge");
}

/// Without a header, only NetworkX's {'name': value, ...} says what follows an edge's ends.
GraphBuilder::Attributes row_attributes(const CsvReader& row) {
  std::string text;
  for (const std::string& cell : row.other_cells()) {
    if (cell.starts_with('#')) break;
    if (!cell.empty()) text += (text.empty() ? "" : " ") + cell;
  }
  GraphBuilder::Attributes attributes;
  if (text.empty()) return attributes;
  if (!text.starts_with('{') || !text.ends_with('}')) {
    throw InputError(row.place(),
                     fmt::format("the file has no header to say what '{}' is. Add a first row "
                                 "such as 'from to latency', or 'from to weight' to ignore it",
                                 Value::scalar(text).show()));
  }
  const auto bare = [](std::string_view word) {
    constexpr std::string_view kAround = " '\"{},";
    word.remove_prefix(std::min(word.find_first_not_of(kAround), word.size()));
    return std::string(word.substr(0, word.find_last_not_of(kAround) + 1));
  };
  // Each value runs from the colon after its quoted key to the quote that opens the next key.
  std::string_view rest = text;
  for (std::size_t colon = rest.rfind("':"); colon != std::string_view::npos && colon > 0;
       colon = rest.rfind("':")) {
    const std::size_t key = std::min(rest.rfind('\'', colon - 1), colon);
    attributes[bare(rest.substr(key, colon - key))] = bare(rest.substr(colon + 2));
    rest = rest.substr(0, key);
  }
  if (!bare(rest).empty()) Value::scalar(text, row.place()).reject("{'name': value, ...}");
  return attributes;
}

}  // namespace

void read_edge_list(const std::filesystem::path& file, GraphBuilder& builder) {
  const bool numbers = names_are_numbers(file);
  CsvReader row = open_list(file);
  row.note_ignored_columns(builder.notes());
  if (!row.has_header()) {
    builder.suspect("no header names 'from' and 'to', so every row is an edge, and ");
  }
  const auto vertex = [&](const Value& name, const Value& kind) {
    const std::uint32_t number =
        builder.vertex(numbers ? std::string(whole_number(name.text())) : name.text());
    if (!kind.is_null() && read_choice(kind, {"node", "host", "switch", "router"}) >= 2) {
      builder.mark_switch(number);
    }
    return number;
  };
  while (row.next()) {
    const std::uint32_t from = vertex(row[kFrom], row[kFromKind]);
    const std::uint32_t to = vertex(row[kTo], row[kToKind]);
    if (row.has_header()) {
      builder.edge(from, to, std::nullopt,
                   [&](std::size_t trait) -> const Value& { return row[kFirstTrait + trait]; });
    } else {
      builder.described_edge(from, to, std::nullopt, row_attributes(row), row.place().line);
    }
  }
}

}  // namespace flitsim
