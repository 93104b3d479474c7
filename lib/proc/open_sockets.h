/* The sockets that a service's processes have open, as a viewer finds them: the supervisor is not involved.
 */
#pragma once

#include <stdint.h>
#include <sys/types.h>

enum sight {
    SIGHT_CLEAR,
    SIGHT_DENIED,        /* a process is another user's, or has made itself private */
    SIGHT_OTHER_NETWORK, /* a process is in another network namespace */
    SIGHT_COUNT,
};

/* Where there is no cgroup, it finds the processes that have left their parents. Zeroed, it is empty, and it
 * is filled when it is first needed. */
struct tag_index {
    struct tagged_process *processes;
};

void tag_index_release(struct tag_index *index);

/* Appends to a growing array the inodes of the sockets of `main_pid`, its descendants, and all else in the
 * `cgroup` folder or, if that is NULL, with the same tag. */
enum sight open_sockets(const char *cgroup, pid_t main_pid, struct tag_index *index, uint64_t **inodes);
