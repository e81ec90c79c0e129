#include "tests/fuzz/short_run.h"

#include <sys/resource.h>

#include <array>
#include <map>
#include <stdexcept>

#include "sim/experiment/experiment.h"
#include "sim/output/result_fields.h"
#include "sim/output/summary.h"
#include "tests/sim/sandbox.h"

// The linker sends getrlimit here. A real cap would stop the sanitizers, but one that is only
// reported makes flitsim itself refuse the networks that are too large to try quickly.
// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" int __real_getrlimit(int resource, rlimit* limit);
extern "C" int __wrap_getrlimit(int resource, rlimit* limit) {
  constexpr rlim_t kBytes = rlim_t{256} << 10U;
  if (resource != RLIMIT_DATA) return __real_getrlimit(resource, limit);
  *limit = {kBytes, kBytes};
  return 0;
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

namespace flitsim {
namespace {

namespace fs = std::filesystem;

constexpr int kMostMessages = 100;

struct LongEnough : std::exception {};

struct ExampleFiles : Sandbox {
  ExampleFiles() {
    for (const auto& entry : fs::recursive_directory_iterator(FLITSIM_SOURCE_DIR "/configs")) {
      if (entry.is_regular_file() && entry.path().extension() != ".yaml") {
        fs::copy(entry, path(entry.path().filename()), fs::copy_options::skip_existing);
      }
    }
  }
};

void require(bool holds, const std::string& claim) {
  if (!holds) throw std::logic_error("broken: " + claim);
}

const Sandbox& folder() {
  static const ExampleFiles files;
  return files;
}

class DeliveryLimit final : public Probe {
 public:
  Events events() const override { return {.delivered = true}; }
  void delivered(const Delivery& /*delivery*/) override {
    if (++count_ == kMostMessages) throw LongEnough();
  }

 private:
  int count_ = 0;
};

}  // namespace

void run_briefly(const Config& config) {
  const Scenario scenario(config, test_registry());
  const bool warned = !check_before_run(scenario).empty();
  std::vector<MessageRecord> listed;
  DeliveryLimit limit;
  MessageProbe list([&](const MessageRecord& record) {
    require(record.latency() >= Tick{0}, "no latency is negative");
    listed.push_back(record);
  });
  RunOptions options{.all_links = true, .probes = {&limit, &list}};
  options.on_progress = [](const Progress& /*progress*/) { throw LongEnough(); };
  try {
    const RunResult result = run_experiment(scenario, options);
    require(warned || result.status != Status::deadlocked, "a deadlock comes with a warning");
    if (listed.size() > kMostListedMessages) listed.clear();
    format_summary(result, scenario, listed);
    to_json(result_fields(result, scenario));
  } catch (const LongEnough&) {
    return;
  }
}

void run_config(const std::string& config) {
  run_briefly(read_config(folder().write("input.yaml", config)));
}

void run_with_file(const std::string& config, const std::string& file, const std::string& content) {
  // Parsing the same config again would take longer than the rest.
  static std::map<std::string, Config> parsed;
  const auto [entry, is_new] = parsed.try_emplace(config);
  if (is_new) entry->second = {parse_yaml(config, "config"), folder().path("")};
  folder().write(file, content);
  run_briefly(entry->second);
}

void inspect_config(const std::string& config) {
  constexpr auto kGraphs = std::to_array({"graph.csv", "graph.dot", "graph.graphml"});
  const auto run = [&](const char* command, const std::vector<std::string>& more) {
    const Outcome outcome = folder().command(command, config, more);
    require(!outcome.err.ends_with("please report it)\n"), outcome.err);
    if (outcome.exit_code == 2) throw InputError(outcome.err);
  };
  run("topology", {"--export", folder().path(kGraphs.at(config.size() % kGraphs.size()))});
  run("check", {});
  run("route", {"0", "1"});
  run("route", {"--export", folder().path("routes.csv")});
}

}  // namespace flitsim
