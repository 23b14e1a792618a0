#pragma once

#include <vector>

#include "sextant/base/context.hpp"
#include "sextant/input/profiles.hpp"
#include "sextant/model/job.hpp"
#include "sextant/store/export/sources.hpp"
#include "sextant/store/export/store.hpp"

namespace sextant::store {

/// A job to add or update.
struct Change {
    Entry entry;  ///< As it will be stored, but for what only reading the profile can tell.
    const accounting::Job* job = nullptr;
    const profile::JobFiles* files = nullptr;
    TableSet replaced;
};

/// What the inputs hold of one job.
struct Offer {
    const accounting::Job* job = nullptr;
    const ProfileSource* profile = nullptr;
};

/// This shard's changes, in the order that a Store wants them. It borrows its arguments.
class Plan {
public:
    /// Opens only profiles that are new, changed or damaged.
    Plan(const accounting::JobSet& jobs, const std::vector<profile::JobFiles>& profiles,
         const Entries& stored, const Shard& shard, const Context& context);
    Plan(const Plan&) = delete;
    Plan& operator=(const Plan&) = delete;

    [[nodiscard]] std::size_t size() const { return pending_.size(); }
    /// Made anew on each call. Safe to call from any thread.
    [[nodiscard]] Change change(std::size_t index) const;
    [[nodiscard]] bool reads_profile(std::size_t index) const {
        return pending_[index].offer.profile != nullptr;
    }

    [[nodiscard]] std::size_t added() const;
    [[nodiscard]] std::size_t unchanged() const { return unchanged_; }

private:
    struct Pending {
        Offer offer;
        const Entry* stored = nullptr;  ///< Blank for a new job.
        std::optional<Instant> first;
        int copy = 1;  ///< Above 1 if other jobs have its key.
    };

    void make_keys_unique(const Entries& stored);

    std::vector<ProfileSource> sources_;
    std::vector<Pending> pending_;
    std::size_t unchanged_ = 0;
};

}  // namespace sextant::store
