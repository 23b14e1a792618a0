#include "sextant/import/records/record_text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <mutex>

#include "journal/places.hpp"
#include "sextant/base/error.hpp"
#include "sextant/base/io/progress.hpp"
#include "sextant/base/parallel/loops.hpp"
#include "sextant/base/text/strings.hpp"
#include "sextant/base/text/unicode.hpp"
#include "sextant/import/records/lines.hpp"
#include "sextant/import/records/named_values.hpp"

namespace sextant::accounting {
namespace {

constexpr std::size_t record_block_bytes = std::size_t{1} << 19U;
/// What follows of a longer one is passed over, as a job's output after its report is.
constexpr std::size_t longest_record = std::size_t{1} << 22U;
constexpr std::size_t most_faults_of_a_block = 10;

struct ParsedBlock {
    std::vector<Run> runs;
    std::vector<std::pair<std::uint64_t, std::string>> faults;  ///< By line within the block, from 0.
    std::size_t more_faults = 0;
    std::uint64_t lines = 0;
};

/// Cuts a stream into blocks of whole records.
class RecordCutter {
public:
    RecordCutter(InputStream& input, const RecordSyntax& syntax) : input_(input), syntax_(syntax) {}

    bool next(std::string& block) {
        if (syntax_.starts_record == nullptr) return input_.read_lines(block, record_block_bytes);
        block = std::exchange(carried_, {});
        while (block.size() < longest_record && input_.read_lines(more_, record_block_bytes)) {
            const std::size_t held = block.size();
            block += more_;
            for (std::size_t at = block.size() - 1; at > held;) {
                at = block.rfind('\n', at - 1) + 1;
                if (at == 0) break;
                if (syntax_.starts_record(std::string_view(block).substr(at))) {
                    carried_.assign(block, at);
                    block.resize(at);
                    return true;
                }
                --at;
            }
        }
        return !block.empty();
    }

private:
    InputStream& input_;
    const RecordSyntax& syntax_;
    std::string carried_;
    std::string more_;
};

/// A terminal's prompt, a comment, or what a spreadsheet or Markdown leaves.
bool is_filler(std::string_view line) {
    return line.starts_with('#') || is_prompt(line) ||
           std::ranges::none_of(line, [](unsigned char byte) { return std::isdigit(byte) != 0; });
}

void parse_block(std::string_view text, const RecordSyntax& syntax, const RecordPlace& place,
                 std::vector<Run>& scratch, ParsedBlock& parsed) {
    const std::uint8_t scheduler = scheduler_named(syntax.scheduler.name).value();
    while (!text.empty()) {
        const std::uint64_t line = parsed.lines++;
        const bool is_record = syntax.starts_record == nullptr || syntax.starts_record(text);
        std::string_view record = take_line(text);
        if (!is_record) continue;
        for (; syntax.starts_record != nullptr && !text.empty() && !syntax.starts_record(text);
             ++parsed.lines) {
            const std::string_view more = take_line(text);
            record = {record.data(), more.data() + more.size()};
        }
        Run& run = scratch.emplace_back();
        run.scheduler = scheduler;
        try {
            if (syntax.parse(record, place, run) && place.reading.options.filter.wants_id(run)) continue;
        } catch (const Error& error) {
            if (parsed.faults.size() == most_faults_of_a_block) {
                ++parsed.more_faults;
            } else if (syntax.starts_record != nullptr || !is_filler(record)) {
                parsed.faults.emplace_back(line, error.what());
            }
        }
        scratch.pop_back();
    }
    // With no room to spare, as these last as long as the jobs.
    parsed.runs.assign(std::make_move_iterator(scratch.begin()), std::make_move_iterator(scratch.end()));
    scratch.clear();
}

}  // namespace

void refuse_value(std::string_view name, std::string_view value) {
    throw Error(fmt::format("{} cannot be '{}'", name, shorten(printable(value), 40)));
}

void read_records(Reading& reading, const RecordSyntax& syntax) {
    // An export takes the runs as they come, and so never holds them all.
    constexpr std::size_t blocks_at_once = 128;
    const unsigned threads =
        reading.input.peek(head_size).size() < head_size ? 1 : std::max(reading.context.threads, 1U);
    reading.pool(threads - 1);
    RecordCutter cutter(reading.input, syntax);
    Progress progress("Reading " + reading.input.name(), reading.input.size());
    std::uint64_t line = 1;
    std::deque<ParsedBlock> blocks;
    do {
        blocks.clear();
        std::mutex mutex;
        parallel_for(threads, threads, [&](std::size_t /*index*/, unsigned worker) {
            const RecordPlace place{reading, reading.pool(worker)};
            std::string text;
            std::vector<Run> scratch;
            while (true) {
                std::unique_lock lock(mutex);
                if (blocks.size() == blocks_at_once || !cutter.next(text)) return;
                ParsedBlock& parsed = blocks.emplace_back();
                lock.unlock();
                progress.advance(text.size());
                text = with_plain_blanks(without_colours(std::move(text)));
                parse_block(text, syntax, place, scratch, parsed);
            }
        });
        for (ParsedBlock& block : blocks) {
            for (const auto& [offset, cause] : block.faults)
                reading.bad_line(line + offset, cause + "; skipped");
            line += block.lines;
            if (block.more_faults > 0)
                reading.bad_line(line - 1,
                                 count_of(block.more_faults, "more bad record") + " up to here; skipped");
            if (syntax.settle) syntax.settle(block.runs);
            std::erase_if(block.runs, is_remark);
            reading.add(std::move(block.runs));
        }
    } while (blocks.size() == blocks_at_once);
}

bool has_line(std::string_view head, bool (*test)(std::string_view), std::size_t most_lines) {
    const std::string plain = without_colours(std::string(head));
    for (head = plain; most_lines > 0 && !head.empty(); --most_lines, take_line(head)) {
        if (test(head)) return true;
    }
    return false;
}

void complete_run(Run& run) {
    run.raw_id = run.id.kind == JobId::Kind::array_task
                     ? journal::number_for_task(run.id.number, run.id.index)
                     : run.id.number;
    run.started = static_cast<bool>(run.start);
    if (!run.started) {
        run.elapsed_s = 0;
        run.cpu_s = run.mem_peak_bytes = {};
    } else if (run.end) {
        if (*run.end < *run.start) throw Error("it ends before it starts");
        run.elapsed_s.fill(narrow<std::int32_t>(Maybe(*run.end - *run.start)));
    }
    // 0 stands where nothing was gathered.
    if (run.cpu_s.value_or(0) <= 0) run.cpu_s = run.user_cpu_s = run.system_cpu_s = {};
    if (run.mem_peak_bytes.value_or(0) <= 0) {
        run.mem_peak_bytes = {};
        run.mem_source = MemorySource::none;
    }
}

void set_hosts(Run& run, std::vector<std::string_view>& hosts, TextPool& pool) {
    std::ranges::sort(hosts);
    hosts.erase(std::unique(hosts.begin(), hosts.end()), hosts.end());
    if (hosts.empty()) return;
    run.nodes = narrow<std::int32_t>(Maybe(std::ssize(hosts)));
    run.node_list = hosts.size() == 1 ? pool.keep(hosts.front())
                                      : pool.keep(compress_hosts({hosts.begin(), hosts.end()}));
}

void set_exit(Run& run, std::int64_t exit_code, std::int64_t signal) {
    run.exit_code = static_cast<std::int16_t>(std::clamp<std::int64_t>(exit_code, INT16_MIN, INT16_MAX - 1));
    run.signal = narrow<std::uint8_t>(Maybe(signal));
    run.state = exit_code == 0 && signal == 0 ? State::completed : State::failed;
}

}  // namespace sextant::accounting
