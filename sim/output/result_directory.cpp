#include "sim/output/result_directory.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <unistd.h>
#include <xxhash.h>

#include <cerrno>
#include <deque>
#include <fstream>
#include <unordered_set>
#include <utility>

#include "core/error.h"

namespace flitsim {
namespace {

namespace fs = std::filesystem;

/// Empty if there is no such file.
std::vector<std::uint64_t> line_hashes(const fs::path& file) {
  std::vector<std::uint64_t> hashes;
  if (std::error_code absent; !fs::is_regular_file(file, absent)) return hashes;
  std::ifstream in(file, std::ios::binary);
  for (std::string line; std::getline(in, line);) {
    hashes.push_back(XXH3_64bits(line.data(), line.size()));
  }
  return hashes;
}

bool has_every_line(const fs::path& file, const fs::path& of) {
  const std::vector<std::uint64_t> wanted = line_hashes(of);
  std::unordered_set<std::uint64_t> missing(wanted.begin(), wanted.end());
  if (missing.empty()) return true;
  for (const std::uint64_t hash : line_hashes(file)) missing.erase(hash);
  return missing.empty();
}

}  // namespace

DirectoryLock::DirectoryLock(const fs::path& directory) {
  make_directory(directory);
  descriptor_ = open(directory.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  // Some cluster file systems have no locks. There, `ResultTables` still keeps both tables.
  if (flock(descriptor_, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) return;
  close(descriptor_);
  throw InputError(
      fmt::format("another flitsim command is saving its results in '{}'. Wait for it to end, or "
                  "give another --out",
                  directory.string()));
}

DirectoryLock::~DirectoryLock() { close(descriptor_); }

void commit_export(OutputFile& file, const fs::path& path, Log& log) {
  file.finish();
  if (!file.partial().empty() && line_hashes(file.partial()) != line_hashes(path)) {
    const std::string name = path.filename();
    const ResultFile earlier{name, "*"};
    ResultTables(path.parent_path(), {&earlier, 1}, log).set_aside();
  }
  file.commit();
}

ResultTables::ResultTables(fs::path directory, std::span<const ResultFile> files, Log& log)
    : directory_(std::move(directory)), files_(files), log_(log) {
  for (const ResultFile& file : files_) require_replaceable(directory_ / file.name, file.opening);
}

void ResultTables::save(const std::vector<std::function<void(OutputFile&)>>& writers) const {
  std::deque<OutputFile> written;
  bool keeps_all = true;
  for (const ResultFile& file : files_) {
    const fs::path path = directory_ / file.name;
    OutputFile& output = written.emplace_back(path, file.opening);
    writers.at(written.size() - 1)(output);
    output.finish();
    if (path.extension() == ".csv") keeps_all = keeps_all && has_every_line(output.partial(), path);
  }
  if (!keeps_all) set_aside();
  for (OutputFile& file : written) file.commit();
}

void ResultTables::set_aside() const {
  const fs::path table = directory_ / files_.front().name;
  const std::vector<std::uint64_t> lines = line_hashes(table);
  if (lines.empty()) return;
  // Named after the table, so that shards that start together agree on it.
  const std::uint64_t hash = XXH3_64bits(lines.data(), lines.size() * sizeof(lines[0]));
  const fs::path kept = directory_ / "earlier" / fmt::format("{:012x}", hash >> 16U);
  make_directory(kept);
  for (const ResultFile& file : files_) {
    std::error_code error;
    fs::rename(fs::weakly_canonical(directory_ / file.name), kept / file.name, error);
    if (error && error != std::errc::no_such_file_or_directory) {
      throw InputError(fmt::format("cannot move '{}' to '{}': {}",
                                   (directory_ / file.name).string(), kept.string(),
                                   error.message()));
    }
  }
  log_.note(
      fmt::format("the earlier, different {} is now in {}", files_.front().name, kept.string()));
}

}  // namespace flitsim
