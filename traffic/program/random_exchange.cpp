#include <numeric>

#include "core/random.h"
#include "core/read.h"
#include "traffic/program/program.h"

namespace flitsim {
namespace {

constexpr Option kWords{"words", Option::Type::integer, "1", "the size of each message"};

/// The ranks stand in a circle in random order, and in each round all send the same random number
/// of places on. Every rank then gets one message a round, and no round has to be stored.
std::unique_ptr<Program> random_exchange(Options& options, const Problem& problem) {
  const Rank ranks = problem.ranks();
  const std::int64_t rounds = problem.n(kMostQuadratic);
  const Words size{read_integer(options[kWords], 1, kMostWords.count)};
  std::vector<Rank> circle(static_cast<std::size_t>(ranks));
  std::iota(circle.begin(), circle.end(), 0);
  Random random(problem.seed, 0, Purpose::data);
  random.shuffle(circle);
  std::vector<Rank> places(circle.size());
  for (Rank place = 0; place < ranks; ++place) places[circle[place]] = place;
  const auto step_of = [=](Rank rank, Rank round, Step& out) {
    const Rank by = 1 + static_cast<Rank>(scale_below(random.at(round), ranks - 1));
    const Rank from = circle[wrapped(places[rank] - by, ranks)];
    out.send(circle[(places[rank] + by) % ranks], out.block(rank, size));
    out.receive(from, out.block(from, size));
  };
  return std::make_unique<Program>(
      Program{.schedule = make_schedule(ranks, ranks > 1 ? rounds : 0, step_of),
              .theory = {.n = rounds},
              .largest_message = size});
}

}  // namespace

void register_random_exchange(Registry& registry) {
  registry.add<Program>({"random_exchange",
                         "communication alone: n rounds of a message to a random partner",
                         {kWords}},
                        random_exchange);
}

}  // namespace flitsim
