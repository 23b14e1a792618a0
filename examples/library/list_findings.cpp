// Prints what Sextant finds in one job, from its accounting record and its profile.

#include <iostream>
#include <sextant/jobs.hpp>
#include <sextant/profile.hpp>

namespace api = sextant::api;

int main(int argc, char** argv) try {
    if (argc != 4) {
        std::cerr << "usage: list_findings SACCT_DUMP JOB_ID PROFILE_FOLDER\n";
        return 2;
    }
    for (const api::Job& job : api::read_jobs({argv[1]})) {
        if (job.id != argv[2]) continue;
        const api::Profile profile({argv[3]}, job.raw_id);
        for (const api::Finding& finding : api::findings(job, profile)) {
            std::cout << job.name << ": " << finding.code << ": " << finding.message << '\n';
        }
        return 0;
    }
    std::cerr << argv[1] << ": no job " << argv[2] << '\n';
    return 1;
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
