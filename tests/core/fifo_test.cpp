#include "core/fifo.h"

#include <gmock/gmock.h>

#include <deque>
#include <vector>

#include "core/random.h"

namespace flitsim {
namespace {

TEST(Fifo, HoldsWhatADequeDoesHoweverItIsFilled) {
  Fifo<int> fifo;
  std::deque<int> expected;
  Random random(1, 0, Purpose::data);
  for (int step = 0; step < 2000; ++step) {
    const std::vector<int> more(random.below(9), step);
    if (step % 2 == 0) {
      fifo.append(more);
    } else {
      Appender<int> appender(fifo, more.size() + 1);
      for (const int item : more) appender.put_if(true, item);
      appender.put_if(false, -1);
    }
    expected.insert(expected.end(), more.begin(), more.end());
    if (!expected.empty() && step % 3 == 0) {
      ASSERT_EQ(fifo.drop_back(), expected.back());
      expected.pop_back();
    }
    for (const int item : fifo.pop(random.below(expected.size() + 1))) {
      ASSERT_EQ(item, expected.front());
      expected.pop_front();
    }
    ASSERT_EQ(fifo.size(), expected.size());
  }
}

}  // namespace
}  // namespace flitsim
