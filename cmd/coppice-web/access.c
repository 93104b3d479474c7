#include "access.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>

#include "base/containers.h"
#include "listener.h"

static bool make_token(struct access *access)
{
    unsigned char bytes[16];
    if (getentropy(bytes, sizeof bytes) < 0) {
        fprintf(stderr, "coppice: cannot make a random token: %s\n", strerror(errno));
        return false;
    }
    struct text token = {0};
    for (size_t i = 0; i < sizeof bytes; i++)
        text_printf(&token, "%02x", bytes[i]);
    access->token = text_take(&token);
    access->token_is_random = true;
    return true;
}

/* Leaves `token` alone if the variable is unset or empty. */
static bool token_from_variable(const char *variable, char **token)
{
    const char *given = getenv(variable);
    if (!given || !*given)
        return true;

    /* A token that was read from a file often ends with a newline, which no header can carry. */
    given += strspn(given, " \t\r\n");
    int length = 0;
    while (isgraph((unsigned char)given[length]))
        length++;
    if (!length || given[length + strspn(given + length, " \t\r\n")]) {
        fprintf(stderr, "coppice: %s must be one word of ASCII letters, digits and punctuation\n", variable);
        return false;
    }
    *token = xasprintf("%.*s", length, given);
    return true;
}

bool access_choose_tokens(struct access *access)
{
    if (!token_from_variable("COPPICE_WEB_TOKEN", &access->token) ||
        !token_from_variable("COPPICE_WEB_READ_TOKEN", &access->read_token))
        return false;
    if (!access->token)
        return make_token(access);
    if (access->read_token && strcmp(access->token, access->read_token) == 0) {
        fputs("coppice: COPPICE_WEB_READ_TOKEN must differ from COPPICE_WEB_TOKEN\n", stderr);
        return false;
    }
    return true;
}

bool access_allow_host(struct access *access, const char *name)
{
    char *host = host_of_authority(name);
    if (host)
        arrput(access->hosts, host);
    else
        fprintf(stderr, "coppice: --allow-host wants a host name, such as stack.example, not '%s'\n", name);
    return host;
}

void access_release(struct access *access)
{
    free(access->token);
    free(access->read_token);
    EACH (host, access->hosts)
        free(host);
    arrfree(access->hosts);
}

/* The port is not compared: a tunnel or a container changes it, and it does not identify a site. */
static bool is_our_host(const struct access *access, const struct request *request, const char *authority)
{
    AUTO_FREE char *host = host_of_authority(authority), *address = host_of_socket(request->socket);
    if (!host)
        return false;
    bool is_ours = host_is_loopback(host) || !strcasecmp(host, address);
    EACH (allowed, access->hosts)
        is_ours |= !strcasecmp(host, allowed);
    return is_ours;
}

/* The rest of the text, if it begins with the prefix in any letter case; otherwise "". */
static const char *after(const char *prefix, const char *text)
{
    return text && !strncasecmp(text, prefix, strlen(prefix)) ? text + strlen(prefix) : "";
}

bool access_check_site(const struct access *access, struct request *request)
{
    const char *host = request_header(request, MHD_HTTP_HEADER_HOST);
    const char *origin = request_header(request, MHD_HTTP_HEADER_ORIGIN);
    if (!host || !is_our_host(access, request, host)) {
        reply_error(request, "forbidden", "the Host '%s' is not this server's; --allow-host adds a name",
                    host ? host : "");
        return false;
    }
    if (origin && strcasecmp(after("http://", origin), host) != 0 &&
        strcasecmp(after("https://", origin), host) != 0) {
        reply_error(request, "forbidden", "the Origin '%s' is not that of the Host, '%s'", origin, host);
        return false;
    }
    return true;
}

/* A constant-time comparison: its time depends only on the length of `given`. */
static bool is_token(const char *token, const char *given)
{
    size_t length = strlen(token), given_length = strlen(given);
    volatile size_t difference = length ^ given_length;
    for (size_t i = 0; i < given_length; i++)
        difference |= (unsigned char)(given[i] ^ token[i % length]);
    return difference == 0;
}

bool access_check_token(const struct access *access, struct request *request, const char *method)
{
    const char *given = after("Bearer ", request_header(request, MHD_HTTP_HEADER_AUTHORIZATION));
    const char *word = given + strspn(given, " ");
    request->is_read_only = !is_token(access->token, word);
    if (!request->is_read_only)
        return true;
    if (!access->read_token || !is_token(access->read_token, word)) {
        reply_error(request, "unauthorized",
                    *given ? "the token is wrong" : "send 'Authorization: Bearer TOKEN'");
        return false;
    }
    if (strcmp(method, "GET") != 0) {
        reply_error(request, "forbidden", "this token is read-only");
        return false;
    }
    return true;
}
