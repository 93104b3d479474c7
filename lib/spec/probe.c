#include "spec/probe.h"

#include <stdlib.h>
#include <string.h>

#include "base/pattern.h"
#include "spec/scalars.h"
#include "spec/scope.h"

#define HOST_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"

enum { HTTP_PORT = 80 };

static bool parse_port(const char *text, struct probe_spec *probe)
{
    int64_t port;
    if (!parse_integer(text, 1, LAST_PORT, &port))
        return false;
    probe->port = (int)port;
    return true;
}

bool parse_authority(const char *text, struct probe_spec *probe, struct arena *arena)
{
    bool has_brackets = *text == '[';
    const char *host = text + has_brackets;
    size_t length = strspn(host, has_brackets ? HOST_CHARACTERS ":%" : HOST_CHARACTERS);
    const char *rest = host + length;
    if (!length || (has_brackets && *rest++ != ']'))
        return false;
    probe->host = arena_strndup(arena, host, length);
    return !*rest || (*rest == ':' && parse_port(rest + 1, probe));
}

bool read_address(struct reader *reader, const struct key *key, const struct value *value,
                  struct probe_spec *probe)
{
    const char *text = read_text(reader, key, value);
    if (!text)
        return false;
    if (parse_port(text + (*text == ':'), probe) ||
        (parse_authority(text, probe, reader->arena) && probe->port))
        return true;
    return reader_mismatch(reader, key, value, text);
}

/* As a request line needs it: from a slash, with no fragment, and with no space or control character. */
static const char *encode_target(const char *text, struct arena *arena)
{
    AUTO_TEXT struct text target = {0};
    text_add_string(&target, *text == '/' ? "" : "/");
    for (; *text && *text != '#'; text++)
        text_printf(&target, *text > ' ' && *text < 0x7F ? "%c" : "%%%02X", (unsigned char)*text);
    return arena_strdup(arena, target.bytes);
}

bool read_url(struct reader *reader, const struct key *key, const struct value *value,
              struct probe_spec *probe)
{
    static const char scheme[] = "http://";
    const char *text = read_text(reader, key, value);
    if (!text)
        return false;
    if (strncasecmp(text, "https://", strlen("https://")) == 0)
        return reader_error(reader, value->at, "'http' cannot probe https; use 'exec: [curl, -fsS, URL]'");
    if (strncasecmp(text, scheme, strlen(scheme)) != 0)
        return reader_mismatch(reader, key, value, text);

    const char *start = text + strlen(scheme), *target = start + strcspn(start, "/?#");
    AUTO_FREE char *authority = xasprintf("%.*s", (int)(target - start), start);
    if (strchr(authority, '@'))
        return reader_error(reader, value->at, "'http' cannot log in; use 'exec: [curl, -fsS, URL]'");
    probe->port = HTTP_PORT;
    probe->target = encode_target(target, reader->arena);
    return parse_authority(authority, probe, reader->arena) || reader_mismatch(reader, key, value, text);
}

bool read_pattern(struct reader *reader, const struct key *key, const struct value *value, const char **out)
{
    const char *text = read_text(reader, key, value);
    if (!text)
        return false;
    if (!*text)
        return reader_mismatch(reader, key, value, text);

    AUTO_TEXT struct text problem = {0};
    AUTO(pattern_free) struct pattern *pattern = pattern_compile(text, &problem);
    if (!pattern)
        return reader_error(reader, value->at, "'%s' is not a valid regular expression: %s", key->name,
                            problem.bytes);
    *out = arena_strdup(reader->arena, text);
    return true;
}

bool read_probe_kind(struct reader *reader, const struct table *table, const struct value *map,
                     const struct value *const *given, struct probe_spec *probe)
{
    const struct key *found = NULL;
    for (size_t i = 0; i < table->count; i++) {
        const struct key *key = &table->keys[i];
        if (!key->probe || !value_is_given(given[i]))
            continue;
        if (found)
            return reader_error(reader, given[i]->at,
                                "%s has both '%s' and '%s'; keep one, or set the other to null", table->what,
                                found->name, key->name);
        found = key;
    }
    for (size_t i = 0; found && found->probe == PROBE_WATCHDOG && i < table->count; i++)
        if (&table->keys[i] != found && value_is_given(given[i]))
            return reader_error(
                reader, given[i]->at,
                "'%s' cannot go with 'watchdog', which makes no tries; remove it, or set it to null",
                table->keys[i].name);
    if (found) {
        probe->kind = found->probe;
        probe->at = given[found - table->keys]->at;
        return true;
    }

    AUTO_TEXT struct text kinds = {0};
    for (size_t i = 0; i < table->count; i++)
        if (table->keys[i].probe)
            text_printf(&kinds, "%s%s", kinds.length ? ", " : "", table->keys[i].name);
    return reader_error(reader, map->at, "%s needs one of these keys: %s", table->what, kinds.bytes);
}
