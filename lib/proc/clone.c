#include "proc/clone.h"

#include <errno.h>
#include <linux/sched.h>
#include <sched.h>
#include <signal.h>
#include <stdalign.h>
#include <stdint.h>
#include <sys/syscall.h>

enum { STACK_SIZE = 32 * 1024 };

/* No C library has a wrapper for clone3, and C cannot go on once its stack has been replaced. So the child
 * finds its function and argument in registers, calls the one, and exits with the result. */
static long clone3_and_run(const struct clone_request *request, const struct clone_args *arguments)
{
#if defined(__x86_64__)
    register int (*run)(void *) __asm__("r12") = request->run;
    register void *argument __asm__("r13") = request->argument;
    long result = SYS_clone3;
    __asm__ volatile("syscall\n"
                     "test %%rax, %%rax\n"
                     "jnz 1f\n"
                     "mov %%r13, %%rdi\n"
                     "call *%%r12\n"
                     "mov %%eax, %%edi\n"
                     "mov %[exit], %%eax\n"
                     "syscall\n"
                     "1:"
                     : "+a"(result)
                     : "D"(arguments), "S"(sizeof *arguments), "r"(run), "r"(argument), [exit] "i"(SYS_exit)
                     : "rcx", "r11", "memory");
    return result;
#elif defined(__aarch64__)
    register int (*run)(void *) __asm__("x19") = request->run;
    register void *argument __asm__("x20") = request->argument;
    register long number __asm__("x8") = SYS_clone3;
    register size_t size __asm__("x1") = sizeof *arguments;
    register long result __asm__("x0") = (long)arguments;
    __asm__ volatile("svc #0\n"
                     "cbnz x0, 1f\n"
                     "mov x0, x20\n"
                     "blr x19\n"
                     "mov x8, %[exit]\n"
                     "svc #0\n"
                     "1:"
                     : "+r"(result)
                     : "r"(number), "r"(size), "r"(run), "r"(argument), [exit] "i"(SYS_exit)
                     : "memory");
    return result;
#else
    (void)request;
    (void)arguments;
    return -ENOSYS;
#endif
}

/* Starting in a cgroup is many times faster than moving to one. */
static pid_t clone_into_cgroup(const struct clone_request *request, const struct clone_args *arguments)
{
    long result = clone3_and_run(request, arguments);
    /* Linux before 5.7, and seccomp filters of that age. */
    return result == -E2BIG || result == -EINVAL || result == -EPERM ? -ENOSYS : (pid_t)result;
}

pid_t clone_child(const struct clone_request *request)
{
    alignas(16) char stack[STACK_SIZE];
    int flags = CLONE_VM | CLONE_VFORK | (request->shares_descriptors ? CLONE_FILES : 0);
    if (request->cgroup_fd >= 0) {
        return clone_into_cgroup(request, &(struct clone_args){
                                              .flags = (uint64_t)flags | CLONE_INTO_CGROUP,
                                              .exit_signal = SIGCHLD,
                                              .stack = (uintptr_t)stack,
                                              .stack_size = sizeof stack,
                                              .cgroup = (uint64_t)request->cgroup_fd,
                                          });
    }
    pid_t pid = clone(request->run, stack + sizeof stack, flags | SIGCHLD, request->argument);
    return pid < 0 ? -errno : pid;
}
