#include "switching/kernel/delivery_log.h"

#include <algorithm>
#include <tuple>

namespace flitsim::engine {
namespace {

constexpr auto kEarlier = [](const Delivery* a, const Delivery* b) {
  return std::tie(a->delivered.count, a->message.id, a->message.destination.index) <
         std::tie(b->delivered.count, b->message.id, b->message.destination.index);
};

}  // namespace

void DeliveryLog::add(const Delivery& delivery) {
  // The entry's path keeps its length, and `sorted` points it at the copy.
  entries_.push_back(delivery);
  channels_.insert(channels_.end(), delivery.path.begin(), delivery.path.end());
}

std::span<const Delivery* const> DeliveryLog::sorted() {
  if (order_.size() == entries_.size()) return order_;
  order_.clear();
  std::size_t path_begin = 0;
  for (Delivery& entry : entries_) {
    entry.path = std::span(channels_).subspan(path_begin, entry.path.size());
    path_begin += entry.path.size();
    order_.push_back(&entry);
  }
  // Entries were added in order of time, so only those of one tick can be out of order.
  for (auto tick_begin = order_.begin(); tick_begin != order_.end();) {
    const Tick tick = (*tick_begin)->delivered;
    const auto tick_end = std::find_if(
        tick_begin, order_.end(), [&](const Delivery* next) { return next->delivered != tick; });
    std::sort(tick_begin, tick_end, kEarlier);
    tick_begin = tick_end;
  }
  return order_;
}

void DeliveryLog::clear() {
  entries_.clear();
  channels_.clear();
  order_.clear();
}

void report_merged(std::span<DeliveryLog* const> logs, Observer& observer) {
  using Rest = std::span<const Delivery* const>;
  const auto later = [](Rest a, Rest b) { return kEarlier(b.front(), a.front()); };
  std::vector<Rest> heap;
  for (DeliveryLog* log : logs) {
    if (!log->empty()) heap.push_back(log->sorted());
  }
  std::ranges::make_heap(heap, later);
  while (!heap.empty()) {
    std::ranges::pop_heap(heap, later);
    observer.delivered(*heap.back().front());
    heap.back() = heap.back().subspan(1);
    if (heap.back().empty()) {
      heap.pop_back();
    } else {
      std::ranges::push_heap(heap, later);
    }
  }
  for (DeliveryLog* log : logs) log->clear();
}

}  // namespace flitsim::engine
