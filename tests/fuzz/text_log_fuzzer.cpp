#include <cstddef>
#include <cstdint>

#include "sextant/base/error.hpp"
#include "sextant/compat/sacct_dump.hpp"
#include "sextant/input/jobs.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    using namespace sextant;
    const std::string_view text(reinterpret_cast<const char*>(data), size);
    Diagnostics diagnostics;
    const Context context{diagnostics, 1, Zone::utc()};
    try {
        static const compat::SacctTable table({"jobid", "jobname", "rss", "cputime", "start", "status"},
                                              Zone::utc(), false);
        accounting::TextPool pool;
        auto log = InputStream::from_memory("log", text);
        for (const auto& job :
             accounting::read_log(log, {}, pool, context, [](const accounting::LogRemark&) {})) {
            std::string shown = table.line(compat::sacct_row(job));
            for (const auto& step : job.steps) shown += compat::dump_usage(compat::sacct_row(job, step));
        }
        accounting::ReadOptions options;
        options.keep_steps = true;
        auto again = InputStream::from_memory("log", text);
        input::read_jobs(again, options, context);
    } catch (const Error&) {
        return 0;
    }
    return 0;
}
