#include "switching/pipeline/matcher.h"

#include <algorithm>
#include <tuple>

namespace flitsim::engine {

void Matcher::match(std::span<Request> requests, const Pointers& pointers) {
  if (requests.empty()) return;
  if (inputs_.size() < pointers.inputs.size()) inputs_.resize(pointers.inputs.size());
  if (outputs_.size() < pointers.outputs.size()) outputs_.resize(pointers.outputs.size());
  const Side inputs{inputs_, pointers.inputs, &Request::input, &Request::output};
  const Side outputs{outputs_, pointers.outputs, &Request::output, &Request::input};

  if (allocator_.scheme == Allocator::Scheme::wavefront) {
    sweep_diagonals(requests, pointers);
  } else if (allocator_.scheme == Allocator::Scheme::input_first) {
    match_separably(requests, inputs, outputs);
  } else {
    match_separably(requests, outputs, inputs);
  }
  for (const Request& request : requests) inputs.of(request) = outputs.of(request) = {};
}

/// Only the first iteration moves the pointers, or a request could be passed over for ever.
void Matcher::match_separably(std::span<Request> requests, const Side& first, const Side& second) {
  for (int iteration = 0; iteration < allocator_.iterations; ++iteration) {
    order_.clear();
    for (Request& request : requests) {
      if (!is_open(request)) continue;
      first.of(request).choice = second.of(request).choice = nullptr;
      order_.push_back(&request);
    }
    if (order_.empty()) return;
    for (Request* request : order_) offer(*request, first);
    for (Request* request : order_) {
      if (first.of(*request).choice == request) offer(*request, second);
    }
    for (Request* request : order_) {
      if (second.of(*request).choice != request) continue;
      grant(*request);
      if (iteration > 0) continue;
      for (const Side* side : {&first, &second}) {
        side->pointers[request->*side->own] = request->*side->other + 1;
      }
    }
  }
}

void Matcher::offer(Request& request, const Side& side) const {
  Request*& choice = side.of(request).choice;
  if (choice == nullptr) {
    choice = &request;
    return;
  }
  // Unsigned, so what lies before the pointer comes last.
  const std::uint32_t pointer = side.pointers[request.*side.own];
  const std::uint32_t distance = request.*side.other - pointer;
  const std::uint32_t to_beat = choice->*side.other - pointer;
  const bool heeds_priority = allocator_.scheme != Allocator::Scheme::islip || distance == to_beat;
  const bool wins = heeds_priority && request.priority != choice->priority
                        ? request.priority > choice->priority
                        : std::tie(distance, request.turn) < std::tie(to_beat, choice->turn);
  if (wins) choice = &request;
}

/// The cells of one diagonal share no input and no output, so they need no arbiter.
void Matcher::sweep_diagonals(std::span<Request> requests, const Pointers& pointers) {
  const auto size =
      static_cast<std::uint32_t>(std::max(pointers.inputs.size(), pointers.outputs.size()));
  const auto wave = [&](const Request* request) {
    return (request->input + request->output + size - *pointers.diagonal) % size;
  };
  order_.clear();
  for (Request& request : requests) order_.push_back(&request);
  std::ranges::sort(order_, [&](const Request* a, const Request* b) {
    if (a->priority != b->priority) return a->priority > b->priority;
    return std::pair(wave(a), a->turn) < std::pair(wave(b), b->turn);
  });
  for (Request* request : order_) {
    if (is_open(*request)) grant(*request);
  }
  const std::uint32_t skipped = allocator_.skips_idle ? wave(order_.front()) : 0;
  *pointers.diagonal = (*pointers.diagonal + skipped + 1) % size;
}

bool Matcher::is_open(const Request& request) const {
  return !inputs_[request.input].matched && !outputs_[request.output].matched;
}

void Matcher::grant(Request& request) {
  request.granted = inputs_[request.input].matched = outputs_[request.output].matched = true;
}

}  // namespace flitsim::engine
