// LogGOPSim's GOAL schedules. A rank's block is one step, ordered by its dependencies alone.

#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "core/memory.h"
#include "core/read.h"
#include "core/setting.h"
#include "core/topology/topology.h"
#include "traffic/goal/tokens.h"
#include "traffic/ideal_network.h"
#include "traffic/schedule/job.h"
#include "traffic/schedule/longest_path.h"
#include "traffic/schedule/placement.h"

namespace flitsim {
namespace {

constexpr Option kFile{"file", Option::Type::file, Option::kRequired, "the schedule, as text"};
constexpr Option kEagerLimit{"eager_limit", Option::Type::size, "65535",
                             "a send of more bytes ends only once it has been received"};
constexpr std::int64_t kMostCpu = 255;
/// What a send's tag of -1 is to LogGOPSim. Only a receive of any tag takes it.
constexpr std::int64_t kHighestTag = 0xFFFFFFFF;
constexpr double kMemoryPerByte = 8;

/// Where an operation was written, and where its label ends in `RankBlock::labels`.
struct Statement {
  int line = 0;
  std::uint32_t label_end = 0;
};

/// What turns a size in bytes into a message.
struct Protocol {
  std::int64_t word_bytes = 0;
  std::int64_t eager_limit = 0;
};

struct RankBlock {
  bool present = false;
  std::vector<Operation> operations;
  std::vector<Dependency> dependencies;
  std::vector<Statement> statements;
  /// One after another.
  std::string labels = {};
};

class BlockReader {
 public:
  BlockReader(GoalTokens& tokens, Rank ranks, const Protocol& protocol)
      : tokens_(tokens), ranks_(ranks), protocol_(protocol) {}

  /// The next block. It is read into room that all share, and then copied at its exact size.
  RankBlock read() {
    block_.operations.clear();
    block_.dependencies.clear();
    block_.statements.clear();
    block_.labels.clear();
    labels_ = Labels();
    requirements_.clear();
    tokens_.expect("{");
    while (!tokens_.accept("}")) read_statement();
    for (const Requirement& requirement : requirements_) {
      block_.dependencies.push_back({find(requirement.before, requirement.line),
                                     find(requirement.after, requirement.line),
                                     requirement.on_start});
    }
    return block_;
  }

 private:
  using Labels = std::unordered_map<std::string_view, std::uint32_t>;

  /// It may come before the labels that it names.
  struct Requirement {
    std::string_view after;
    std::string_view before;
    bool on_start = false;
    int line = 0;
  };

  [[noreturn]] void fail(int line, const std::string& message) const {
    throw InputError({tokens_.place().source, line}, message);
  }

  std::uint32_t find(std::string_view label, int line) const {
    const auto found = labels_.find(label);
    if (found == labels_.end()) fail(line, "this rank has no operation labelled " + quoted(label));
    return found->second;
  }

  static std::string quoted(std::string_view word) {
    return fmt::format("'{}'", Value::scalar(std::string(word)).show());
  }

  void read_statement() {
    if (!tokens_.at_label() && read_operation({})) return;
    const int line = tokens_.line();
    const std::string_view label = tokens_.take("an operation or '}'");
    if (tokens_.accept(":")) {
      if (!labels_.emplace(label, block_.operations.size()).second) {
        fail(line, fmt::format("this rank uses the label {} twice", quoted(label)));
      }
      if (!read_operation(label)) tokens_.reject("'send', 'recv' or 'calc'");
      return;
    }
    const bool on_start = tokens_.accept("irequires");
    if (!on_start && !tokens_.accept("requires")) {
      if (tokens_.peek().empty()) tokens_.reject("':' or 'requires'");
      fail(line, fmt::format("{} is not 'send', 'recv', 'calc' or '}}', nor a label followed by "
                             "':', 'requires' or 'irequires'",
                             quoted(label)));
    }
    requirements_.push_back({label, tokens_.take("a label"), on_start, line});
  }

  bool read_operation(std::string_view label) {
    const int line = tokens_.line();
    Operation operation;
    if (tokens_.accept("calc")) {
      operation.amount = tokens_.number("a time", 0, kLastTick.count);
    } else if (tokens_.accept("send")) {
      operation = read_transfer(Operation::Kind::send, "to");
    } else if (tokens_.accept("recv")) {
      operation = read_transfer(Operation::Kind::receive, "from");
    } else {
      return false;
    }
    while (!tokens_.at_label() && read_attribute(operation)) {
    }
    block_.operations.push_back(operation);
    block_.labels += label;
    block_.statements.push_back({line, static_cast<std::uint32_t>(block_.labels.size())});
    return true;
  }

  /// An empty message still takes a word to cross the network.
  Operation read_transfer(Operation::Kind kind, std::string_view preposition) {
    const std::int64_t bytes = tokens_.number("a size in bytes", 0, kMostWords.count, "b");
    if (!tokens_.accept(preposition)) {
      tokens_.accept("b");
      tokens_.expect(preposition);
    }
    const bool sends = kind == Operation::Kind::send;
    const bool any_peer = !sends && tokens_.accept_wildcard();
    return {.kind = kind,
            .rendezvous = sends && bytes > protocol_.eager_limit,
            .peer = any_peer ? kAny : tokens_.number("a rank", 0, ranks_ - 1),
            .amount = std::max<std::int64_t>(1, divide_up(bytes, protocol_.word_bytes))};
  }

  /// A `nic` is read and dropped: the network decides which port a message takes.
  bool read_attribute(Operation& operation) {
    if (tokens_.accept("tag")) {
      const std::int64_t any = operation.kind == Operation::Kind::receive ? kAny : kHighestTag;
      operation.tag = tokens_.accept_wildcard() ? any : tokens_.number("a tag", 0, kAnyInteger);
    } else if (tokens_.accept("cpu")) {
      operation.cpu = static_cast<std::uint16_t>(tokens_.number("a cpu", 0, kMostCpu));
    } else if (tokens_.accept("nic")) {
      tokens_.number("a nic", 0, kMostCpu);
    } else {
      return false;
    }
    return true;
  }

  GoalTokens& tokens_;
  Rank ranks_;
  const Protocol& protocol_;
  RankBlock block_{.present = true};
  Labels labels_;
  std::vector<Requirement> requirements_;
};

class Goal final : public Schedule {
 public:
  Goal(GoalTokens& tokens, Rank ranks, const Protocol& protocol)
      : Schedule(ranks, 1), source_(tokens.place().source), blocks_(ranks) {
    BlockReader reader(tokens, ranks, protocol);
    do {
      tokens.expect("rank");
      const Place place = tokens.place();
      const Rank rank = tokens.number("a rank", 0, ranks - 1);
      if (blocks_[rank].present)
        throw InputError(place, fmt::format("rank {} is given twice", rank));
      blocks_[rank] = reader.read();
    } while (!tokens.peek().empty());
    for (const RankBlock& block : blocks_) survey(block);
  }

  void produce(Rank rank, std::int64_t /*step*/, Step& out) const override {
    out.operations = blocks_[rank].operations;
    out.dependencies = blocks_[rank].dependencies;
  }

  Label label(Rank rank, std::int64_t /*step*/, std::uint32_t operation) const override {
    const RankBlock& block = blocks_[rank];
    const auto [line, end] = block.statements[operation];
    const std::uint32_t begin = operation == 0 ? 0 : block.statements[operation - 1].label_end;
    const std::string name = block.labels.substr(begin, end - begin);
    return {{source_, line},
            name.empty() ? fmt::format("line {}", line) : fmt::format("{} (line {})", name, line)};
  }

  /// Whether timing can change which message a receive takes.
  bool has_wildcards() const { return has_wildcards_; }
  /// Whether a receive could take either of two messages from one rank.
  bool needs_order() const { return has_wildcards_ || has_twins_; }
  Words largest() const { return largest_; }
  bool has_rendezvous() const { return has_rendezvous_; }
  /// Sends less receives.
  std::int64_t surplus() const { return surplus_; }

 private:
  void survey(const RankBlock& block) {
    std::vector<std::pair<Rank, std::int64_t>> sent;
    for (std::size_t i = 0; i < block.operations.size(); ++i) {
      const Operation& operation = block.operations[i];
      if (operation.kind == Operation::Kind::compute) continue;
      surplus_ += operation.kind == Operation::Kind::send ? 1 : -1;
      if (operation.kind == Operation::Kind::send) sent.emplace_back(operation.peer, operation.tag);
      largest_ = std::max(largest_, Words{operation.amount});
      has_rendezvous_ = has_rendezvous_ || operation.rendezvous;
      has_wildcards_ = has_wildcards_ || operation.peer == kAny || operation.tag == kAny;
      if (operation.peer != kAny && !blocks_[operation.peer].present) {
        throw InputError({source_, block.statements[i].line},
                         fmt::format("this operation is stuck: the file has no block for rank {}; "
                                     "is it truncated?",
                                     operation.peer));
      }
    }
    if (needs_order()) return;
    std::ranges::sort(sent);
    has_twins_ = std::ranges::adjacent_find(sent) != sent.end();
  }

  std::shared_ptr<const std::string> source_;
  std::vector<RankBlock> blocks_;
  bool has_wildcards_ = false;
  /// Whether two sends have the same source, receiver and tag.
  bool has_twins_ = false;
  Words largest_;
  bool has_rendezvous_ = false;
  std::int64_t surplus_ = 0;
};

/// Without wildcards a schedule gets stuck under every timing or under none, so any will tell.
void rehearse(Job job, std::uint32_t nodes) {
  static constexpr IdealNetwork::Transit kAnyTransit{Tick{1}, Tick{1}};
  struct AnyTiming final : IdealNetwork {
    Transit carry(const Message& /*message*/, Tick /*start*/) override { return kAnyTransit; }
  };
  job.tc = {};
  if (longest_path(job, {}, false, [](const Message&) { return kAnyTransit; })) return;
  AnyTiming().run(*start_job(job, nodes, {}), nodes, false);
}

std::unique_ptr<Traffic> build(Options& options, const Traffic::Context& context) {
  const Setting& setting = context.setting;
  const std::filesystem::path file = setting.file(options, kFile);
  Job job{.nodes = read_placement(options, context), .tc = {1}};
  setting.times.note(job.tc);
  require_memory(kMemoryPerByte * static_cast<double>(std::filesystem::file_size(file)),
                 "the schedule", options[kFile].place());
  const Protocol protocol{setting.framing.word_bytes, read_bytes(options[kEagerLimit])};
  GoalTokens tokens(file);
  tokens.expect("num_ranks");
  const Place place = tokens.place();
  const Rank ranks = tokens.number("the number of ranks", 1, kMostNodes);
  if (ranks > std::ssize(job.nodes)) {
    throw InputError(place, fmt::format("the schedule has {} ranks, but there are only {} nodes",
                                        ranks, job.nodes.size()));
  }
  job.nodes.resize(ranks);
  const auto goal = std::make_shared<const Goal>(tokens, ranks, protocol);
  job.schedule = goal;
  job.matches_in_order = goal->needs_order();
  job.largest_message = goal->largest();
  job.has_rendezvous = goal->has_rendezvous();
  job.title = fmt::format("{} on {} nodes", file.filename().string(), ranks);
  if (!goal->has_wildcards()) rehearse(job, context.topology.graph.nodes());
  if (goal->surplus() > 0) {
    setting.findings.notes.push_back(
        fmt::format("{}: no receive takes {} of the messages", file.string(), goal->surplus()));
  }
  return job_traffic(std::move(job), context.topology);
}

}  // namespace

void register_goal(Registry& registry) {
  registry.add<Traffic>({"goal",
                         "a LogGOPSim schedule of sends, receives and computation",
                         {kFile, kEagerLimit, kRankNodes, kPlacement}},
                        build);
}

}  // namespace flitsim
