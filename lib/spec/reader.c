#include "spec/reader.h"

#include <inttypes.h>
#include <string.h>

#include "base/containers.h"
#include "base/suggest.h"
#include "spec/substitute.h"

enum { SUGGESTION_BUDGET = 100000000 };

void reader_release(struct reader *reader)
{
    text_release(&reader->substituted);
    text_release(&reader->scratch);
    arrfree(reader->scope.env);
    arrfree(reader->scope.ports);
    arena_release(&reader->scope.arena);
    shfree(reader->address_owners);
    free(reader->list_of_entry);
}

bool reader_error(struct reader *reader, struct position at, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    diag_vreport(reader->diag, SEVERITY_ERROR, at, format, arguments);
    va_end(arguments);
    reader->error_count++;
    return false;
}

bool reader_may_suggest(struct reader *reader, const char *typed, size_t candidates)
{
    size_t length = strnlen(typed, SPEC_MAX_NAME) + 3;
    bool may = reader->suggestion_work < SUGGESTION_BUDGET;
    reader->suggestion_work += may ? candidates * length * length : 0;
    return may;
}

const char *reader_suggest(struct reader *reader, const char *word)
{
    text_resize(&reader->scratch, 0);
    if (word)
        text_printf(&reader->scratch, "; did you mean '%s'?", word);
    return text_string(&reader->scratch);
}

static const char *const type_descriptions[] = {
    [KEY_TEXT] = "text",
    [KEY_PATH] = "a path",
    [KEY_PATHS] = "a path or a list of paths",
    [KEY_LABELS] = "a word or a list of words",
    [KEY_ENV_FILES] = "a path, a map with 'path', or a list of them",
    [KEY_BOOLEAN] = "true or false",
    [KEY_INTEGER] = "a whole number",
    [KEY_INTEGERS] = "whole numbers",
    [KEY_OCTAL] = "an octal number from 000 to 777",
    [KEY_CORES] = "a number of cores from 0.01 to 10000, such as 0.5 or 2",
    [KEY_DURATION] = "a duration such as 250ms, 5s or 1m30s",
    [KEY_SECONDS] = "a number of seconds",
    [KEY_SIZE] = "a size such as 512KiB or 10MB",
    [KEY_SIGNAL] = "a signal such as TERM or INT",
    [KEY_COMMAND] = "a string or a list of strings",
    [KEY_NAMES] = "a name or a list of names",
    [KEY_ENV] = "a map or a list of NAME=VALUE",
    [KEY_ADDRESS] = "PORT or HOST:PORT, with a port from 1 to 65535",
    [KEY_PORTS] = "auto or whole numbers",
    [KEY_LISTEN] = "PORT, HOST:PORT or the path of a Unix socket, such as ./api.sock",
    [KEY_URL] = "a URL such as http://127.0.0.1:8000/health",
    [KEY_PATTERN] = "a regular expression",
    [KEY_MAP] = "a map",
    [KEY_DEFAULTS] = "a map",
    [KEY_RULES] = "a list, with a '- ' before each rule",
    [KEY_HOOKS] = "a list, such as [{command: ./alert}]",
    [KEY_ENTRIES] = "a map of names",
};

bool reader_mismatch(struct reader *reader, const struct key *key, const struct value *value,
                     const char *text)
{
    AUTO_TEXT struct text message = {0};
    struct suggestion nearest = {.typed = text ? text : ""};
    const char *type = type_descriptions[key->type];
    for (size_t i = 0, count = key->words.count + (type != NULL); i < count; i++) {
        text_add_string(&message, i == 0 ? "" : i + 1 == count ? " or " : ", ");
        text_add_string(&message, i < key->words.count ? key->words.names[i] : type);
        if (i < key->words.count)
            suggestion_offer(&nearest, key->words.names[i]);
    }
    for (const struct foreign_word *word = key->foreign_words; text && word && word->foreign; word++)
        if (strcasecmp(text, word->foreign) == 0)
            nearest.best = word->own;
    if (key->max && key->type != KEY_CORES) /* whose bounds are in thousandths */
        text_printf(&message, " from %" PRId64 " to %" PRId64, key->min, key->max);
    if (text && *text)
        text_printf(&message, ", not '%.100s'", text);
    else
        text_printf(&message, ", not %s", text ? "empty" : value_describe_kind(value));
    const char *dollar = text && !nearest.best ? strchr(text, '$') : NULL;
    size_t name_length = dollar ? variable_name_length(dollar + 1) : 0;
    if (name_length)
        text_printf(&message, "; a variable needs braces: ${%.*s}",
                    (int)(name_length < 100 ? name_length : 100), dollar + 1);
    return reader_error(reader, value->at, "'%s' must be %s%s", key->name, message.bytes,
                        reader_suggest(reader, nearest.best));
}
