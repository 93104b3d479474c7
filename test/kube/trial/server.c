/* The server of every trial. It takes a held socket, and answers one word on each connection with one line:
 *
 *   who     its version, pod, instance and pid
 *   ask     what the server at PEER_HOST and PEER_PORT answers to `who`
 *   crash   the same as `who`, and it exits
 *   break   the same as `crash`, and this instance fails at each start for as long as its container lasts */
#include <netdb.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum { HELD_SOCKET = 3, LINE_SIZE = 256 };

static void read_line(int fd, char line[LINE_SIZE])
{
    size_t length = 0;
    while (length < LINE_SIZE - 1 && read(fd, line + length, 1) == 1 && line[length] != '\n')
        length++;
    line[length] = '\0';
}

/* Leaves the line empty on failure. */
static void ask_peer(char line[LINE_SIZE])
{
    struct addrinfo *peer, hints = {.ai_family = AF_INET, .ai_socktype = SOCK_STREAM};
    *line = '\0';
    if (getaddrinfo(getenv("PEER_HOST"), getenv("PEER_PORT"), &hints, &peer) != 0)
        return;
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    if (fd >= 0 && connect(fd, peer->ai_addr, peer->ai_addrlen) == 0 && dprintf(fd, "who\n") > 0)
        read_line(fd, line);
    if (fd >= 0)
        close(fd);
    freeaddrinfo(peer);
}

int main(void)
{
    char broken[LINE_SIZE], word[LINE_SIZE], answer[LINE_SIZE];
    snprintf(broken, sizeof broken, "/tmp/broken-%s", getenv("COPPICE_INSTANCE"));
    if (access(broken, F_OK) == 0)
        return 1;
    dprintf(STDOUT_FILENO, "serving\n");

    for (int client; (client = accept(HELD_SOCKET, NULL, NULL)) >= 0; close(client)) {
        read_line(client, word);
        snprintf(answer, sizeof answer, "%s %s %s %d\n", getenv("VERSION"), getenv("HOSTNAME"),
                 getenv("COPPICE_INSTANCE"), getpid());
        if (strcmp(word, "ask") == 0)
            ask_peer(answer);
        send(client, answer, strlen(answer), MSG_NOSIGNAL);
        bool breaks = strcmp(word, "break") == 0;
        if (breaks)
            symlink("/", broken);
        if (breaks || strcmp(word, "crash") == 0)
            break;
    }
    return 1;
}
