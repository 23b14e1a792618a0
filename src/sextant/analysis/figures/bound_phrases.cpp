#include "sextant/analysis/figures/bound_phrases.hpp"

#include "sextant/base/text/units.hpp"
#include "sextant/table/outwards.hpp"

namespace sextant::analysis {

std::string bytes_in_words(double bytes, Bound bound) {
    return std::string(bound_words(bound)) +
           format_bytes(rounded_outwards(bytes, table::Unit::bytes, bound_mark(bound)));
}

std::string percent_in_words(double fraction, Bound bound) {
    return std::string(bound_words(bound)) +
           format_percent(rounded_outwards(fraction, table::Unit::fraction, bound_mark(bound)));
}

}  // namespace sextant::analysis
