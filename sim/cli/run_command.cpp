#include <algorithm>
#include <optional>
#include <utility>

#include "sim/cli/command.h"
#include "sim/cli/watching.h"
#include "sim/output/result_fields.h"
#include "sim/output/run_files.h"
#include "sim/output/summary.h"
#include "sim/output/text.h"
#include "sim/output/trace_file.h"

namespace flitsim {
namespace {

constexpr Argument kMessages{"--messages", "FILE.csv", "Write a row for each measured message"};
constexpr Argument kPaths{"--paths", "", "Add each message's path to those rows"};
constexpr Argument kRunOut{"--out", "DIR",
                           "Save the summary, the messages and the links, for plot and report"};
constexpr Argument kTrace{"--trace", "FILE.json", "Write a timeline that Perfetto opens"};

class Run final : public Command {
 public:
  std::vector<Argument> arguments() const override {
    return {kConfigArgument, kMessages, kPaths, kRunOut, kTrace, kThreadsArgument};
  }

  Exit run(const Invocation& invocation) const override {
    if (invocation.has(kPaths) && !invocation.has(kMessages) && !invocation.has(kRunOut)) {
      throw InputError(
          "--paths adds a column to the table of messages; give --messages or --out too");
    }
    const Config config = invocation.config();
    const Scenario scenario(config, invocation.registry());
    RunOptions options = run_options(invocation, scenario.clock());
    check_and_report(invocation, config, scenario);

    std::vector<MessageRecord> listed;
    MessageProbe list(
        [&listed](const MessageRecord& record) { listed.emplace_back(record).path = {}; });
    list.limit(kMostListedMessages + 1);
    if (!invocation.json() && scenario.traffic()->finite()) options.probes.push_back(&list);
    RunFiles files(scenario, invocation.text(kConfigArgument), invocation.has(kPaths));
    if (invocation.has(kRunOut)) files.add_directory(invocation.text(kRunOut));
    if (invocation.has(kMessages)) files.add_messages(invocation.text(kMessages));
    std::optional<TraceFile> trace;
    if (invocation.has(kTrace)) {
      OutputFile& file = files.add(invocation.text(kTrace), TraceFile::kOpening);
      options.probes.push_back(&trace.emplace(file, scenario));
    }
    files.attach(options);

    const RunResult result = run_experiment(scenario, options);
    const Field fields = result_fields(result, scenario);
    if (trace) trace->finish(result.probes);
    files.commit(result, fields);
    if (trace && trace->truncated()) {
      invocation.log().warn("the trace holds only the first " +
                            format_count(TraceFile::kMostEvents) +
                            " events; a shorter run.warmup and run.measure would make it whole");
    }
    if (listed.size() > kMostListedMessages) listed.clear();
    std::ranges::stable_sort(listed, {}, [](const MessageRecord& of) {
      return std::pair(of.message.created, of.message.id);
    });
    invocation.print(fields, format_summary(result, scenario, listed));
    return result.status == Status::deadlocked ? Exit::deadlocked : Exit::done;
  }
};

}  // namespace

void register_run_command(Registry& registry) {
  add_command<Run>(registry, "run", "Simulate one experiment");
}

}  // namespace flitsim
