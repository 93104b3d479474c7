/* The supervisor's supply of file descriptors. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/resource.h>

/* Raises the soft limit of open files to the hard limit. Returns the previous limits. */
struct rlimit descriptors_raise_limit(void);
/* The same, after closing every inherited descriptor but the standard three. It must come before libuv opens
 * any; a second call only repeats the answer. */
struct rlimit descriptors_prepare(void);
/* Grows the kernel's descriptor table to `count`. Call it before threads start: with them, each growth takes
 * milliseconds. */
void descriptors_expect(size_t count);

/* True if a newly opened `fd` is so near the limit that caches should not keep more open. */
bool descriptor_is_scarce(int fd);
/* The same for the next one to be opened. */
bool descriptors_are_scarce(void);
/* Whether an errno means a want of descriptors, space, memory or processes, which may pass. */
bool is_shortage(int error);
/* Returns `fd`, unless so few are left that keeping it could stop the supervisor from answering its operator
 * or cleaning up: then it is closed, and the result is -1 with EMFILE. */
int descriptor_keep(int fd);
