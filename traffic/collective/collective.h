#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "core/config/value.h"
#include "traffic/collective/layout.h"
#include "traffic/schedule/schedule.h"
#include "traffic/schedule/term.h"

namespace flitsim {

class RankLinks;
class Registry;

enum class Op : std::uint8_t {
  broadcast,
  reduce,
  all_gather,
  reduce_scatter,
  all_reduce,
  scan,
  scatter,
  gather,
  all_to_all,
  shift,
  barrier
};

std::string_view name_of(Op op);
/// Takes the textbook names too.
Op read_op(const Value& value);
constexpr bool has_root(Op op) {
  return op == Op::broadcast || op == Op::reduce || op == Op::scatter || op == Op::gather;
}
/// Whether the whole buffer, as nccl-tests counts it, has a block for each rank.
constexpr bool has_block_per_rank(Op op) {
  return op == Op::all_gather || op == Op::reduce_scatter || op == Op::scatter ||
         op == Op::gather || op == Op::all_to_all;
}

/// What is to be done, by which ranks, with how much data.
struct Collective {
  /// With blocks of `size` words each.
  Collective(Op operation, Layout ranks, Words size);

  Rank ranks() const { return layout.ranks; }
  /// The same ranks, root and machine doing something else.
  Collective as(Op other, BlockSizes sizes) const;

  Op op;
  Layout layout;
  /// Gathers and scatters have block r for rank r, and `all_to_all` has block `source * p +
  /// destination`; these may be replaced by sizes that depend on data. The others have one block.
  BlockSizes blocks;
  Rank root = 0;
  /// From 0 to `ranks() - 1`.
  Rank shift = 0;
  /// As in `Traffic::Context`.
  bool store_and_forward = false;
  double startup_words = 1;
  /// The time to combine a word, in the config's unit.
  double tc = 0;
  /// The time to receive a message, in the same unit.
  double tr = 0;
  /// How often the job runs it, over all groups. The defaults weigh the messages of all those runs.
  double runs = 1;
  /// The algorithms that take `chunks` need it.
  std::shared_ptr<const RankLinks> links;
};

struct PlanSize {
  Words largest_message = {};
  /// About the most in a rank's step, where that is more than a few.
  std::int64_t operations = 0;
};

/// Estimates, for a network on which no message delays another.
struct PlanCost {
  /// In the config's unit.
  double time = 0;
  /// Of all its `runs`.
  double messages = 0;
};

/// A collective as one algorithm does it.
struct Plan {
  static constexpr std::string_view kKind = "algorithm";
  struct Context {
    const Collective& collective;
    const Registry& registry;
    /// Where the algorithm was named.
    Place place;

    /// Throws unless the op is one of these.
    void require(std::initializer_list<Op> ops) const;
  };

  SchedulePtr schedule;
  /// The blocks that the schedule names: the collective's, or the pieces of its one block.
  BlockSizes blocks;
  /// Only on a network where it holds. It leaves `tc` out.
  std::optional<ClosedForm> form = {};
  bool has_multicast = false;
  /// Whether receivers take no part, as with remote writes. Their receives only mark the arrivals.
  bool one_sided = false;

  // The rest is set by `in_chunks`.

  /// The blocks of each part of the data. They are named in this order, in place of `blocks`.
  std::vector<BlockSizes> parts = {};
  /// The steps that one part goes through.
  std::int64_t depth = 0;
  std::function<PlanCost()> cost = {};
  std::function<PlanSize()> measure = {};
};

inline constexpr std::string_view kDoubling = "recursive_doubling";

/// The textbooks' algorithm for the collective's layout and switching mode. Where they have none,
/// it is the hypercube's.
std::string_view default_algorithm(const Collective& collective);

/// Plans with the algorithm of that name, or with the default one.
Plan plan(const Collective& collective, const Registry& registry, std::string_view algorithm = {});

/// The symbols of closed forms.
struct FormTerms : TimeTerms {
  /// One block, and the number of ranks.
  Term m;
  Term p;

  /// The time of one block over one link.
  Term hop() const { return ts + th + m * tw; }
  /// The sum of `term(k)` over the sizes of the axes, in its shortest spelling.
  Term over(const std::vector<RankAxis>& axes, const std::function<Term(const Term&)>& term) const;
};

/// A closed form, if the layout is one on which it `holds` and the blocks are equal.
std::optional<ClosedForm> form_if(bool holds, const Collective& collective,
                                  std::function<Term(const FormTerms&)> formula,
                                  bool multi_hop = false);

}  // namespace flitsim
