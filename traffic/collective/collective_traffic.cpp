#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <utility>

#include "core/read.h"
#include "core/setting.h"
#include "core/topology/living.h"
#include "core/topology/topology.h"
#include "traffic/collective/choice.h"
#include "traffic/node_list.h"
#include "traffic/schedule/compose.h"
#include "traffic/schedule/job.h"
#include "traffic/schedule/placement.h"

namespace flitsim {
namespace {

constexpr Option kOp{"op", Option::Type::text, Option::kRequired,
                     "broadcast, reduce, all_gather, reduce_scatter, all_reduce, scan, scatter, "
                     "gather, all_to_all, shift or barrier"};
constexpr Option kAlgorithm{
    "algorithm", Option::Type::component, Option::kOptional,
    "by default one that suits the topology, the switching mode and the size"};
constexpr Option kAlgorithms{
    "algorithms", Option::Type::any, Option::kOptional,
    "a library's choices: for an op, its default algorithm; for an algorithm, its default options"};
constexpr Option kNonblocking{"nonblocking", Option::Type::flag, Option::kOptional,
                              "a rank starts its next step without waiting for its sends to leave"};
constexpr Option kRankCount{"ranks", Option::Type::integer, Option::kOptional,
                            "how many of the nodes take part, from the first; all if not given"};
constexpr Option kSize{"size", Option::Type::size, Option::kOptional,
                       "one node's block; one pair's for all_to_all; the vector for all_reduce; 1 "
                       "if neither this nor total_size is given"};
constexpr Option kTotalSize{"total_size", Option::Type::size, Option::kOptional,
                            "in place of size: a rank's whole buffer, as nccl-tests counts it"};
constexpr Option kGroups{"groups", Option::Type::any, Option::kOptional,
                         "groups of ranks that each run the operation: their number, {size, "
                         "stride}, or lists of nodes"};
constexpr Option kGroupCount{"count", Option::Type::integer, Option::kOptional,
                             "the number of groups"};
constexpr Option kGroupSize{"size", Option::Type::integer, Option::kOptional,
                            "the ranks in a group"};
constexpr Option kGroupStride{"stride", Option::Type::integer, "1",
                              "from one rank of a group to the next"};
constexpr Option kRoot{"root", Option::Type::node, Option::kOptional,
                       "the node that a broadcast or scatter starts from, or a reduce or gather "
                       "ends at; by default rank 0's"};
constexpr Option kShift{"shift", Option::Type::integer, "1", "how many ranks a shift moves data"};
constexpr Option kTc{"tc", Option::Type::time, "0", "the time to combine one word in a reduction"};
constexpr Option kTr{"tr", Option::Type::time, Option::kOptional,
                     "the time for which each message occupies its receiver"};
constexpr Option kCopyUpTo{"copy_up_to", Option::Type::size, Option::kOptional,
                           "a receiver copies messages of up to this size, at timing.copy"};
constexpr Option kStatistic{"statistic", Option::Type::text, Option::kOptional,
                            "report the max, mean or median of the ranks' own times"};
constexpr Option kAfterBarrier{"after_barrier", Option::Type::flag, Option::kOptional,
                               "as in a benchmark's loop, an untimed run and a barrier go first, "
                               "and each rank times itself from its exit of that"};

/// Groups of `size` ranks that are `stride` apart, from a number of groups or from a map.
RankGroups read_regular_groups(const Value& given, Rank ranks) {
  const auto read_divisor = [&](const Value& value, std::string_view what) {
    const Rank number = read_integer(value, 1);
    if (ranks % number == 0) return number;
    throw InputError(value.place(), fmt::format("{} ranks do not divide into {}", ranks,
                                                fmt::format(fmt::runtime(what), number)));
  };
  Rank size = 0;
  Rank stride = 1;
  if (given.is_map()) {
    const Options shape(given, std::array{kGroupSize, kGroupStride, kGroupCount}, kGroups.name);
    stride = read_integer(shape[kGroupStride], 1, ranks);
    if (shape.has(kGroupCount)) size = ranks / read_divisor(shape[kGroupCount], "{} equal groups");
    if (shape.has(kGroupSize)) {
      const Rank asked = read_divisor(shape[kGroupSize], "groups of {}");
      if (size != 0 && size != asked) {
        throw InputError(given.place(),
                         fmt::format("{} groups of {} are not the {} ranks that take "
                                     "part",
                                     ranks / size, asked, ranks));
      }
      size = asked;
    }
    if (size == 0) size = ranks / read_divisor(shape[kGroupStride], "groups with a stride of {}");
    if (ranks % (size * stride) != 0) {
      throw InputError(given.place(),
                       fmt::format("groups of {} ranks that are {} apart need a multiple of {} "
                                   "ranks, but there are {}",
                                   size, stride, size * stride, ranks));
    }
  } else {
    size = ranks / read_divisor(given, "{} equal groups");
  }
  RankGroups groups(ranks / size);
  for (Rank rank = 0; rank < ranks; ++rank) {
    groups[(rank / (size * stride) * stride) + (rank % stride)].push_back(rank);
  }
  return groups;
}

/// Lists of nodes. Those in none of them are dropped from `nodes`.
RankGroups read_listed_groups(const Value& given, std::vector<Node>& nodes,
                              const Topology& topology) {
  std::vector<Node> allowed = std::exchange(nodes, {});
  std::ranges::sort(allowed);
  std::map<Node, std::size_t> group_of;
  RankGroups groups;
  for (const Value& item : given.items()) {
    if (item.is_scalar()) item.reject("a group's own list of nodes, as in [[0, 1], [2, 3]]");
    groups.emplace_back();
    for (const Node node : read_node_list(item, topology)) {
      const auto refuse = [&](const std::string& cause) {
        throw InputError(item.place(), fmt::format("node {} {}", describe(node, topology), cause));
      };
      if (!std::ranges::binary_search(allowed, node)) refuse("is not among the entry's 'nodes'");
      if (const auto [known, is_new] = group_of.emplace(node, groups.size()); !is_new) {
        refuse(fmt::format("is in both group {} and group {}", known->second, groups.size()));
      }
      groups.back().push_back(std::ssize(nodes));
      nodes.push_back(node);
    }
    if (groups.back().size() != groups.front().size()) {
      throw InputError(
          item.place(),
          fmt::format("group {} has {} nodes but the first has {}; groups of different "
                      "sizes need a traffic entry each",
                      groups.size(), groups.back().size(), groups.front().size()));
    }
  }
  if (groups.empty()) given.reject("at least one group");
  return groups;
}

RankGroups read_groups(const Options& options, std::vector<Node>& nodes, const Topology& topology) {
  const Value given = options.has(kGroups) ? options[kGroups] : Value::scalar("1");
  return given.is_list() ? read_listed_groups(given, nodes, topology)
                         : read_regular_groups(given, std::ssize(nodes));
}

/// Its position in its group. Every other group has its root at that position too.
Rank read_root(const Options& options, const std::vector<Node>& nodes, const RankGroups& groups,
               const Topology& topology) {
  if (!options.has(kRoot)) return 0;
  const Node root = read_living_node(options[kRoot], topology);
  for (const std::vector<Rank>& group : groups) {
    const auto found = std::ranges::find(group, root, [&](Rank rank) { return nodes[rank]; });
    if (found != group.end()) return found - group.begin();
  }
  options[kRoot].reject(
      fmt::format("a node that takes part, such as {}", describe(nodes.front(), topology)));
}

/// One block, in a group of so many ranks.
Words read_block(Options& options, Op op, Rank ranks, const Framing& framing) {
  const Rank blocks = has_block_per_rank(op) ? ranks : 1;
  if (options.has(kTotalSize)) {
    if (options.has(kSize)) {
      throw InputError(options[kTotalSize].place(), "give either 'size' or 'total_size', not both");
    }
    return Words{divide_up(read_words(options[kTotalSize], framing).count, blocks)};
  }
  if (!options.has(kSize)) options.record(kSize, Value::scalar("1"));
  const Words size = read_words(options[kSize], framing);
  if (size.count > kMostWords.count / blocks) {
    options[kSize].reject(
        fmt::format("at most {} words, so that all of a node's blocks are within the limit of {}",
                    kMostWords.count / blocks, kMostWords.count));
  }
  return size;
}

/// By the conventions of NCCL's benchmarks, under which bus bandwidth is comparable with a link's.
void set_volume(Job& job, const CollectiveCall& call, Rank group_size) {
  const auto ranks = static_cast<double>(group_size);
  const bool per_rank = has_block_per_rank(call.op);
  job.volume = static_cast<double>(call.size.count) * (per_rank ? ranks : 1);
  if (per_rank) job.bus_factor = (ranks - 1) / ranks;
  if (call.op == Op::all_reduce) job.bus_factor = 2 * (ranks - 1) / ranks;
  if (call.op == Op::barrier) job.volume = 0;
  if (per_rank) job.own_block = call.size;
  if (call.op == Op::all_reduce) job.own_block = Words{divide_up(call.size.count, group_size)};
}

bool combines(Op op) {
  return op == Op::reduce || op == Op::reduce_scatter || op == Op::all_reduce || op == Op::scan ||
         op == Op::barrier;
}

Value with_type(const Value& component) {
  if (!component.is_scalar()) return component;
  Value map = Value::map(component.place());
  map.set("type", component);
  return map;
}

/// `algorithm`, which may be null, with what `kAlgorithms` gives for the op and then for that
/// algorithm.
Value read_algorithm(const Options& options, Op own_op, Value algorithm, const Registry& registry) {
  const Value& choices = options[kAlgorithms];
  if (choices.is_null()) return algorithm;
  if (!choices.is_map()) choices.reject("a map, such as {all_to_all: direct, direct: {chunks: 1}}");
  // Options without a type, as from `--set traffic.algorithm.chunks=4`, are for the op's default.
  const bool lacks_type = algorithm.is_map() && algorithm.find("type") == nullptr;
  std::map<std::string_view, Value> defaults;
  const auto fill_from = [&](const Value& usual) {
    for (const auto& [key, value] : usual.entries()) {
      if (key == "type" || algorithm.find(key) == nullptr) algorithm.set(key, value);
    }
  };
  const auto is_own_op = [&](const Value& op) { return read_op(op) == own_op; };
  for (const auto& [key, choice] : choices.entries()) {
    constexpr std::string_view kFor = " for ";
    const std::size_t end = key.find(kFor);
    const bool is_for_op = end != std::string::npos;
    if (is_for_op && !is_own_op(Value::scalar(key.substr(end + kFor.size()), choice.place())))
      continue;
    const Value name = Value::scalar(key.substr(0, end), choice.place());
    const bool is_algorithm =
        std::ranges::any_of(registry.entries(), [&](const Registry::Entry& entry) {
          return entry.kind == Plan::kKind && entry.info.answers_to(canonical_name(name.text()));
        });
    if (is_algorithm || is_for_op) {
      if (!choice.is_null() && !choice.is_map() && !choice.is_scalar())
        choice.reject("an algorithm's options");
      const std::string_view own_name = registry.find(Plan::kKind, name).info.name;
      if (is_for_op || !defaults.contains(own_name)) defaults[own_name] = with_type(choice);
    } else if (is_own_op(name)) {
      if (algorithm.is_null()) algorithm = choice;
      if (lacks_type) fill_from(with_type(choice));
    }
  }
  if (algorithm.is_null()) return algorithm;
  const auto found = defaults.find(registry.find(Plan::kKind, algorithm).info.name);
  if (found == defaults.end()) return algorithm;
  algorithm = with_type(algorithm);
  fill_from(found->second);
  return algorithm;
}

ReceiveCost read_receive_cost(const Options& options, const Traffic::Context& context) {
  const Setting& setting = context.setting;
  ReceiveCost cost;
  if (options.has(kTr)) cost.time = read_time(options[kTr], setting.times);
  if (options.has(kCopyUpTo)) {
    cost.copy_up_to = read_words(options[kCopyUpTo], setting.framing, Words{0});
  }
  if (cost.copy_up_to > Words{0} && context.times.copy == 0) {
    cost.copy_up_to = Words{0};
    setting.findings.notes.emplace_back("copy_up_to has no effect, since timing.copy is 0");
  }
  return cost;
}

/// Has the job timed as a benchmark would time it, if the options ask for that.
void add_stopwatch(const Options& options, const RankGroups& groups, bool one_sided,
                   const Traffic::Context& context, Job& job) {
  const bool after_barrier = options.has(kAfterBarrier) && read_flag(options[kAfterBarrier]);
  if (!after_barrier && !options.has(kStatistic)) return;
  Stopwatch& stopwatch = job.stopwatch.emplace(Stopwatch{.times_sends = one_sided});
  if (options.has(kStatistic)) {
    stopwatch.statistic = static_cast<Stopwatch::Statistic>(
        read_choice(options[kStatistic], {"max", "mean", "median"}));
  }
  job.form.reset();
  if (!after_barrier) return;
  const CollectiveCall call{
      .op = Op::barrier,
      .algorithm = read_algorithm(options, Op::barrier, {}, context.setting.registry)};
  const SchedulePtr barrier = plan_on_groups(call, job.nodes, groups, context).schedule;
  stopwatch.first_step = job.schedule->steps() + barrier->steps();
  job.schedule = sequence(std::ssize(job.nodes), {job.schedule, barrier, job.schedule});
}

std::unique_ptr<Traffic> build_collective(Options& options, const Traffic::Context& context) {
  const Op op = read_op(options[kOp]);
  const Value algorithm =
      read_algorithm(options, op, options[kAlgorithm], context.setting.registry);
  const bool is_gray_coded =
      !algorithm.is_null() &&
      context.setting.registry.find(Plan::kKind, algorithm).info.name == "gray_code";
  CollectiveCall call{.op = op, .algorithm = algorithm};
  Job job;
  job.nodes = read_placement(options, context, is_gray_coded, options[kRankCount]);
  job.tc = read_time(options[kTc], context.setting.times);
  const RankGroups groups = read_groups(options, job.nodes, context.topology);
  const Rank ranks = std::ssize(groups.front());
  call.size = read_block(options, call.op, ranks, context.setting.framing);
  call.tc = job.tc.approximate();
  job.receive = read_receive_cost(options, context);
  call.tr = job.receive.time.approximate();
  call.root = read_root(options, job.nodes, groups, context.topology);
  call.shift = read_integer(options[kShift], -kAnyInteger);
  Planned planned = plan_on_groups(call, job.nodes, groups, context);
  options.record(kAlgorithm, std::move(planned.used));

  job.title =
      fmt::format("{} by {} on {}{} nodes", name_of(call.op), planned.algorithm,
                  groups.size() > 1 ? fmt::format("{} groups of ", groups.size()) : "", ranks);
  job.op = call.op;
  job.schedule = planned.schedule;
  job.nonblocking = options.has(kNonblocking) && read_flag(options[kNonblocking]);
  if (!job.nonblocking && job.receive.is_free() && (job.tc.numerator == 0 || !combines(call.op)))
    job.form = planned.form;
  job.largest_message = planned.largest_message;
  job.has_multicast = planned.has_multicast;
  job.has_send_queues = planned.has_send_queues;
  job.steps = planned.steps;
  job.widest_step = planned.widest_step;
  set_volume(job, call, ranks);
  add_stopwatch(options, groups, planned.one_sided, context, job);
  return job_traffic(std::move(job), context.topology);
}

}  // namespace

void register_collective_traffic(Registry& registry) {
  registry.add<Traffic>(
      {"collective",
       "a collective operation, run to its end",
       {kOp, kAlgorithm, kSize, kTotalSize, kRoot, kShift, kTc, kRankNodes, kRankCount, kPlacement,
        kGroups, kAlgorithms, kNonblocking, kTr, kCopyUpTo, kStatistic, kAfterBarrier}},
      build_collective);
}

}  // namespace flitsim
