#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/containers.h"
#include "loop/unix_socket.h"
#include "proc/listeners.h"

static void finds_a_unix_socket_and_its_holder(void **state)
{
    (void)state;
    AUTO_FREE char *name = xasprintf("@coppice test %d", getpid());
    struct sockaddr_un address;
    socklen_t length = unix_socket_address(name, &address);
    AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_STREAM, 0);
    assert_int_equal(bind(fd, (struct sockaddr *)&address, length), 0);
    assert_int_equal(listener_at_path(name), 0);

    struct stat info;
    assert_int_equal(listen(fd, 1) | fstat(fd, &info), 0);
    assert_int_equal(listener_at_path(name), info.st_ino);
    AUTO(socket_holder_release) struct socket_holder holder = socket_holder_find(info.st_ino);
    assert_int_equal(holder.pid, getpid());
    assert_string_equal(holder.program, "test_listeners");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(finds_a_unix_socket_and_its_holder)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
