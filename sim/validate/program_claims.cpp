// Each program on its home topology, against the exact form that it reports.

#include <fmt/core.h>

#include <utility>

#include "sim/validate/catalogue.h"

namespace flitsim {
namespace {

/// Where the messages depend on data, the exact time is the schedule's critical path. It holds
/// where none can meet, which takes a link and a port for each pair of nodes.
Shape without_contention(int nodes) {
  return {fmt::format("topology: {{type: complete, nodes: {}}}, router: {{ports: all}}", nodes),
          nodes};
}

Claim program_claim(const char* program, const char* home, const std::vector<Shape>& shapes,
                    std::initializer_list<int> sizes, const char* options = "") {
  Claim claim{fmt::format("{}, {}", program, home)};
  for (const Shape& shape : shapes) {
    for (const int n : sizes) {
      for (const Machine& machine : machines()) {
        claim.trials.push_back(machine.trial(
            fmt::format("{}, traffic: {{type: program, name: {{type: {}{}}}, n: {}, tc: {}}}",
                        shape.setting, program, options, n, machine.th < 1 ? 0.5 : 2)));
      }
    }
  }
  return claim;
}

/// A small model on GPUs that do one operation in a nanosecond. `w` is the time of one
/// micro-batch's passes through all `l` layers on one GPU, and `a` the words of its activations.
Trial training(int gpus, int batch, const char* parallelism, const char* timing,
               Variables symbols) {
  constexpr double kLayers = 4;
  constexpr double kHidden = 64;
  constexpr double kTokens = 8;
  symbols.insert({{"l", kLayers},
                  {"m", batch},
                  {"p", gpus},
                  {"a", kTokens * kHidden / 2},
                  {"w", 3 * kLayers * kTokens * kHidden * ((24 * kHidden) + (4 * kTokens))}});
  return {fmt::format("topology: {{type: complete, nodes: {0}}}, timing: {{{1}}}, traffic: {{type: "
                      "program, n: {2}, name: {{type: transformer, layers: {3}, hidden: {4}, "
                      "sequence: {5}, flops: 1e9, tensor_algorithm: ring, {6}: {0}}}}}",
                      gpus, timing, batch, kLayers, kHidden, kTokens, parallelism),
          std::move(symbols)};
}

Claim tensor_claim() {
  Claim claim{"transformer, tensor parallel", "m*(w/p + 8*l*(p - 1)*(ts + th + tw*a/p))",
              field("completion.time")};
  for (const int gpus : {2, 4}) {
    claim.trials.push_back(training(gpus, 3, "tensor", "ts: 100ns, th: 3ns, tw: 2ns",
                                    {{"ts", 100}, {"th", 3}, {"tw", 2}}));
  }
  return claim;
}

/// The form is for transfers that take no time. These take a few millionths of a pass.
Claim bubble_claim() {
  Claim claim{"transformer, pipeline bubble",
              "(m + p - 1)*w/p",
              field("completion.time"),
              {},
              {.share = 1e-4}};
  for (const int gpus : {2, 4}) {
    for (const int batch : {1, 8}) {
      claim.trials.push_back(training(gpus, batch, "pipeline", "th: 1ns, tw: 0.01ns", {}));
    }
  }
  return claim;
}

}  // namespace

std::vector<Claim> program_claims() {
  constexpr const char* kCube = "hypercube";
  constexpr const char* kFree = "no contention";
  const std::vector cubes{Shape::hypercube(1), Shape::hypercube(3), Shape::hypercube(4)};
  const std::vector squares{Shape::hypercube(2), Shape::hypercube(4)};
  const std::vector tori{Shape::torus(2), Shape::torus(3), Shape::torus(4)};
  // Cannon's exact form is for a skew from neighbour to neighbour, which is the default there.
  std::vector storing_tori = tori;
  for (Shape& torus : storing_tori) torus.setting += ", switching: store_and_forward";
  const std::vector free{without_contention(4), without_contention(8)};
  return {
      program_claim("matvec_1d", kCube, cubes, {50, 64}),
      program_claim("matvec_1d", "torus", tori, {50, 144}),
      program_claim("matvec_2d", kCube, squares, {50, 64}),
      program_claim("cannon", "torus", storing_tori, {10, 24}),
      program_claim("dns", kCube, {Shape::hypercube(3), Shape::hypercube(6)}, {14, 24}),
      program_claim("gauss", kCube, cubes, {7, 32}),
      program_claim("gauss", "pipelined, no contention", free, {7, 32}, ", pivot: pipelined"),
      program_claim("bitonic_sort", kCube, cubes, {100, 256}),
      program_claim("odd_even_sort", "line", {Shape::line(2), Shape::line(5), Shape::line(8)},
                    {100, 256}),
      program_claim("sample_sort", kFree, free, {100, 1000}),
      program_claim("bucket_sort", kFree, free, {100, 1000}),
      program_claim("fft", kCube, cubes, {100, 1024}),
      program_claim("shell_sort", kFree, free, {100, 1000}),
      program_claim("quicksort", kFree, free, {100, 1000}),
      program_claim("prim", kCube, cubes, {10, 32}),
      program_claim("dijkstra", kCube, cubes, {10, 32}),
      program_claim("floyd", kCube, squares, {10, 16}),
      program_claim("all_pairs_squaring", "torus", storing_tori, {5, 12}),
      program_claim("components", kCube, cubes, {50, 64}),
      program_claim("luby", kFree, free, {30, 300}),
      tensor_claim(),
      bubble_claim(),
  };
}

}  // namespace flitsim
