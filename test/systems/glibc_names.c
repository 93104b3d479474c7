/* What Debian's static libraries take from glibc alone, so that they link with musl. Only test/systems/musl
 * uses it. The checks of _FORTIFY_SOURCE are left out. */
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* NOLINTBEGIN(bugprone-reserved-identifier,readability-inconsistent-*): the names are glibc's */
#pragma GCC diagnostic ignored "-Wunused-parameter"

#define WITH_ARGUMENTS_AFTER(last, call)                                                                     \
    va_list arguments;                                                                                       \
    va_start(arguments, last);                                                                               \
    int result = call;                                                                                       \
    va_end(arguments);                                                                                       \
    return result

int __printf_chk(int level, const char *format, ...)
{
    WITH_ARGUMENTS_AFTER(format, vprintf(format, arguments));
}

int __fprintf_chk(FILE *file, int level, const char *format, ...)
{
    WITH_ARGUMENTS_AFTER(format, vfprintf(file, format, arguments));
}

int __sprintf_chk(char *to, int level, size_t room, const char *format, ...)
{
    WITH_ARGUMENTS_AFTER(format, vsprintf(to, format, arguments));
}

int __snprintf_chk(char *to, size_t size, int level, size_t room, const char *format, ...)
{
    WITH_ARGUMENTS_AFTER(format, vsnprintf(to, size, format, arguments));
}

int __vfprintf_chk(FILE *file, int level, const char *format, va_list arguments)
{
    return vfprintf(file, format, arguments);
}

int __vsnprintf_chk(char *to, size_t size, int level, size_t room, const char *format, va_list arguments)
{
    return vsnprintf(to, size, format, arguments);
}

void *__memcpy_chk(void *to, const void *from, size_t size, size_t room)
{
    return memcpy(to, from, size);
}

void *__memmove_chk(void *to, const void *from, size_t size, size_t room)
{
    return memmove(to, from, size);
}

char *__strcpy_chk(char *to, const char *from, size_t room)
{
    return memcpy(to, from, strlen(from) + 1);
}

char *__strncpy_chk(char *to, const char *from, size_t size, size_t room)
{
    return strncpy(to, from, size);
}

char *__realpath_chk(const char *path, char *to, size_t room)
{
    return realpath(path, to);
}

/* libuv asks, so as to avoid a fault in the semaphores of glibc before 2.21. */
const char *gnu_get_libc_version(void)
{
    return "2.36";
}

int __open64_2(const char *path, int flags)
{
    return open(path, flags);
}

long __sysconf(int name)
{
    return sysconf(name);
}

int fcntl64(int fd, int command, ...)
{
    WITH_ARGUMENTS_AFTER(command, fcntl(fd, command, va_arg(arguments, long)));
}
/* NOLINTEND(bugprone-reserved-identifier,readability-inconsistent-*) */
