#include "sextant/scheduler/slurm/sacct/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <deque>
#include <mutex>

#include "sextant/base/error.hpp"
#include "sextant/base/io/progress.hpp"
#include "sextant/base/parallel/loops.hpp"
#include "sextant/base/text/strings.hpp"
#include "sextant/scheduler/slurm/sacct/block.hpp"

namespace sextant::accounting {
namespace {

constexpr std::size_t block_size = std::size_t{1} << 18U;
constexpr std::size_t largest_block = std::size_t{1} << 26U;
constexpr std::size_t runs_per_hand_over = 32'768;

struct Header {
    SacctLayout layout;
    std::size_t offset = 0;
    std::uint64_t title_lines = 0;
};

std::optional<Header> find_header(std::string_view head, const ReadOptions& options) {
    std::string_view rest = head;
    for (std::uint64_t line = 0; line <= max_title_lines && !rest.empty(); ++line) {
        if (auto layout = layout_of_header(rest, options))
            return Header{std::move(*layout), head.size() - rest.size(), line};
        // A pasted command such as "sacct --state=FAILED" is a title; a row is not.
        const std::string_view title = take_line(rest);
        if (!title.empty() && title[0] >= '0' && title[0] <= '9' && looks_like_rows(title)) break;
    }
    return std::nullopt;
}

// One date such as 25/12/2026 settles the order for all, and a dump that starts a month has none at first.
void settle_date_order(SacctLayout& layout, InputStream& input) {
    std::optional<DateOrder> order = date_order_in(input.peek(block_size / 16));
    if (order) order = date_order_in(input.peek(largest_block));
    for (SacctColumn& column : layout.columns) column.date_order = order.value_or(DateOrder::unknown);
}

/// Cuts a stream into blocks of whole jobs, each with one layout.
class BlockCutter {
public:
    BlockCutter(Reading& reading, SacctLayout layout)
        : reading_(reading), layout_(std::make_shared<SacctLayout>(std::move(layout))) {}

    /// Null at the end.
    std::shared_ptr<const SacctLayout> next(std::string& block, TextPool& pool) {
        auto layout = layout_;
        block = carried_;
        carried_.clear();
        std::size_t cut = 0;
        for (std::size_t wanted = block_size; cut == 0; wanted *= 2) {
            const bool more = block.size() >= wanted || append_lines(block, wanted);
            cut = find_other_header(block);
            if (cut == 0 && more) cut = last_job_start(block, *layout, pool);
            if (cut == 0 && (!more || block.size() > largest_block)) return block.empty() ? nullptr : layout;
        }
        carried_.assign(block, cut);
        block.resize(cut);
        return layout;
    }

private:
    bool append_lines(std::string& block, std::size_t size) {
        if (reading_.input.at_end()) return false;
        const std::size_t held = block.size();
        block.resize(held + size);
        block.resize(held + reading_.input.read(block.data() + held, size));
        if (block.back() != '\n' && reading_.input.read_lines(line_end_, 1)) block += line_end_;
        return true;
    }

    // Dumps with different columns may have been joined with cat. Switches to the new layout.
    std::size_t find_other_header(std::string_view block) {
        // Searching for the rare J first is several times faster than for the word.
        for (std::size_t at = block.find('J'); at != std::string_view::npos; at = block.find('J', at + 1)) {
            if (!block.substr(at).starts_with("JobID")) continue;
            const std::size_t start = block.rfind('\n', at) + 1;
            auto layout = start == 0 ? std::nullopt : layout_of_header(block.substr(start), reading_.options);
            if (layout && layout->header != layout_->header && layout->columns.size() > 1) {
                for (SacctColumn& column : layout->columns)
                    column.date_order = layout_->columns[0].date_order;
                layout_ = std::make_shared<SacctLayout>(std::move(*layout));
                return start;
            }
            at = std::min(block.find('\n', at), block.size() - 1);
        }
        return 0;
    }

    Reading& reading_;
    std::shared_ptr<const SacctLayout> layout_;
    std::string carried_;
    std::string line_end_;
};

/// The next blocks in order, until they hold `max_runs`. Empty at the end.
std::deque<BlockResult> read_blocks(BlockCutter& cutter, Reading& reading, unsigned threads,
                                    std::size_t max_runs, Progress& progress) {
    std::deque<BlockResult> results;
    std::size_t runs = 0;
    std::mutex mutex;
    parallel_for(threads, threads, [&](std::size_t /*index*/, unsigned worker) {
        TextPool& pool = reading.pool(worker);
        std::string block;
        std::size_t last_runs = 0;
        while (true) {
            std::unique_lock lock(mutex);
            runs += last_runs;
            const auto layout = runs < max_runs ? cutter.next(block, pool) : nullptr;
            if (!layout) return;
            BlockResult& result = results.emplace_back();
            lock.unlock();
            result = read_block(block, *layout, reading, pool, last_runs);
            last_runs = result.runs.size();
            progress.advance(block.size());
        }
    });
    return results;
}

void hand_over(BlockResult& result, std::uint64_t first_line, Reading& reading) {
    Diagnostics& diagnostics = reading.context.diagnostics;
    const std::string& name = reading.input.name();
    for (const auto& [line, cause] : result.bad_lines) reading.bad_line(first_line + line, cause);
    if (result.more_bad_lines > 0) {
        diagnostics.damage(fmt::format("{}: up to line {}: {} skipped", name, first_line + result.lines - 1,
                                       count_of(result.more_bad_lines, "more bad row")));
    }
    if (!result.vague_time.empty()) {
        diagnostics.once(
            Diagnostics::Level::warning, "vague times in " + name,
            fmt::format("{}: times such as '{}' do not give the day beyond doubt, and are left unknown\n"
                        "  Save them as 2026-12-25T12:39:26, or run sacct with SLURM_TIME_FORMAT=standard.",
                        name, result.vague_time));
    }
    reading.add(std::move(result.runs));
}

bool recognises_sacct_text(std::string_view head, const ReadOptions& options) {
    return find_header(head, options) ||
           (!options.columns.empty() && head.find('\0') == std::string_view::npos);
}

void read_sacct_text(Reading& reading) {
    const std::string_view head = reading.input.peek(std::size_t{1} << 16U);
    std::optional<Header> header = find_header(head, reading.options);
    if (!header) header = Header{layout_of_columns(head, reading.options, reading.input.name())};
    reading.input.skip(header->offset);
    const unsigned threads = head.size() < std::size_t{1} << 16U ? 1 : std::max(reading.context.threads, 1U);
    settle_date_order(header->layout, reading.input);

    BlockCutter cutter(reading, std::move(header->layout));
    Progress progress("Reading " + reading.input.name(), reading.input.size());
    reading.pool(threads - 1);
    // An export takes the runs as they come, and so never holds the whole dump.
    const std::size_t max_runs = reading.on_added ? runs_per_hand_over : SIZE_MAX;
    std::uint64_t line = header->title_lines + 1;
    while (true) {
        std::deque<BlockResult> results = read_blocks(cutter, reading, threads, max_runs, progress);
        if (results.empty()) return;
        for (BlockResult& result : results) {
            hand_over(result, line, reading);
            line += result.lines;
        }
    }
}

}  // namespace

const Format sacct_text_format{"sacct text", recognises_sacct_text, each_input_with<read_sacct_text>};

}  // namespace sextant::accounting
