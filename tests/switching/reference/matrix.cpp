#include <algorithm>
#include <map>

#include "tests/switching/reference/pipelined_router.h"

namespace flitsim::reference {
namespace {

void strike_out(std::vector<const Ask*>& cells, const Ask* granted) {
  std::erase_if(cells, [&](const Ask* cell) {
    return cell->input == granted->input || cell->output == granted->output;
  });
}

}  // namespace

std::vector<const Ask*> Matrix::allocate(const Asks& asks) {
  std::map<std::pair<std::size_t, std::size_t>, const Ask*> best;
  for (const Ask& ask : asks) {
    const Ask*& cell = best[{ask.input, ask.output}];
    if (cell == nullptr || ask.priority > cell->priority ||
        (ask.priority == cell->priority && ask.turn < cell->turn)) {
      cell = &ask;
    }
  }
  Cells cells;
  for (const auto& entry : best) cells.push_back(entry.second);
  if (cells.empty()) return {};
  return allocator_->scheme == KnownAllocator::Scheme::wavefront ? wavefront(cells)
                                                                 : separable(cells);
}

/// The winner of each row, or of each column.
Matrix::Cells Matrix::arbitrate(const Cells& cells, bool by_row) const {
  const auto distance = [&](const Ask* cell) {
    const std::size_t size = (by_row ? column_pointers_ : row_pointers_).size();
    return by_row ? (cell->output + size - row_pointers_[cell->input]) % size
                  : (cell->input + size - column_pointers_[cell->output]) % size;
  };
  const auto beats = [&](const Ask* a, const Ask* b) {
    if (allocator_->scheme != KnownAllocator::Scheme::islip && a->priority != b->priority) {
      return a->priority > b->priority;
    }
    return distance(a) < distance(b);
  };
  Cells winners;
  for (const Ask* cell : cells) {
    const bool loses = std::ranges::any_of(cells, [&](const Ask* rival) {
      return (by_row ? rival->input == cell->input : rival->output == cell->output) &&
             beats(rival, cell);
    });
    if (!loses) winners.push_back(cell);
  }
  return winners;
}

Matrix::Cells Matrix::separable(Cells cells) {
  const bool rows_first = allocator_->scheme == KnownAllocator::Scheme::input_first;
  Cells granted;
  for (int iteration = 0; iteration < allocator_->iterations; ++iteration) {
    for (const Ask* winner : arbitrate(arbitrate(cells, rows_first), !rows_first)) {
      granted.push_back(winner);
      strike_out(cells, winner);
      if (iteration > 0) continue;
      row_pointers_[winner->input] = (winner->output + 1) % column_pointers_.size();
      column_pointers_[winner->output] = (winner->input + 1) % row_pointers_.size();
    }
  }
  return granted;
}

Matrix::Cells Matrix::wavefront(Cells cells) {
  const std::size_t size = std::max(row_pointers_.size(), column_pointers_.size());
  Cells granted;
  while (!cells.empty()) {
    const auto highest = std::ranges::max(cells, {}, &Ask::priority)->priority;
    for (std::size_t step = 0; step < size; ++step) {
      for (const Ask* cell : Cells(cells)) {
        if (cell->priority != highest ||
            (cell->input + cell->output) % size != (diagonal_ + step) % size) {
          continue;
        }
        granted.push_back(cell);
        strike_out(cells, cell);
      }
    }
  }
  if (allocator_->skips_idle) diagonal_ = granted.front()->input + granted.front()->output;
  diagonal_ = (diagonal_ + 1) % size;
  return granted;
}

}  // namespace flitsim::reference
