#include <gtest/gtest.h>

#include <set>
#include <stdexcept>

#include "sextant/analysis/findings/rule.hpp"

namespace sextant::analysis {
namespace {

bool depends_on(const Rule& rule, const Rule& other, std::size_t depth) {
    for (const auto codes : {rule.yields_to, rule.reads}) {
        for (const auto code : codes) {
            const Rule& named = rule_named(code);
            if (&named == &other || (depth > 0 && depends_on(named, other, depth - 1))) return true;
        }
    }
    return false;
}

TEST(Rules, NameOnlyRulesThatExistAndNeverInACircle) {
    for (const Rule* rule : all_rules())
        EXPECT_FALSE(depends_on(*rule, *rule, all_rules().size())) << rule->code;
    EXPECT_TRUE(depends_on(rule_named("failed"), rule_named("out_of_memory"), 0));
    EXPECT_THROW(rule_named("no_such_code"), std::logic_error);
}

TEST(Rules, HaveCodesAndThresholdsOfTheirOwn) {
    std::set<std::string_view> codes;
    for (const Rule* rule : all_rules()) {
        EXPECT_TRUE(codes.insert(rule->code).second) << rule->code;
        for (const Threshold* threshold : rule->thresholds) {
            const std::string line =
                std::string(threshold->name) + " = " + std::to_string(threshold->highest);
            EXPECT_EQ(Thresholds()[*threshold], threshold->preset) << line;
            EXPECT_EQ(parse_thresholds(line, "test")[*threshold], threshold->highest) << line;
        }
    }
}

}  // namespace
}  // namespace sextant::analysis
