#include "spec/substitute.h"

#include <ctype.h>
#include <stdbool.h>
#include <string.h>

enum { DEEPEST_DEFAULT = 64, LONGEST_EXCERPT = 40 };

struct expansion {
    const char *at;
    variable_lookup *lookup;
    void *context;
    struct text *out;
};

size_t variable_name_length(const char *text)
{
    size_t length = 0;
    while (isalnum((unsigned char)text[length]) || text[length] == '_')
        length++;
    return isdigit((unsigned char)*text) ? 0 : length;
}

static enum substitution_error give_up(struct expansion *expansion, enum substitution_error error,
                                       const char *detail, size_t length)
{
    text_resize(expansion->out, 0);
    text_add(expansion->out, detail, length);
    return error;
}

static enum substitution_error malformed(struct expansion *expansion, const char *reference)
{
    size_t length = strcspn(reference, "}");
    length += reference[length] == '}';
    return give_up(expansion, SUBSTITUTION_MALFORMED, reference,
                   length < LONGEST_EXCERPT ? length : LONGEST_EXCERPT);
}

static enum substitution_error expand_reference(struct expansion *expansion, int depth, bool is_used);

/* To the end of the text or, in a default, to the brace that closes it. An unused default is parsed but not
 * expanded. */
static enum substitution_error expand(struct expansion *expansion, int depth, bool is_used)
{
    for (size_t open_braces = 0; *expansion->at;) {
        const char *at = expansion->at;
        if (depth && *at == '}' && !open_braces)
            break;
        if (strncmp(at, "${", 2) == 0) {
            enum substitution_error error = expand_reference(expansion, depth, is_used);
            if (error)
                return error;
            continue;
        }
        bool is_escape = strncmp(at, "$${", 3) == 0;
        size_t length = is_escape ? 2 : 1;
        open_braces += is_escape || *at == '{';
        open_braces -= *at == '}' && open_braces;
        if (is_used)
            text_add(expansion->out, at + is_escape, length);
        expansion->at += is_escape + length;
    }
    return SUBSTITUTION_OK;
}

static enum substitution_error expand_reference(struct expansion *expansion, int depth, bool is_used)
{
    const char *start = expansion->at, *after_name = start + 2 + variable_name_length(start + 2);
    bool has_default = strncmp(after_name, ":-", 2) == 0, has_message = strncmp(after_name, ":?", 2) == 0;
    bool is_bare = *after_name == '}';
    if (after_name == start + 2 || !(is_bare || has_default || has_message) || depth == DEEPEST_DEFAULT)
        return malformed(expansion, start);

    AUTO_TEXT struct text name = {0};
    text_add(&name, start + 2, (size_t)(after_name - start - 2));
    const char *value = is_used ? expansion->lookup(expansion->context, name.bytes) : "";
    bool is_lacking = is_used && (!value || (!is_bare && !*value));
    if (!is_lacking)
        text_add_string(expansion->out, value);
    if (is_used && expansion->out->length > SUBSTITUTION_MAX_BYTES)
        return give_up(expansion, SUBSTITUTION_TOO_LONG, "", 0);

    expansion->at = is_bare ? after_name : after_name + 2;
    enum substitution_error error = expand(expansion, depth + 1, is_lacking && has_default);
    if (error)
        return error;
    if (*expansion->at != '}')
        return malformed(expansion, start);
    const char *end = expansion->at++;

    if (!is_lacking || has_default)
        return SUBSTITUTION_OK;
    if (is_bare)
        return give_up(expansion, SUBSTITUTION_UNSET, name.bytes, name.length);
    text_add_string(&name, end == after_name + 2 ? ": not set, or empty" : ": ");
    text_add(&name, after_name + 2, (size_t)(end - after_name - 2));
    return give_up(expansion, SUBSTITUTION_REQUIRED, name.bytes, name.length);
}

enum substitution_error substitute(const char *text, variable_lookup *lookup, void *context, struct text *out)
{
    text_resize(out, 0);
    return expand(&(struct expansion){text, lookup, context, out}, 0, true);
}
