#pragma once

// An orphan's use can be counted exactly only by a subreaper. But a worker may wait for getppid() to give 1,
// and the script for that worker. So the adopter keeps orphans only until such a worker lasts, and then lets
// them all go to init. tree_orphans.cpp decides when.
//
// A process can shed its children only by exiting, and then they all go to the same place. So the command's
// parent must move out first, which is what the link is for:
//
//   stand-in - adopter - link - parent - command
//
// The link is killed while the stand-in is the only subreaper, and the adopter exits once there is none.

#include "recorder/job_group.hpp"
#include "recorder/messages.hpp"

namespace sextant::recorder {

struct AdopterChannels {
    Descriptor stand_in, relay;
};

/// Makes this process the adopter. Returns only in its grandchild, which is to be the command's parent.
void become_adopter(Launch& launch, const JobGroup& group, AdopterChannels& channels,
                    const Descriptor& reaped);

/// For the stand-in, which then has the command's parent as its child. It closes its socket to the adopter.
void dismiss_adopter(Descriptor& socket);

}  // namespace sextant::recorder
