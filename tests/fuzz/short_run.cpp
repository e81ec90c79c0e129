#include "tests/fuzz/short_run.h"

#include <sys/resource.h>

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
  constexpr rlim_t kBytes = rlim_t{1} << 20U;
  if (resource != RLIMIT_DATA) return __real_getrlimit(resource, limit);
  *limit = {kBytes, kBytes};
  return 0;
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

namespace flitsim {
namespace {

namespace fs = std::filesystem;

constexpr int kMostMessages = 200;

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

const Sandbox& folder() {
  static const ExampleFiles files;
  return files;
}

}  // namespace

void run_briefly(const Config& config) {
  const Scenario scenario(config, test_registry());
  check_before_run(scenario);
  std::vector<MessageRecord> listed;
  RunOptions options{.all_links = true};
  options.on_message = [&](const MessageRecord& record) {
    if (record.latency() < Tick{0}) throw std::logic_error("a latency is negative");
    listed.push_back(record);
    if (listed.size() == kMostMessages) throw LongEnough();
  };
  options.on_progress = [](const Progress& /*progress*/) { throw LongEnough(); };
  try {
    const RunResult result = run_experiment(scenario, options);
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
  folder().write(file, content);
  run_briefly({parse_yaml(config, "config"), folder().path("")});
}

}  // namespace flitsim
