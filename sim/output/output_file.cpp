#include "sim/output/output_file.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <fnmatch.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <deque>
#include <fstream>
#include <random>
#include <sstream>
#include <utility>

#include "core/error.h"

namespace flitsim {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kBufferBytes = std::size_t{1} << 16U;
constexpr mode_t kReadWrite = 0666;

/// Opened anew, a standard stream would have two positions, and what is printed later would
/// overwrite what was written here.
int open_directly(const fs::path& path) {
  for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) {
    struct stat wanted = {};
    struct stat held = {};
    if (stat(path.c_str(), &wanted) == 0 && fstat(stream, &held) == 0 &&
        wanted.st_dev == held.st_dev && wanted.st_ino == held.st_ino) {
      return fcntl(stream, F_DUPFD_CLOEXEC, 0);
    }
  }
  return open(path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC);
}

bool write_all(int descriptor, std::string_view text) {
  while (!text.empty()) {
    const ssize_t written = ::write(descriptor, text.data(), text.size());
    if (written < 0 && errno != EINTR) return false;
    if (written > 0) text.remove_prefix(written);
  }
  return true;
}

bool opens_with(const fs::path& path, std::string_view opening) {
  std::string start(kBufferBytes, '\0');
  std::ifstream file(path, std::ios::binary);
  start.resize(static_cast<std::size_t>(file.read(start.data(), kBufferBytes).gcount()));
  std::istringstream lines(start);
  std::istringstream patterns{std::string(opening)};
  for (std::string line, pattern; std::getline(patterns, pattern) && std::getline(lines, line);) {
    if (fnmatch(pattern.c_str(), line.c_str(), FNM_EXTMATCH) != 0) return false;
  }
  return !start.empty() && !opening.empty();
}

}  // namespace

void require_replaceable(const fs::path& path, std::string_view opening) {
  std::error_code absent;
  if (!fs::is_regular_file(path, absent) || fs::is_empty(path, absent)) return;
  // Another process may have just moved it away.
  if (opens_with(path, opening) || !fs::exists(path, absent)) return;
  throw InputError(
      fmt::format("cannot write '{}': a file of that name exists, and it is not an earlier output "
                  "of this kind. Move or delete it, or write somewhere else",
                  path.string()));
}

OutputFile::OutputFile(fs::path path, std::string_view opening)
    : path_(std::move(path)), opening_(opening) {
  std::error_code unknown;
  const fs::file_status status = fs::status(path_, unknown);
  // /dev/stdout may stand for a regular file, which the shell holds open and a rename would orphan.
  const bool direct = (fs::exists(status) && !fs::is_regular_file(status)) ||
                      path_.parent_path() == "/dev" || path_.parent_path() == "/dev/fd";
  if (direct || path_.filename().empty()) {
    descriptor_ = open_directly(path_);
  } else {
    if (fs::exists(status)) {
      if (access(path_.c_str(), W_OK) != 0) fail();
      require_replaceable(path_, opening_);
      path_ = fs::canonical(path_);
    }
    // The name is random because machines that share a directory can share process numbers.
    partial_ = path_.parent_path() / fmt::format(".flitsim-{:08x}.partial", std::random_device()());
    descriptor_ = open(partial_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, kReadWrite);
  }
  if (descriptor_ < 0) fail();
}

OutputFile::~OutputFile() {
  if (descriptor_ >= 0) close(descriptor_);
  if (!partial_.empty()) unlink(partial_.c_str());
}

void OutputFile::fail() const {
  const std::string cause = std::generic_category().message(errno);
  throw InputError(fmt::format("cannot write '{}': {}", path_.string(), cause));
}

void OutputFile::write(std::string_view text) {
  if (text.size() < kBufferBytes) {
    buffer_ += text;
    if (buffer_.size() >= kBufferBytes) flush();
    return;
  }
  flush();
  if (!write_all(descriptor_, text)) fail();
}

void OutputFile::flush() {
  if (!write_all(descriptor_, buffer_)) fail();
  buffer_.clear();
}

void OutputFile::finish() {
  if (descriptor_ < 0) return;
  flush();
  if (close(std::exchange(descriptor_, -1)) != 0) fail();
  // A file may have appeared during a long run.
  if (!partial_.empty()) require_replaceable(path_, opening_);
}

void OutputFile::commit() {
  finish();
  if (!partial_.empty() && std::rename(partial_.c_str(), path_.c_str()) != 0) fail();
  partial_.clear();
}

void write_files(const FileContents& contents) {
  std::deque<OutputFile> files;
  for (const auto& [path, text] : contents) {
    files.emplace_back(path, "").write(text);
    files.back().finish();
  }
  for (OutputFile& file : files) file.commit();
}

void protect_inputs(const fs::path& path, const fs::path& config, std::vector<fs::path> files) {
  files.push_back(config);
  for (const fs::path& input : files) {
    std::error_code absent;
    if (fs::is_regular_file(input, absent) && fs::equivalent(path, input, absent)) {
      throw InputError(
          fmt::format("cannot write '{}': the command reads that file", path.string()));
    }
  }
}

void make_directory(const fs::path& path) {
  std::error_code error;
  fs::create_directories(path, error);
  if (error) {
    throw InputError(
        fmt::format("cannot make the directory '{}': {}", path.string(), error.message()));
  }
}

}  // namespace flitsim
