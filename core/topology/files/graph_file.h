#pragma once

#include <cstdint>
#include <filesystem>

#include "core/error.h"

namespace flitsim {

class GraphBuilder;

void read_edge_list(const std::filesystem::path& file, GraphBuilder& builder);
void read_dot(const std::filesystem::path& file, GraphBuilder& builder);
void read_graphml(const std::filesystem::path& file, GraphBuilder& builder);

enum class GraphFormat : std::uint8_t { csv, dot, graphml };
/// By the file's extension. Throws an InputError at `place` if that is unknown.
GraphFormat graph_format(const std::filesystem::path& file, const Place& place);

}  // namespace flitsim
