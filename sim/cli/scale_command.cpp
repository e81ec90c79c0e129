#include <algorithm>
#include <array>
#include <cstdlib>
#include <system_error>

#include "sim/cli/command.h"
#include "sim/cli/watching.h"
#include "sim/output/result_directory.h"
#include "sim/scale/tables.h"
#include "sim/version.h"

namespace flitsim {
namespace {

constexpr Argument kScaleOut{
    "--out", "DIR", "Save the tables, for plot and report; finished points are kept there"};

constexpr auto kResultFiles =
    std::to_array<ResultFile>({{"scale.csv", "curve,*nodes,ranks,mode,n,status,*"},
                               {"isoefficiency.csv", "curve?(,*nodes,ranks,target,*)"},
                               {"scale.json", kManifestOpening}});

/// Where the sweep keeps its points if the user wants no files.
class ScratchDirectory {
 public:
  ScratchDirectory() {
    std::error_code absent;
    std::string name = std::filesystem::temp_directory_path(absent) / "flitsim-XXXXXX";
    if (absent || mkdtemp(name.data()) == nullptr) {
      throw InputError("cannot make a temporary directory; set TMPDIR, or give --out");
    }
    path_ = name;
  }
  ScratchDirectory(const ScratchDirectory&) = delete;
  ScratchDirectory& operator=(const ScratchDirectory&) = delete;
  ~ScratchDirectory() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

class Scale final : public Command {
 public:
  std::vector<Argument> arguments() const override {
    return {kConfigArgument, kScaleOut, kJobsArgument};
  }

  Exit run(const Invocation& invocation) const override {
    const std::filesystem::path out = invocation.text(kScaleOut);
    if (invocation.has(kScaleOut) && out.empty()) invocation.value(kScaleOut).reject("a directory");
    const int jobs = read_jobs(invocation);
    const Config config = invocation.config();
    std::vector<ScaleCurve> curves = plan_curves(config, invocation.registry());
    std::optional<ScratchDirectory> scratch;
    std::optional<ResultTables> tables;
    std::optional<DirectoryLock> lock;
    if (!out.empty()) {
      tables.emplace(out, kResultFiles, invocation.log());
      lock.emplace(out);
    }
    const ScaleStudy study =
        run_study(std::move(curves), invocation.registry(),
                  out.empty() ? scratch.emplace().path() : out, jobs, invocation.log());

    const Field fields = Field::object({{"format", 1},
                                        {"version", version()},
                                        {"config", Field::settings(config.root)},
                                        {"points", Field::list(study.points)},
                                        {"isoefficiency", Field::list(study.isoefficiency)}});
    if (tables) {
      tables->save({[&](OutputFile& file) { file.write(to_csv(study.points)); },
                    [&](OutputFile& file) { file.write(to_csv(study.isoefficiency)); },
                    [&](OutputFile& file) { file.write(to_json(fields) + '\n'); }});
    }
    invocation.print(fields, format_study(study));
    const auto completed = [](const Field& point) { return point["status"] == "completed"; };
    return std::ranges::all_of(study.points, completed) ? Exit::done : Exit::check_failed;
  }
};

}  // namespace

void register_scale_command(Registry& registry) {
  add_command<Scale>(registry, "scale", "Speedup and efficiency over machine sizes");
}

}  // namespace flitsim
