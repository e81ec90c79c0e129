#pragma once

#include <memory>

#include "core/error.h"
#include "routing/routing.h"

namespace flitsim {

/// A deadlock-free table for any graph, with one path for each pair that has any. The paths are
/// shortest if `context.vcs` allows; without it, the table takes the VCs that they need, up to 8.
/// Given more, it takes one class more than they need, to spread them.
/// It exceeds `context.vcs` only where one-way links leave no other way to connect every pair.
std::unique_ptr<Routing> compute_table(const Routing::Context& context, const Place& place);

/// The same, and deadlock-free too for packets that join it at any switch.
std::unique_ptr<Routing> compute_escape_table(const Routing::Context& context, const Place& place);

/// The table for one VC: a path goes up, towards `root`, and then down.
std::unique_ptr<Routing> compute_up_down(const Topology& topology, Vertex root, const Place& place);

/// Throws an InputError that names the limit if there are too many pairs of a vertex and a node.
void require_table_size(const Topology& topology, const Place& place);

/// For routing that finds no path at all.
[[noreturn]] void throw_no_path(const Topology& topology, const Header& header);

}  // namespace flitsim
