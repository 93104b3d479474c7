#include "spec/scalars.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "spec/scope.h"

bool parse_integer(const char *text, int64_t min, int64_t max, int64_t *out)
{
    char *end;
    *out = strtoll(text, &end, 10);
    return isdigit((unsigned char)text[min < 0 && (*text == '-' || *text == '+')]) && !*end && *out >= min &&
           *out <= max;
}

/* "027", "27", or "0o27" as YAML 1.2 has it. */
static bool parse_mode(const char *text, int64_t *out)
{
    text += strncmp(text, "0o", 2) == 0 ? 2 : 0;
    *out = strtoll(text, NULL, 8);
    return *text && !text[strspn(text, "01234567")] && *out <= 0777;
}

static bool parse_cores(const struct key *key, const char *text, int64_t *out)
{
    char *end;
    double thousandths = strtod(text, &end) * 1000 + 0.5;
    if (*end || text[strspn(text, "0123456789.")] || thousandths < (double)key->min ||
        thousandths >= (double)key->max + 1)
        return false;
    *out = (int64_t)thousandths;
    return true;
}

static bool parse_word(const struct words *words, const char *text, int64_t *out)
{
    for (size_t i = 0; i < words->count; i++)
        if (strcasecmp(text, words->names[i]) == 0) {
            *out = word_value(words, i);
            return true;
        }
    return false;
}

bool parse_boolean(const char *text, int64_t *out)
{
    static const char *const names[] = {"true", "false", "yes", "no", "on", "off"};
    static const int64_t values[] = {true, false, true, false, true, false};
    return parse_word(&(struct words){names, values, COUNT_OF(names)}, text, out);
}

static enum quantity_error parse_seconds(const char *text, millis *out)
{
    enum quantity_error error = duration_parse(text, out);
    if (error != QUANTITY_NEEDS_UNIT)
        return error;
    AUTO_FREE char *with_unit = xasprintf("%ss", text);
    return duration_parse(with_unit, out);
}

static enum quantity_error parse_number(const struct key *key, const char *text, int64_t *out)
{
    switch (key->type) {
    case KEY_DURATION:
        return duration_parse(text, out);
    case KEY_SECONDS:
        return parse_seconds(text, out);
    case KEY_SIZE:
        return size_parse(text, (uint64_t *)out);
    case KEY_BOOLEAN:
        return parse_boolean(text, out) ? QUANTITY_OK : QUANTITY_MALFORMED;
    case KEY_INTEGER:
    case KEY_INTEGERS:
        return parse_integer(text, key->min, key->max, out) ? QUANTITY_OK : QUANTITY_MALFORMED;
    case KEY_OCTAL:
        return parse_mode(text, out) ? QUANTITY_OK : QUANTITY_MALFORMED;
    case KEY_CORES:
        return parse_cores(key, text, out) ? QUANTITY_OK : QUANTITY_MALFORMED;
    case KEY_SIGNAL:
        *out = signal_parse(text);
        return *out ? QUANTITY_OK : QUANTITY_MALFORMED;
    default:
        return QUANTITY_MALFORMED;
    }
}

bool read_number(struct reader *reader, const struct key *key, const struct value *value, int64_t *out)
{
    const char *text = read_text(reader, key, value);
    if (!text || parse_word(&key->words, text, out))
        return text;

    enum quantity_error error = parse_number(key, text, out);
    if (error == QUANTITY_NEEDS_UNIT && key->type == KEY_DURATION)
        return reader_error(reader, value->at, "'%s' needs a unit: write %.100sms or %.100ss", key->name,
                            text, text);
    if (error == QUANTITY_TOO_LARGE)
        return reader_error(reader, value->at, "'%s' is too large: %.100s", key->name, text);
    if (error)
        return reader_mismatch(reader, key, value, text);
    if (*out >= key->min)
        return true;
    if (key->min == 1)
        return reader_error(reader, value->at, "'%s' must be more than 0", key->name);
    struct label least = key->type == KEY_SIZE ? size_format((uint64_t)key->min) : duration_format(key->min);
    return reader_error(reader, value->at, "'%s' must be at least %s", key->name, least.text);
}

/* Without "." and needless slashes, so that equal paths compare equal. ".." stays: it may cross a symlink. */
static void add_segments(struct text *out, const char *path)
{
    for (size_t length; *path; path += length + (path[length] == '/')) {
        length = strcspn(path, "/");
        if (length > 1 || (length == 1 && *path != '.')) {
            text_add_string(out, "/");
            text_add(out, path, length);
        }
    }
}

const char *path_from_value(struct reader *reader, const struct value *value, const char *text)
{
    /* An overlay's paths start at the first file, even where it changes an included service. */
    const struct stack_file *file = reader_file(reader);
    const char *folder = value->at.file == file->name ? file->folder : reader->spec->folder;
    AUTO_TEXT struct text path = {0};
    add_segments(&path, *text == '/' ? "" : folder);
    add_segments(&path, text);
    return path.length ? arena_strdup(reader->arena, path.bytes) : "/";
}

static bool is_unanchored(const char *glob)
{
    const char *slash = glob + strcspn(glob, "/");
    bool is_one_name = !slash[strspn(slash, "/")] && strspn(glob, ".") < (size_t)(slash - glob);
    return is_one_name || strncmp(glob, "**/", 3) == 0;
}

bool read_path(struct reader *reader, const struct key *key, const struct value *value, const char **out)
{
    const char *text = read_text(reader, key, value);
    if (!text)
        return false;
    if (!*text)
        return reader_mismatch(reader, key, value, text);
    if (text[0] == '~' && (!text[1] || text[1] == '/'))
        return reader_error(reader, value->at, "'~' is not expanded in a path; write ${HOME}%.100s",
                            text + 1);

    if (key->matches_anywhere && is_unanchored(text)) {
        AUTO_TEXT struct text glob = {0};
        add_segments(&glob, text);
        *out = arena_strdup(reader->arena, glob.bytes + 1);
    } else {
        *out = path_from_value(reader, value, text);
    }
    return true;
}
