#include "core/read.h"

#include <gmock/gmock.h>

#include <array>

#include "core/config/options.h"
#include "core/divisor.h"
#include "core/random.h"
#include "core/registry.h"
#include "tests/core/refusal.h"

namespace flitsim {
namespace {

using testing::AllOf;
using testing::HasSubstr;

Value typed(const std::string& text) {
  return Value::scalar(text, {std::make_shared<const std::string>("a.yaml"), 3, "key"});
}

Value map_of(std::initializer_list<std::pair<const char*, const char*>> entries) {
  Value map = Value::map();
  for (const auto& [key, text] : entries) map.append(key, typed(text));
  return map;
}

Duration time_of(const std::string& text) {
  TimeBase times;
  return read_time(typed(text), times);
}

Clock clock_of(std::initializer_list<const char*> texts) {
  TimeBase times;
  for (const char* text : texts) read_time(typed(text), times);
  return times.clock();
}

TEST(Read, IntegersAreDecimalInAnyNotation) {
  for (const char* ten : {"10", "010", "+10", "10.0", "1e1", "1.0E+01", "100e-1", " 10 ", "1_0"}) {
    EXPECT_EQ(read_integer(typed(ten), 0), 10) << ten;
  }
  EXPECT_EQ(read_integer(typed("9223372036854775807"), 0), kAnyInteger);
  for (const char* bad :
       {"", "1.5", "-1", "0x10", "ten", "1e", "1e999999999", "9223372036854775808", "1/0"}) {
    EXPECT_THROW(read_integer(typed(bad), 0), InputError) << bad;
  }
  EXPECT_EQ(refusal([] { read_integer(typed("9"), 1, 8); }),
            "a.yaml:3: key: expected a whole number from 1 to 8, but found '9'");
}

TEST(Read, RealsKeepToTheirRange) {
  EXPECT_EQ(read_real(typed("0.1"), 0, 1), 0.1);
  EXPECT_EQ(read_real(typed("25%"), 0, 1), 0.25);
  EXPECT_DOUBLE_EQ(read_real(typed("0.333333333333333333333333333"), 0, 1), 1.0 / 3);
  for (const char* bad : {"1.5", "nan", ".inf", "-0.1"})
    EXPECT_THROW(read_real(typed(bad), 0, 1), InputError) << bad;
  EXPECT_THAT(refusal([] { read_real(typed("0,2"), 0, 1); }), HasSubstr("decimal point"));
}

TEST(Read, TimesAreExactFractions) {
  EXPECT_EQ(time_of("0.018"), (Duration{9, 500}));
  EXPECT_EQ(time_of("1/3"), (Duration{1, 3}));
  EXPECT_EQ(time_of("1e6"), (Duration{1'000'000, 1}));
  EXPECT_EQ(time_of("250ps"), (Duration{1, 4}));
  for (const char* same :
       {"1500 ns", "1.5us", "1.5\u00b5s", "1.5\u00a0\u03bcs", "0.0015ms", "1.5e-6s"}) {
    EXPECT_EQ(time_of(same), (Duration{1500, 1})) << same;
  }
  for (const char* bad : {"-1", ".nan", "5 parsecs", "1e30", "1e10s", "1e-15"})
    EXPECT_THROW(time_of(bad), InputError) << bad;
  TimeBase times;
  EXPECT_THROW(read_positive_time(typed("0"), times), InputError);
}

TEST(Read, BandwidthGivesTheTimePerWord) {
  TimeBase times;
  EXPECT_EQ(read_bandwidth(typed("56Gb/s"), {}, times), (Duration{4, 7}));
  EXPECT_EQ(read_bandwidth(typed("56 Gbps"), {}, times), (Duration{4, 7}));
  EXPECT_EQ(read_bandwidth(typed("25GB/s"), {.word_bytes = 8}, times), (Duration{8, 25}));
  EXPECT_TRUE(times.physical());
  for (const char* bad : {"56", "0Gb/s", "56gb/s", "56GB"})
    EXPECT_THROW(read_bandwidth(typed(bad), {}, times), InputError) << bad;
}

TEST(Read, SizesRoundUp) {
  const Framing framing{.word_bytes = 4, .flit = Words{16}};
  EXPECT_EQ(read_words(typed("7"), framing), Words{7});
  EXPECT_EQ(read_words(typed("9B"), framing), Words{3});
  EXPECT_EQ(read_words(typed("5GiB"), framing), Words{std::int64_t{5} << 28});
  EXPECT_EQ(read_flits(typed("32KiB"), framing), 512);
  EXPECT_EQ(read_bytes(typed("1.5 MB")), 1'500'000);
  for (const char* bad : {"0", "1.5", "8Mb", "1e18"})
    EXPECT_THROW(read_words(typed(bad), framing), InputError) << bad;
}

TEST(Clock, TheTickMakesEveryTimeWhole) {
  EXPECT_EQ(clock_of({"1", "4"}).ticks_per_unit(), 1);
  const Clock clock = clock_of({"0.018", "170", "1/3"});
  EXPECT_EQ(clock.ticks_per_unit(), 1500);
  EXPECT_EQ(clock.format(clock.ticks(time_of("0.018"))), "0.018");
  EXPECT_EQ(clock.format(clock.ticks(time_of("170"))), "170");
}

TEST(Clock, AnAbsurdTickIsRoundedToAPartInAMillion) {
  const auto texts = {"1/1000003", "1/999983", "1/999979", "0.30000000000000004"};
  const Clock clock = clock_of(texts);
  EXPECT_LE(clock.ticks_per_unit(), 10'000'000'000'000);
  for (const char* text : texts)
    EXPECT_NEAR(clock.units(clock.ticks(time_of(text))) / time_of(text).approximate(), 1, 1e-6);
}

TEST(Clock, MixedUnitsAndOverflowAreErrors) {
  EXPECT_THAT(refusal([] { clock_of({"170ns", "1"}); }), HasSubstr("units are mixed"));
  EXPECT_TRUE(clock_of({"0", "170ns"}).physical());
  EXPECT_THAT(refusal([] { clock_of({"0.001"}).ticks(time_of("1e17")); }), HasSubstr("limit"));
  EXPECT_THROW(checked_sum(kLastTick, Tick{1}), InputError);
  EXPECT_THROW(checked_product(kLastTick, 8), InputError);
}

constexpr Option kSize{"flit_size", Option::Type::integer, Option::kRequired, "a size"};
constexpr Option kDepth{"depth", Option::Type::integer, "8", "a depth"};
constexpr Option kLabel{"label", Option::Type::text, Option::kOptional, "a label"};
constexpr std::array kDeclared = {kSize, kDepth, kLabel};

TEST(Options, DefaultsCompleteWhatIsGiven) {
  const Options options(map_of({{"Flit-Size", "4"}}), kDeclared, "a part");
  EXPECT_EQ(options[kSize].text(), "4");
  EXPECT_EQ(options[kDepth].text(), "8");
  EXPECT_FALSE(options.has(kDepth));
  EXPECT_TRUE(options[kLabel].is_null());
}

TEST(Options, WrongKeysAreNamed) {
  const auto check = [](const Value& given) {
    return refusal([&] { return Options(given, kDeclared, "a part"); });
  };
  EXPECT_THAT(check(map_of({{"detph", "1"}})),
              AllOf(HasSubstr("a.yaml:3"), HasSubstr("did you mean 'depth'")));
  EXPECT_THAT(check(map_of({{"zzzzz", "1"}})),
              AllOf(HasSubstr("Allowed"), Not(HasSubstr("did you mean"))));
  EXPECT_THAT(check(map_of({{"depth", "1"}, {"Depth", "2"}})), HasSubstr("twice"));
  EXPECT_THAT(check(Value()), HasSubstr("needs the key 'flit_size'"));
}

struct Gadget {
  static constexpr std::string_view kKind = "gadget";
  using Context = int;
  std::int64_t depth = 0;
};

TEST(Registry, BuildsByAnySpellingAndRecordsWhatItUsed) {
  Registry registry;
  registry.add<Gadget>(
      {"store_and_forward", "", {kDepth, kLabel}, {"saf"}}, [](Options& options, const int& extra) {
        return std::make_unique<Gadget>(Gadget{read_integer(options[kDepth], 0) + extra});
      });
  EXPECT_EQ(registry.build<Gadget>(map_of({{"type", "SAF"}, {"depth", "2"}}), 1).product->depth, 3);
  EXPECT_EQ(registry.build<Gadget>(typed("Store-and forward"), 0).used.show(),
            "{type: store_and_forward, depth: 8}");
  EXPECT_THAT(refusal([&] { registry.build<Gadget>(typed("store_and_foward"), 0); }),
              HasSubstr("did you mean 'store_and_forward'"));
}

TEST(Divisor, AgreesWithDivisionNearEveryMultiple) {
  Random random(1, 0, Purpose::data);
  for (int trial = 0; trial < 2000; ++trial) {
    const auto value = static_cast<std::uint32_t>((random() >> (32 + trial % 32)) | trial % 2);
    if (value == 0) continue;
    const Divisor divisor = value;
    const std::uint32_t multiple = static_cast<std::uint32_t>(random()) / value * value;
    for (const std::uint32_t dividend : {0U, multiple - 1, multiple, ~0U / value * value, ~0U}) {
      ASSERT_EQ(dividend / divisor, dividend / value) << dividend << " / " << value;
      ASSERT_EQ(dividend % divisor, dividend % value) << dividend << " % " << value;
    }
  }
}

}  // namespace
}  // namespace flitsim
