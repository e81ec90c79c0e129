#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace flitsim {

/// A file that appears under its name only once it is whole, so a failure or a kill never leaves a
/// truncated result nor damages an earlier one. A pipe or a device is written directly. Every
/// failure is an InputError that names the file and the cause.
class OutputFile {
 public:
  /// It replaces only a file that `require_replaceable` allows.
  OutputFile(std::filesystem::path path, std::string_view opening);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  /// Discards the file unless it was committed.
  ~OutputFile();

  /// Buffered.
  void write(std::string_view text);
  /// Writes what is buffered and closes the file. Files that belong together all finish before the
  /// first one commits.
  void finish();
  /// Finishes the file and gives it its name.
  void commit();

  /// Where the file is until the commit. Empty if it is written directly.
  const std::filesystem::path& partial() const { return partial_; }

 private:
  void flush();
  [[noreturn]] void fail() const;

  std::filesystem::path path_;
  std::string opening_;
  std::filesystem::path partial_;
  int descriptor_ = -1;
  std::string buffer_;
};

/// Throws an InputError if there is a regular file at `path` that flitsim did not write and that is
/// not empty. `opening` tells flitsim's files of one kind: it has a pattern, as of bash's extglob,
/// for each of their first lines.
void require_replaceable(const std::filesystem::path& path, std::string_view opening);

using FileContents = std::vector<std::pair<std::filesystem::path, std::string>>;
/// Writes new files that belong together: none appears until all are whole.
void write_files(const FileContents& contents);
/// Throws an InputError if writing `path` would replace the config or one of the files it reads.
void protect_inputs(const std::filesystem::path& path, const std::filesystem::path& config,
                    std::vector<std::filesystem::path> files);
/// Makes the directory and its parents, or throws an InputError.
void make_directory(const std::filesystem::path& path);

}  // namespace flitsim
