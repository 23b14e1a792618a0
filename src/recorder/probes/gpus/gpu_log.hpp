#pragma once

#include "recorder/probes/gpus/reader.hpp"
#include "recorder/probes/probe.hpp"

namespace sextant::recorder {

/// Runs the reader and writes its readings, unless another of the journal's writers that sees the same GPUs
/// does.
class GpuLog final : public Probe {
public:
    explicit GpuLog(const Scene& scene);
    ~GpuLog() override;

    void poll(const Moment& moment) override;
    void sample(const Moment& moment) override;

private:
    struct Mean {
        Count sum = 0, count = 0;

        void add(MaybeCount value) {
            sum += value.value_or(0);
            count += value ? 1 : 0;
        }
        [[nodiscard]] MaybeCount value() const { return count > 0 ? MaybeCount(sum / count) : std::nullopt; }
    };
    struct Device {
        GpuReading latest;
        bool is_fresh = false, was_shared = false;
        Mean busy, own_busy, power;
        MaybeCount peak_kib, own_peak_kib, first_energy_mj;
        std::string logged;
    };

    void start_reader();
    void take(const GpuReading& reading);
    void blame_source(const std::string& what);

    JournalWriter& journal_;
    pid_t root_;
    bool is_rank_;
    Count period_ms_;
    Descriptor turn_, socket_;
    pid_t reader_ = -1;
    Count heard_ms_ = 0;
    bool has_only_amd_ = false;
    std::vector<Device> devices_;
};

}  // namespace sextant::recorder
