/* A child that borrows the caller's memory until it calls execve, so that starting one costs the same however
 * large the caller is. The caller sleeps meanwhile. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* For code that runs in such a child: the sanitizers know nothing of its stack. */
#define IN_CHILD __attribute__((no_sanitize("address", "undefined")))

struct clone_request {
    int (*run)(void *argument); /* returns an exit code */
    void *argument;
    bool shares_descriptors;
    int cgroup_fd; /* the folder of the cgroup to start in, or -1 */
};

/* The child's pid, or a negative errno. With a cgroup, -ENOSYS means that the child must move there itself.
 */
pid_t clone_child(const struct clone_request *request);
