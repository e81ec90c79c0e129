#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "traffic/program/program.h"

// What the sorts have in common.

namespace flitsim {

using Keys = std::vector<std::uint64_t>;

/// The most keys or vertices that a program really works through.
inline constexpr std::int64_t kMostData = std::int64_t{1} << 26;

/// The keys that the seed stands for, however many ranks share them.
Keys random_keys(std::int64_t count, std::uint64_t seed);
/// Cuts the keys into runs that are as even as can be, the longer first.
std::vector<Keys> deal(const Keys& keys, Rank ranks);

/// The comparisons that sort so many keys on one node.
std::int64_t sort_work(std::int64_t keys);
/// The same in symbols, as the textbooks have it and as it is charged.
Term textbook_sort_work(const Term& n, const Term& p);
Term exact_sort_work(const Term& n, const Term& p);
/// Of a sort of `n` keys, without its forms.
Theory sort_theory(std::int64_t n, std::int64_t grain);

using Partner = std::function<Rank(Rank rank, std::int64_t step)>;

/// In each step partners swap their keys, and merge until each has its half.
SchedulePtr compare_splits(Rank ranks, std::int64_t steps, Words keys, Partner partner);

/// Pairs ranks 0 and 1, 2 and 3... in even steps, and 1 and 2... in odd ones. A rank that is left
/// over is its own partner. That keeps it in step: if it ran ahead, its next message would reach a
/// neighbour that is still receiving.
Partner odd_even_partner(Rank ranks);

}  // namespace flitsim
