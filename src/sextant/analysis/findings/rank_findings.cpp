#include "sextant/analysis/findings/rank_findings.hpp"

#include <fmt/format.h>

#include "sextant/base/text/units.hpp"

namespace sextant::analysis {

Finding finding_at(FindingCode code, const StepTimeline& step, TimeSpan span, const RankTrack* track) {
    Finding finding;
    finding.code = code;
    finding.step = step.name;
    finding.from_s = span.from;
    finding.to_s = span.to;
    if (track != nullptr) {
        finding.rank = track->rank;
        finding.node = track->node;
    }
    return finding;
}

std::string describe_rank(const StepTimeline& step, const RankTrack& track) {
    if (!step.launched) return fmt::format("The {} step ({})", step.name, track.node);
    return fmt::format("Rank {} (step {}, {})", track.rank, step.name, track.node);
}

std::string describe_span(TimeSpan span) {
    return fmt::format("from {} to {}", format_duration(span.from), format_duration(span.to));
}

}  // namespace sextant::analysis
