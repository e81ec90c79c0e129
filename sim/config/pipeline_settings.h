#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "core/setting.h"
#include "switching/network.h"

namespace flitsim {

/// The fewest VCs that a class of traffic in `router.pipeline` has, out of `vcs`.
int fewest_class_vcs(const Value& pipeline, int vcs);

/// The config's `router.pipeline`, between being read and the choice of the tick.
class PipelineSettings {
 public:
  /// Notes the times that were given.
  PipelineSettings(const Value& given, const Setting& setting);

  /// Notes the switch's time per word, given that of the links.
  void add_switch_time(Duration tw, TimeBase& times);
  /// Throws an InputError if the rest of the network does not suit a pipelined router.
  Pipeline in_ticks(const NetworkSetup& network, const Clock& clock, Findings& findings) const;
  const Value& used() const { return options_.used(); }

 private:
  Allocator read_allocator(const Option& option, const Setting& setting);
  void require_suitable(const NetworkSetup& network) const;
  std::vector<TrafficClass> read_classes(const NetworkSetup& network) const;

  Options options_;
  /// Without its times and classes.
  Pipeline stages_;
  std::vector<Duration> delays_;
  std::optional<Duration> lookahead_;
  Duration speedup_{1, 1};
  Duration switch_tw_;
};

}  // namespace flitsim
