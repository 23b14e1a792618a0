#include "sextant/model/hostlist.hpp"

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <set>

#include "sextant/base/error.hpp"

namespace sextant {
namespace {

using ::testing::ElementsAre;

TEST(HostList, ExpandsInTheOrderWrittenAndKeepsPadding) {
    const HostList hosts("cn[008-011],gpu[3,1],login");
    EXPECT_THAT(hosts.expand(), ElementsAre("cn008", "cn009", "cn010", "cn011", "gpu3", "gpu1", "login"));
    EXPECT_EQ(hosts.at(4), "gpu3");
    EXPECT_EQ(hosts.at(7), std::nullopt);
}

TEST(HostList, MultipliesSeveralBrackets) {
    EXPECT_THAT(HostList("r[1-2]n[9-10]-ib").expand(),
                ElementsAre("r1n9-ib", "r1n10-ib", "r2n9-ib", "r2n10-ib"));
}

TEST(HostList, PaddingIsPartOfTheName) {
    const HostList hosts("node[01-04],n[9-10]");
    for (const char* host : {"node01", "node04", "n9", "n10"}) EXPECT_TRUE(hosts.contains(host)) << host;
    for (const char* host : {"node1", "node001", "node05", "n09", "node", "node01x", ""}) {
        EXPECT_FALSE(hosts.contains(host)) << host;
    }
}

TEST(HostList, RefusesBadNotationAndHugeLists) {
    for (const char* text :
         {"n[", "n]", "n[]", "n[3-1]", "n[a]", "n[1-]", "n[-1]", "n[[1]]", "n[0-1000000]",
          "a[0-9999]b[0-9999]", "n[0-99999999999999999999]", "[1][1][1][1][1][1][1][1][1]"}) {
        EXPECT_THROW(HostList{text}, Error) << text;
    }
}

TEST(HostList, CompressesRuns) {
    EXPECT_EQ(compress_hosts({"node04", "login", "node01", "node02", "r1.h5n2", "node02"}),
              "login,node[01-02,04],r1.h5n2");
}

RC_GTEST_PROP(HostList, CompressingThenExpandingGivesTheSameHosts, ()) {
    std::set<std::string> hosts;
    for (const int seed : *rc::gen::container<std::vector<int>>(rc::gen::inRange(0, 1080))) {
        hosts.insert(fmt::format("{}{:0{}}", seed % 3 == 0 ? "cn" : "r1n", seed / 9, seed / 3 % 3 + 1));
    }
    const HostList list(compress_hosts({hosts.begin(), hosts.end()}));
    const auto expanded = list.expand();
    RC_ASSERT(expanded.size() == hosts.size());
    RC_ASSERT(std::set(expanded.begin(), expanded.end()) == hosts);
    for (const std::string& host : hosts) RC_ASSERT(list.contains(host));
}

}  // namespace
}  // namespace sextant
