#include "sim/output/log.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/ostream_sink.h>

#include <mutex>
#include <optional>
#include <ostream>

namespace flitsim {
namespace {

constexpr std::string_view kClearLine = "\r\x1b[K";

}  // namespace

struct Log::State {
  State(std::ostream& to, bool is_terminal) : stream(to), terminal(is_terminal) {}

  std::ostream& stream;
  bool terminal;
  std::mutex mutex;
  bool shows_progress = false;
  /// Made on first use, which most runs never reach.
  std::optional<spdlog::logger> logger;

  void clear_progress() {
    if (shows_progress) stream << kClearLine << std::flush;
    shows_progress = false;
  }

  void write(spdlog::level::level_enum level, std::string_view message) {
    const std::scoped_lock lock(mutex);
    clear_progress();
    if (!logger) {
      logger.emplace("flitsim", std::make_shared<spdlog::sinks::ostream_sink_st>(stream, true));
      logger->set_pattern("%l: %v");
    }
    logger->log(level, spdlog::string_view_t(message.data(), message.size()));
  }
};

Log::Log(std::ostream& stream, bool terminal) : state_(std::make_unique<State>(stream, terminal)) {}

Log::~Log() { state_->clear_progress(); }

void Log::note(std::string_view message) { state_->write(spdlog::level::info, message); }
void Log::warn(std::string_view message) { state_->write(spdlog::level::warn, message); }
void Log::error(std::string_view message) { state_->write(spdlog::level::err, message); }

bool Log::on_terminal() const { return state_->terminal; }

void Log::progress(std::string_view line) {
  if (!state_->terminal) return;
  const std::scoped_lock lock(state_->mutex);
  state_->clear_progress();
  state_->stream << line << std::flush;
  state_->shows_progress = !line.empty();
}

}  // namespace flitsim
