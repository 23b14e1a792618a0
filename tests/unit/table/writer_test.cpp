#include "sextant/table/writer.hpp"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <cstdlib>

#include "sextant/table/number_text.hpp"
#include "support/files.hpp"

namespace sextant::table {
namespace {

std::string written_as(Format format, bool guard_formulas = true) {
    const Schema schema = {{"name", Type::text},
                           {"mem_bytes", Type::integer, Unit::bytes},
                           {"share", Type::real, Unit::fraction},
                           {"ok", Type::boolean},
                           {"end", Type::instant}};
    Batch batch(schema);
    batch.add_row({"say \"hi\",\n\x1b", 2048, 0.75, true, 86400});
    batch.add_row({"=1+1", std::nullopt, std::nan(""), false, std::nullopt});
    const testing::ScratchFolder folder;
    Output output(folder / "table");
    const auto writer = make_writer(
        output, schema, {.format = format, .zone = Zone::utc(), .guard_formulas = guard_formulas});
    writer->write(Batch(schema));
    writer->write(batch);
    writer->finish();
    output.commit();
    return testing::read_whole_file(folder / "table");
}

TEST(Writer, CsvQuotesTextAndGuardsFormulas) {
    EXPECT_EQ(written_as(Format::csv),
              "name,mem_bytes,share,ok,end\n"
              "\"say \"\"hi\"\",\n\x1b\",2048,0.75,true,1970-01-02T00:00:00+00:00\n"
              "'=1+1,,,false,\n");
    EXPECT_TRUE(written_as(Format::csv, false).ends_with("\n=1+1,,,false,\n"));
}

TEST(Writer, JsonGivesNullForUnknown) {
    const std::string first =
        R"({"name":"say \"hi\",\n\u001b","mem_bytes":2048,"share":0.75,"ok":true,"end":"1970-01-02T00:00:00+00:00"})";
    const std::string second = R"({"name":"=1+1","mem_bytes":null,"share":null,"ok":false,"end":null})";
    EXPECT_EQ(written_as(Format::json), "[\n" + first + ",\n" + second + "\n]\n");
    EXPECT_EQ(written_as(Format::jsonl), first + '\n' + second + '\n');
}

TEST(Writer, TextAlignsAndEscapes) {
    EXPECT_EQ(written_as(Format::text),
              "name             mem_bytes  share  ok   end\n"
              "say \"hi\",\\n\\x1b   2.00 KiB  75.0%  yes  1970-01-02 00:00:00\n"
              "=1+1                     -      -  no   -\n");
}

RC_GTEST_PROP(NumberText, IntegersEqualTheStandardLibrarys, (std::int64_t bits)) {
    for (int shift = 0; shift < 64; ++shift) {
        std::string text;
        append_integer(text, bits >> shift);
        RC_ASSERT(text == std::to_string(bits >> shift));
    }
}

RC_GTEST_PROP(NumberText, RealsReadBackTheSame, (double any, std::int32_t digits)) {
    for (const double value : {any, digits / 100.0, digits / 1e4, digits / 1e5, digits / 3.0, digits * 1e9}) {
        std::string text;
        append_real(text, value);
        RC_ASSERT(std::strtod(text.c_str(), nullptr) == value);
    }
}

}  // namespace
}  // namespace sextant::table
