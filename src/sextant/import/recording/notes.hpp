#pragma once

#include <functional>
#include <set>
#include <span>

#include "sextant/import/recording/journal.hpp"

namespace sextant::recording {

/// A recorder, and what its numbers of stacks and ranks stand for.
struct NoteSource {
    const Writer& writer;
    const profile::Stacks& stacks;
    std::span<const std::uint32_t> stack_by_number;
    std::function<profile::StackOwner(std::optional<std::int64_t> rank)> owner_of;
};

/// Adds up the records that begin as journal::Note does.
class NoteGatherer {
public:
    explicit NoteGatherer(std::size_t writers);

    void add(const NoteSource& source);
    void finish(profile::Recording& recording) &&;

private:
    struct Storm {
        profile::CallStorm sum;
        std::map<std::tuple<profile::CodeSite, std::string, std::string>, profile::CallSite> sites;
        std::vector<profile::Period> counted;
        double calls = 0;
    };

    struct Growth {
        profile::TracedGrowth sum;
        std::set<FineInstant> bursts;
        std::map<profile::CodeSite, std::set<FineInstant>> bursts_by_site;
    };

    void add_waits(const NoteSource& source, const Log& log);
    void add_gil(const NoteSource& source, const Log& log);
    void add_calls(const NoteSource& source, const Log& log);
    void add_growth(const NoteSource& source, const Log& log);

    std::size_t most_waits_each_;
    std::vector<profile::RecordedWait> waits_;
    std::vector<profile::GilContention> gil_;
    std::map<profile::CallKind, Storm> storms_;
    std::map<profile::StackOwner, Growth> growth_;
};

}  // namespace sextant::recording
