#include "proc/sock_diag.h"

#include <errno.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <stdalign.h>
#include <sys/socket.h>
#include <sys/uio.h>

#include "base/memory.h"

int sock_diag_dump(const void *request, size_t size, sock_diag_visitor *visit, void *context)
{
    struct nlmsghdr start = {.nlmsg_len = NLMSG_LENGTH(size),
                             .nlmsg_type = SOCK_DIAG_BY_FAMILY,
                             .nlmsg_flags = NLM_F_REQUEST | NLM_F_DUMP};
    const struct iovec parts[] = {{&start, sizeof start}, {(void *)request, size}};
    AUTO_CLOSE int fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
    if (fd < 0 || writev(fd, parts, COUNT_OF(parts)) < 0)
        return -errno;
    /* The largest message: that of a Unix socket with a full backlog. */
    alignas(struct nlmsghdr) char reply[32768];
    for (ssize_t length; (length = recv(fd, reply, sizeof reply, 0)) > 0;) {
        for (ssize_t offset = 0; offset < length;) {
            const struct nlmsghdr *header = (const struct nlmsghdr *)(reply + offset);
            if (header->nlmsg_type !=
                SOCK_DIAG_BY_FAMILY) /* the end, or an error: either starts with the result */
                return *(const int *)NLMSG_DATA(header);
            visit(NLMSG_DATA(header), header->nlmsg_len - NLMSG_HDRLEN, context);
            offset += NLMSG_ALIGN(header->nlmsg_len);
        }
    }
    return -errno;
}
