#include "recorder/probes/processes/sample_log.hpp"

namespace sextant::recorder {

using journal::Sample;

void SampleLog::poll(const Moment& moment) {
    // These are peaks that no poll saw.
    for (const Reaped& one : moment.reaped) {
        const Process* known = tree_.find(one.pid);
        if (known != nullptr && !one.had_children && one.high_kib > known->memory.high_kib)
            whole_.peak_kib =
                std::max(whole_.peak_kib, excess(one.high_kib, known->memory.of_others.total_kib()));
    }
    whole_.level = {};
    for (auto& [rank, series] : ranks_) series.level = {};
    for (const Process& process : tree_.processes()) {
        whole_.level.add(process);
        if (process.rank) ranks_[*process.rank].level.add(process);
    }
    // Shared memory is all one rank's until the others have mapped it. Peaks are added up over ranks, so they
    // leave it out, and take its share at the sample, which a node's recorders all take at the same moment.
    const auto raise_peak = [](Series& series, bool has_peers) {
        series.peak_kib = std::max(series.peak_kib,
                                   excess(series.level.peak_kib(), has_peers ? series.level.shared_kib : 0));
        series.huge_kib = std::max(series.huge_kib, series.level.huge_kib);
    };
    raise_peak(whole_, has_peers_);
    for (auto& [rank, series] : ranks_) raise_peak(series, true);
}

bool SampleLog::wants_sample() const {
    return whole_.peak_kib > highest_logged_kib_ + highest_logged_kib_ / 20 + 16 * kib_per_mib;
}

journal::Fields<Sample> SampleLog::describe(const Tree& tree, const Account& account, Series& series,
                                            bool has_peers) {
    const Usage& usage = account.usage;
    const MemoryLevel& level = series.level;
    const Count peak_kib = std::exchange(series.peak_kib, 0) + (has_peers ? level.shared_kib : 0);
    journal::Fields<Sample> fields;
    fields.number(Sample::cpu_ms, usage.cpu_ns / ns_per_ms)
        .number(Sample::system_ms, std::min(usage.system_ns, usage.cpu_ns) / ns_per_ms)
        .number(Sample::mem_kib, level.kib)
        .number(Sample::rss_kib, level.rss_kib)
        .number(Sample::file_kib, level.file_kib)
        .number(Sample::swap_kib, level.swap_kib)
        .number(Sample::virtual_kib, level.virtual_kib)
        .number(Sample::major_faults, usage.major_faults)
        .number(Sample::processes, level.processes)
        .number(Sample::threads, level.threads)
        .number(Sample::mem_is_rss, flag(level.is_rss));
    if (peak_kib > level.kib) fields.number(Sample::mem_peak_kib, peak_kib);
    if (series.huge_kib > 0) fields.number(Sample::huge_kib, std::exchange(series.huge_kib, 0));
    if (tree.knows_queueing()) fields.number(Sample::queued_ms, account.queued_ns / ns_per_ms);
    if (tree.knows_io()) {
        fields.number(Sample::read_bytes, usage.read_bytes)
            .number(Sample::write_bytes, usage.write_bytes)
            .number(Sample::disk_read_bytes, usage.disk_read_bytes)
            .number(Sample::disk_write_bytes, usage.disk_write_bytes);
    }
    if (account.waits.watched_ns >= ns_per_ms) {
        // The clocks are read at slightly different moments.
        const auto part_ms = [&](Count ns) { return std::min(ns, usage.cpu_ns) / ns_per_ms; };
        fields.number(Sample::watched_ms, part_ms(account.waits.watched_ns));
        if (account.has_mpi) fields.number(Sample::mpi_ms, part_ms(account.waits.mpi_ns));
        if (account.has_openmp) fields.number(Sample::openmp_ms, part_ms(account.waits.openmp_ns));
    }
    return fields;
}

void SampleLog::sample(const Moment& moment) {
    highest_logged_kib_ = std::max(highest_logged_kib_, whole_.peak_kib);
    journal_.add(journal::Type::sample, describe(tree_, tree_.whole(), whole_, has_peers_)
                                            .number(Sample::time_ms, moment.now_ms)
                                            .number(Sample::blocked_ms, tree_.whole().blocked_ms)
                                            .number(Sample::next_ms, moment.next_ms)
                                            .number(Sample::signal, moment.signal));
    for (auto& [rank, series] : ranks_) {
        const bool had_stopped = std::exchange(series.has_stopped, series.level.processes == 0);
        if (had_stopped && series.has_stopped && series.peak_kib == 0 && moment.next_ms) continue;
        journal_.add(journal::Type::rank_sample,
                     describe(tree_, tree_.ranks()[rank], series, true)
                         .number(Sample::time_ms, moment.now_ms)
                         .number(Sample::next_ms, series.has_stopped ? std::nullopt : moment.next_ms)
                         .number(Sample::rank, rank));
    }
}

}  // namespace sextant::recorder
