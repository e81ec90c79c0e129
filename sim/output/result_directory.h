#pragma once

#include <filesystem>
#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include "sim/output/log.h"
#include "sim/output/output_file.h"

namespace flitsim {

/// How the JSON file of a run, a sweep or a scaling study starts.
inline constexpr std::string_view kManifestOpening =
    "{\n  \"format\": +([0-9]),\n  \"version\": \"*.*.*\",";

/// Holds a directory for one command at a time, so that no command's results are replaced before
/// its caller has read them. The hold ends with the object, or with the process.
class DirectoryLock {
 public:
  /// Makes the directory if need be. Throws an InputError if another command holds it.
  explicit DirectoryLock(const std::filesystem::path& directory);
  DirectoryLock(const DirectoryLock&) = delete;
  DirectoryLock& operator=(const DirectoryLock&) = delete;
  ~DirectoryLock();

 private:
  int descriptor_ = -1;
};

struct ResultFile {
  std::string_view name;
  /// As for `OutputFile`.
  std::string_view opening;
};

/// Commits an export, which its user may well edit. If that would change the file at `path`, the
/// file is first moved to a directory under earlier/.
void commit_export(OutputFile& file, const std::filesystem::path& path, Log& log);

/// The files in which a sweep or a scaling study ends: its table, and those that go with it.
class ResultTables {
 public:
  /// The table comes first, and the list outlives this. Throws an InputError if a name is taken by
  /// someone else's file.
  ResultTables(std::filesystem::path directory, std::span<const ResultFile> files, Log& log);

  /// Gives each file its contents, in order. The earlier files are first set aside, unless the new
  /// CSV files have every line of theirs.
  void save(const std::vector<std::function<void(OutputFile&)>>& writers) const;
  /// Moves the files, if there are any, to a directory of their own under earlier/, and says so.
  void set_aside() const;

 private:
  std::filesystem::path directory_;
  std::span<const ResultFile> files_;
  Log& log_;
};

}  // namespace flitsim
