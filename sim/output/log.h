#pragma once

#include <iosfwd>
#include <memory>
#include <string_view>

namespace flitsim {

/// Remarks and progress for the user, kept apart from the results. Threads may share it.
class Log {
 public:
  Log(std::ostream& stream, bool terminal);
  Log(const Log&) = delete;
  Log& operator=(const Log&) = delete;
  ~Log();

  void note(std::string_view message);
  void warn(std::string_view message);
  void error(std::string_view message);

  bool on_terminal() const;
  /// On a terminal, shows one line in place of the last. An empty line or any remark clears it.
  void progress(std::string_view line);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace flitsim
