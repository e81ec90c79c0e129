#include "sim/output/run_files.h"

#include <fmt/core.h>

#include <array>
#include <utility>

#include "sim/output/flit_table.h"

namespace flitsim {

RunFiles::RunFiles(const Scenario& scenario, std::filesystem::path config, bool with_paths)
    : scenario_(scenario), table_(scenario, with_paths), config_(std::move(config)) {}

OutputFile& RunFiles::add(const std::filesystem::path& file, std::string_view opening) {
  protect_inputs(file, config_, scenario_.findings().files);
  return files_.emplace_back(file, opening);
}

void RunFiles::add_messages(const std::filesystem::path& file) {
  message_files_.push_back(&add(
      file,
      "id,src,dst,size,hops,created,delivered,latency,model,source_wait,blocked,stalled?(,path)"));
  message_files_.back()->write(table_.header());
}

void RunFiles::add_directory(const std::filesystem::path& directory) {
  lock_.emplace(directory);
  add_messages(directory / "messages.csv");
  write_vertices(scenario_.topology(),
                 add(directory / "vertices.csv", "vertex,kind,name,coordinates"));
  links_ = &add(directory / "links.csv", "from,to,class,words,utilisation");
  flits_ = &add(directory / "flits.csv", "message,from,to,vc,head,tail,start,end,arrival");
  timeline_ = &add(directory / "timeline.csv", "node,activity,start,end");
  timeline_->write("node,activity,start,end\n");
  summary_ = &add(directory / "summary.json", kManifestOpening);
}

void RunFiles::attach(RunOptions& options) {
  if (files_.empty()) return;
  std::vector<std::filesystem::path> partials;
  partials.reserve(files_.size());
  for (const OutputFile& file : files_) partials.push_back(file.partial());
  guard_.emplace(std::move(partials));
  options.all_links = options.all_links || links_ != nullptr;
  if (timeline_ != nullptr) {
    options.on_activity = [this](Node node, Activity activity, Tick from, Tick to) {
      constexpr std::array kNames{"computing", "sending", "waiting"};
      timeline_->write(fmt::format("{},{},{},{}\n", node.index,
                                   kNames.at(static_cast<std::size_t>(activity)),
                                   scenario_.clock().format(from), scenario_.clock().format(to)));
    };
  }
  if (message_files_.empty()) return;
  options.on_message = [this, next = std::move(options.on_message)](const MessageRecord& record) {
    const std::string& row = table_.row(record);
    for (OutputFile* file : message_files_) file->write(row);
    if (next) next(record);
  };
}

void RunFiles::commit(const RunResult& result, const Field& fields) {
  if (summary_ != nullptr) {
    write_links(result, scenario_, *links_);
    write_flits(result, scenario_, *flits_);
    summary_->write(to_json(fields) + '\n');
  }
  for (OutputFile& file : files_) file.finish();
  // An interrupt from here on finds the files whole, and must not remove some of them.
  guard_.reset();
  for (OutputFile& file : files_) file.commit();
}

}  // namespace flitsim
