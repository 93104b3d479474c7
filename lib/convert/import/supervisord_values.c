#include "convert/import/supervisord_values.h"

#include <string.h>

#include "base/containers.h"
#include "base/file.h"
#include "convert/import/paths.h"
#include "convert/import/phrase.h"
#include "spec/substitute.h"

#define SPACES " \t\n"
#define HERE "%(here)s"
enum { MAX_WIDTH = 20 };

struct ini_option *option_raw(const struct section *section, const char *key)
{
    struct ini_option *found = shgetp_null(section->own->options, key);
    struct ini_option *shared = section->defaults ? shgetp_null(section->defaults->options, key) : NULL;
    if (found)
        found->used = true;
    if (shared)
        shared->used = true;
    return found ? found : shared;
}

static const char *find_setting(struct draft *draft, const struct draft_settings *settings, const char *name)
{
    for (size_t i = settings && draft_spend(draft, settings->count) ? settings->count : 0; i-- > 0;)
        if (strcmp(settings->items[i].name, name) == 0)
            return settings->items[i].value;
    return NULL;
}

static const char *expand_variable(const struct section *section, const char *name, struct position at)
{
    struct draft *draft = section->draft;
    const char *value = find_setting(draft, section->env, name);
    value = value ? value : find_setting(draft, &draft->env, name);
    if (value || !*name || name[variable_name_length(name)])
        return value;
    draft_warn_once(
        draft, at,
        "here and elsewhere, a variable that is not set is now empty; supervisord refused to start");
    return phrase_variable(draft, (struct variable){.name = name, .at = at});
}

static const char *expand_name(const struct section *section, const char *name, int width, struct position at)
{
    struct draft *draft = section->draft;
    if (strncmp(name, "ENV_", 4) == 0)
        return expand_variable(section, name + 4, at);
    if (strcmp(name, "here") == 0) {
        AUTO_FREE char *folder = path_absolute(draft_folder_of(draft, at.file));
        return phrase_literal(draft, folder);
    }
    if (strcmp(name, "host_node_name") == 0) {
        diag_warning(draft->diag, at,
                     "'host_node_name' becomes the variable HOSTNAME, which you must export");
        return phrase_variable(draft, (struct variable){.name = "HOSTNAME", .at = at});
    }
    if (!section->program)
        return NULL;
    if (strcmp(name, "process_num") == 0)
        return phrase_variable(draft,
                               (struct variable){.first = section->first_process, .width = width, .at = at});
    if (strcmp(name, "numprocs") == 0)
        return arena_printf(&draft->arena, "%0*d", width, section->process_count);
    return strcmp(name, "program_name") == 0 ? section->program
           : strcmp(name, "group_name") == 0 ? section->group
                                             : NULL;
}

static const char *expand(const struct section *section, const char *text, struct position at)
{
    struct draft *draft = section->draft;
    AUTO_TEXT struct text phrase = {0};
    for (const char *percent; (percent = strchr(text, '%'));) {
        text_add(&phrase, text, (size_t)(percent - text));
        if (percent[1] == '%') {
            text_add_string(&phrase, "%");
            text = percent + 2;
            continue;
        }
        const char *close = percent[1] == '(' ? strchr(percent, ')') : NULL;
        const char *type = close ? close + 1 + strspn(close + 1, "0123456789") : "";
        long width = close && close[1] == '0' && *type != 's' ? strtol(close + 1, NULL, 10) : 0;
        if (!*type || !strchr("sdi", *type) || width > MAX_WIDTH) {
            diag_error(draft->diag, at, "expected %%(name)s after '%%'; for a percent sign, write %%%%");
            return "";
        }
        const char *name = arena_strndup(&draft->arena, percent + 2, (size_t)(close - percent - 2));
        const char *value = expand_name(section, name, (int)width, at);
        if (!value)
            diag_error(draft->diag, at, "supervisord has no %%(%s)s here", name);
        if (!value || !draft_spend(draft, strlen(value)))
            return "";
        text_add_string(&phrase, value);
        text = type + 1;
    }
    text_add_string(&phrase, text);
    return draft_spend(draft, phrase.length) ? arena_strdup(&draft->arena, text_string(&phrase)) : "";
}

struct scalar option(const struct section *section, const char *key)
{
    const struct ini_option *found = option_raw(section, key);
    if (!found)
        return (struct scalar){.key = key, .at = section->own->at};
    return (struct scalar){key, expand(section, found->value + strspn(found->value, SPACES), found->at),
                           found->at};
}

const char *option_folder(const struct section *section, const char *key)
{
    const struct ini_option *found = option_raw(section, key);
    const char *rest =
        found && strncmp(found->value, HERE, strlen(HERE)) == 0 ? found->value + strlen(HERE) : NULL;
    const char *folder;
    if (rest && (!*rest || *rest == '/')) {
        rest += strspn(rest, "/");
        folder = draft_path(section->draft, found->at.file, *rest ? expand(section, rest, found->at) : ".");
    } else {
        folder = option(section, key).phrase;
    }
    folder = folder ? phrase_or(section->draft, folder, ".") : ".";
    return strcmp(folder, ".") == 0 ? NULL : folder;
}

struct strings option_list(const struct section *section, const char *key, const char *dividers)
{
    struct draft *draft = section->draft;
    struct scalar scalar = option(section, key);
    const char *text = scalar_text(draft, scalar);
    struct strings list = {0};
    for (size_t length; text && *(text += strspn(text, dividers)); text += length) {
        length = strcspn(text, dividers);
        DRAFT_ADD(draft, list, arena_strndup(&draft->arena, text, length));
    }
    return list;
}

/* Returns NULL if a quote is never closed. */
static const char *read_value(struct draft *draft, const char **cursor)
{
    const char *start = *cursor + strspn(*cursor, SPACES), *end;
    if (*start == '"' || *start == '\'') {
        end = strchr(start + 1, *start);
        if (!end)
            return NULL;
        *cursor = end + 1;
        return arena_strndup(&draft->arena, start + 1, (size_t)(end - start - 1));
    }
    *cursor = end = start + strcspn(start, ",\n");
    while (end > start && strchr(SPACES, end[-1]))
        end--;
    return arena_strndup(&draft->arena, start, (size_t)(end - start));
}

void option_environment(const struct section *section, struct draft_settings *settings)
{
    struct draft *draft = section->draft;
    struct scalar scalar = option(section, "environment");
    for (const char *at = scalar.phrase; at && *(at += strspn(at, "," SPACES));) {
        size_t length = strcspn(at, "=,\"'" SPACES);
        const char *name = arena_strndup(&draft->arena, at, length);
        at += length + strspn(at + length, SPACES);
        const char *value = length && *at++ == '=' ? read_value(draft, &at) : NULL;
        if (!value) {
            diag_error(draft->diag, scalar.at, "'environment' must be like A=\"1\",B=\"2\"%s",
                       strpbrk(scalar.phrase, "\"'") ? "; ' ;' and ' #' start a comment even in quotes" : "");
            return;
        }
        add_setting(draft, settings, (struct draft_setting){name, value, scalar.at});
    }
}

void section_warn_unused(const struct section *section, const struct hint *hints)
{
    const struct ini_option *options = section->own->options;
    for (ptrdiff_t i = 0; i < shlen(options); i++)
        if (!options[i].used)
            warn_left_out(section->draft, options[i].key, options[i].at, hints);
}
