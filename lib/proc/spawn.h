/* Starting a program in a session of its own, with nothing of the supervisor's but what is asked for. */
#pragma once

#include <stdint.h>
#include <sys/resource.h>
#include <sys/uio.h>

#include "base/quantity.h"
#include "base/text.h"
#include "proc/account.h"
#include "proc/controllers.h"

/* Where a process holds the reading end of its output pipe: the highest descriptor for which the kernel need
 * not enlarge its table. */
enum { SPAWN_READER_FD = 63 };

struct resource_limit {
    int resource;
    const char *name;
    struct rlimit value;
};

/* A line that the child itself appends to a file, so that there is no instant at which it runs unrecorded:
 * `before`, its pid, `between`, its start time, `after`. */
struct pid_record {
    int fd;
    struct iovec before;
    const char *between, *after; /* a few letters each */
    ssize_t written;             /* set by the child: the whole length, or else -1 */
};

#define SPAWN_ROOM_FOR_PID "0000000000"

/* Unless it is set, the process inherits the supervisor's. */
struct spawn_setting {
    bool is_set;
    int value;
};

struct spawn_request {
    const char *const *argv, *const *env;
    const char *search_path; /* the PATH of `env` */
    const char *dir;
    const struct account *account; /* or NULL */
    const char *group;             /* or NULL; the name of `gid`, which replaces the account's */
    gid_t gid;
    struct spawn_setting nice, oom_score_adj, umask;
    const struct resource_limit *limits;
    size_t limit_count;
    int input_fd;            /* or 0, for /dev/null */
    const char *input;       /* instead: a named pipe, which then never ends; or its controlling terminal */
    const char *output;      /* the named pipe for its standard output and error; or NULL, for /dev/null */
    bool output_is_terminal; /* and not a pipe */
    bool hides_errors;       /* standard error is /dev/null all the same */
    struct pid_record *pid_record; /* or NULL */
    int *passed_fds; /* become its descriptors from 3 up to SPAWN_READER_FD; the child overwrites the array */
    size_t passed_count;
    char *own_pid; /* a SPAWN_ROOM_FOR_PID within `env`, over which the child writes its pid; or NULL */
    const struct cgroup_limits *cgroup_limits; /* or NULL; for a process tree in a cgroup */
};

/* How the process and its descendants can be found again: by one of these. */
struct spawn_marks {
    int cgroup_fd; /* or -1 */
    uint64_t tag;  /* or 0; see procfs.h */
};

/* Returns once the program has been executed, with its pid and its start time; or with a negative
 * errno, and the reason in words in `problem`. */
pid_t spawn(const struct spawn_request *request, struct spawn_marks marks, millis *born,
            struct text *problem);
/* Replaces the calling process, which keeps its session and its descriptors. Returns only on failure, as
 * above. */
int spawn_in_place(const struct spawn_request *request, struct text *problem);
