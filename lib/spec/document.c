/* libyaml's events become a tree here. Its own loader has no limits, and knows nothing of `<<` or of
 * duplicate keys. */
#include "spec/document.h"

#include <errno.h>
#include <string.h>

#include "base/containers.h"
#include "spec/pair_set.h"
#include "spec/syntax.h"

#define STANDARD_TAG "tag:yaml.org,2002:"

/* The size of a part of the document, as if its aliases were written out. */
struct extent {
    size_t nodes, bytes;
    int depth;
};

struct anchor {
    const char *key;
    struct value value;
    struct extent extent;
};

struct open_collection {
    struct value value;
    const char *anchor; /* or NULL */
    size_t first_child; /* in parser.children */
    size_t nodes_before, bytes_before;
    int depth_inside;
};

struct parser {
    const char *file;
    struct arena *arena;
    struct diag *diag;
    struct open_collection *open; /* the outermost first */
    struct value *children;       /* of all that are open; in the end, the root of each document */
    struct anchor *anchors;       /* a string map */
    struct pair_set pairs;
    size_t *ranks; /* for each of `pairs`: of two with one key, the higher wins */
    size_t nodes, bytes;
    bool is_foreign, has_errors;
};

/* The one text of every `<<` without quotes, which tells it from an ordinary key. */
static const char merge_key[] = "<<";

PRINTF(3) static bool parse_error(struct parser *parser, struct position at, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    diag_vreport(parser->diag, SEVERITY_ERROR, at, format, arguments);
    va_end(arguments);
    parser->has_errors = true;
    return false;
}

static bool count_toward_limits(struct parser *parser, struct position at, struct extent extent)
{
    parser->nodes += extent.nodes;
    parser->bytes += extent.bytes;
    if (arrlen(parser->open) + extent.depth > DOCUMENT_MAX_DEPTH)
        return parse_error(parser, at, "nesting is deeper than the limit of %d levels", DOCUMENT_MAX_DEPTH);
    if (parser->nodes > DOCUMENT_MAX_NODES)
        return parse_error(parser, at,
                           "the file is past the limit of %d million nodes, with its aliases expanded",
                           DOCUMENT_MAX_NODES / 1000000);
    if (parser->bytes > DOCUMENT_MAX_TEXT)
        return parse_error(parser, at,
                           "the file is past the limit of %d MiB of text, with its aliases expanded",
                           DOCUMENT_MAX_TEXT >> 20);
    return true;
}

static void add_child(struct parser *parser, struct value value, const char *anchor, struct extent extent)
{
    if (anchor)
        shputs(parser->anchors, ((struct anchor){anchor, value, extent}));
    value.defines_anchor = anchor != NULL;
    arrput(parser->children, value);
    if (arrlen(parser->open) && arrlast(parser->open).depth_inside < extent.depth)
        arrlast(parser->open).depth_inside = extent.depth;
}

static const char *keep_anchor(struct parser *parser, const yaml_char_t *anchor)
{
    return anchor ? arena_strdup(parser->arena, (const char *)anchor) : NULL;
}

/* The key decides a value's type, so a standard tag changes nothing. Another would be lost silently. */
static enum value_tag read_tag(struct parser *parser, struct position at, const yaml_char_t *given)
{
    const char *tag = (const char *)given;
    if (tag && parser->is_foreign && strcmp(tag, "!reset") == 0)
        return TAG_RESET;
    if (tag && parser->is_foreign && strcmp(tag, "!override") == 0)
        return TAG_OVERRIDE;
    if (tag && (strncmp(tag, STANDARD_TAG, strlen(STANDARD_TAG)) != 0 || !strcmp(tag, STANDARD_TAG "binary")))
        parse_error(parser, at, "the tag '%.100s' is not supported; quote a value that starts with '!'", tag);
    return TAG_NONE;
}

static bool is_null(const char *text, size_t length)
{
    return length == 0 || (length == 1 && *text == '~') || (length == 4 && strcasecmp(text, "null") == 0);
}

/* Whether `<<`, `~` and `null` have their meaning. Tools that rewrite YAML tag them, as `!!merge <<`.
 */
static bool is_plain_scalar(const yaml_event_t *event, enum value_tag own_tag)
{
    const char *tag = (const char *)event->data.scalar.tag;
    if (tag && (strcmp(tag, STANDARD_TAG "merge") == 0 || strcmp(tag, STANDARD_TAG "null") == 0))
        return true;
    return (!tag || own_tag) && event->data.scalar.style == YAML_PLAIN_SCALAR_STYLE;
}

static bool add_scalar(struct parser *parser, struct position at, const yaml_event_t *event)
{
    const char *text = (const char *)event->data.scalar.value;
    size_t length = strlen(text);
    if (length != event->data.scalar.length)
        parse_error(parser, at, "a value cannot contain a NUL character");
    enum value_tag tag = read_tag(parser, at, event->data.scalar.tag);

    bool is_plain = is_plain_scalar(event, tag);
    if (is_plain && strchr(text, NO_BREAK_SPACE[0]))
        syntax_warn_of_no_break_space(text, at, parser->diag);
    struct value value = {
        .at = at,
        .text = is_plain && length == 2 && strcmp(text, merge_key) == 0
                    ? merge_key
                    : arena_strndup(parser->arena, text, length),
        .count = (uint32_t)length,
        .kind = is_plain && is_null(text, length) ? VALUE_NULL : VALUE_SCALAR,
        .tag = tag,
    };
    struct extent extent = {.nodes = 1, .bytes = length};
    add_child(parser, value, keep_anchor(parser, event->data.scalar.anchor), extent);
    return count_toward_limits(parser, at, extent);
}

static bool add_alias(struct parser *parser, struct position at, const char *name)
{
    const struct anchor *anchor = shgetp_null(parser->anchors, name);
    if (anchor) {
        add_child(parser, anchor->value, NULL, anchor->extent);
        return count_toward_limits(parser, at, anchor->extent);
    }
    EACH (open, parser->open)
        if (open.anchor && strcmp(open.anchor, name) == 0)
            return parse_error(parser, at, "the alias '*%.100s' is inside its own anchor", name);
    return parse_error(parser, at, "no anchor '&%.100s' comes before this alias in the same file", name);
}

static bool open_collection(struct parser *parser, struct position at, enum value_kind kind,
                            const yaml_char_t *anchor, const yaml_char_t *tag)
{
    struct open_collection open = {
        .value = {.at = at, .kind = kind, .tag = read_tag(parser, at, tag)},
        .anchor = keep_anchor(parser, anchor),
        .first_child = arrlenu(parser->children),
        .nodes_before = parser->nodes,
        .bytes_before = parser->bytes,
    };
    arrput(parser->open, open);
    return count_toward_limits(parser, at, (struct extent){.nodes = 1});
}

#define OWN_RANK SIZE_MAX

static void add_pair(struct parser *parser, const struct pair *pair, size_t rank)
{
    ptrdiff_t other = pair_set_add(&parser->pairs, pair);
    if (other < 0) {
        arrput(parser->ranks, rank);
    } else if (rank > parser->ranks[other]) {
        parser->pairs.pairs[other] = *pair;
        parser->ranks[other] = rank;
    } else if (rank == OWN_RANK) {
        parse_error(parser, pair->key.at, "duplicate key '%.100s'; the first is on line %u", pair->key.text,
                    parser->pairs.pairs[other].key.at.line);
    }
}

/* The maps of one `<<` share a rank, so the first of them wins. */
static void merge(struct parser *parser, const struct pair *pair, size_t rank)
{
    for (size_t i = 0; i < value_item_count(&pair->value); i++) {
        const struct value *map = value_item(&pair->value, i);
        if (map->kind != VALUE_MAP)
            parse_error(parser, pair->key.at, "'<<' takes a map or a list of maps, as in '<<: *name'");
        for (size_t j = 0; map->kind == VALUE_MAP && j < map->count; j++)
            add_pair(parser, &map->pairs[j], rank);
    }
}

static void build_map(struct parser *parser, size_t first_child, struct value *map)
{
    for (size_t i = first_child; i + 1 < arrlenu(parser->children); i += 2) {
        struct pair pair = {parser->children[i], parser->children[i + 1]};
        if (!value_is_scalar(&pair.key))
            parse_error(parser, pair.key.at,
                        "a key must be plain text; quote a value that starts with '{' or '['");
        else if (pair.key.text == merge_key)
            merge(parser, &pair, i);
        else
            add_pair(parser, &pair, OWN_RANK);
    }
    pair_set_take(&parser->pairs, map, parser->arena);
    ARRAY_CLEAR(parser->ranks);
}

static void close_collection(struct parser *parser)
{
    struct open_collection open = arrpop(parser->open);
    size_t count = arrlenu(parser->children) - open.first_child;
    if (count && open.value.kind == VALUE_MAP) {
        build_map(parser, open.first_child, &open.value);
    } else if (count) {
        open.value.items =
            arena_copy(parser->arena, parser->children + open.first_child, count * sizeof(struct value));
        open.value.count = (uint32_t)count;
    }
    arrsetlen(parser->children, open.first_child);
    add_child(parser, open.value, open.anchor,
              (struct extent){parser->nodes - open.nodes_before, parser->bytes - open.bytes_before,
                              open.depth_inside + 1});
}

/* An empty document, as a stray `---` makes, is ignored. */
static bool end_document(struct parser *parser)
{
    struct value root = arrlast(parser->children);
    if (root.kind == VALUE_NULL)
        arrsetlen(parser->children, arrlenu(parser->children) - 1);
    else if (arrlen(parser->children) > 1)
        return parse_error(parser, root.at,
                           "a second YAML document starts here; to overlay files, give -f for each");
    else if (root.kind != VALUE_MAP)
        return parse_error(parser, root.at, "the file must be a map, with the key 'services'");
    return true;
}

/* Returns false if parsing must stop. */
static bool take_event(struct parser *parser, const yaml_event_t *event)
{
    struct position at = syntax_position(parser->file, event->start_mark);
    switch (event->type) {
    case YAML_SCALAR_EVENT:
        return add_scalar(parser, at, event);
    case YAML_ALIAS_EVENT:
        return add_alias(parser, at, (const char *)event->data.alias.anchor);
    case YAML_SEQUENCE_START_EVENT:
        return open_collection(parser, at, VALUE_LIST, event->data.sequence_start.anchor,
                               event->data.sequence_start.tag);
    case YAML_MAPPING_START_EVENT:
        return open_collection(parser, at, VALUE_MAP, event->data.mapping_start.anchor,
                               event->data.mapping_start.tag);
    case YAML_SEQUENCE_END_EVENT:
    case YAML_MAPPING_END_EVENT:
        close_collection(parser);
        return true;
    case YAML_DOCUMENT_END_EVENT:
        return end_document(parser);
    default:
        return true;
    }
}

static bool parse(struct parser *parser, const struct text *contents)
{
    AUTO(yaml_parser_delete) yaml_parser_t yaml;
    if (!yaml_parser_initialize(&yaml))
        return parse_error(parser, (struct position){.file = parser->file}, "out of memory");
    yaml_parser_set_input_string(&yaml, (const yaml_char_t *)text_string(contents), contents->length);

    bool going = true;
    for (bool ended = false; going && !ended;) {
        AUTO(yaml_event_delete) yaml_event_t event = {0};
        going = yaml_parser_parse(&yaml, &event) && take_event(parser, &event);
        ended = event.type == YAML_STREAM_END_EVENT;
    }
    syntax_add_source(parser->file, contents, parser->diag);
    if (yaml.error)
        syntax_report(&yaml, parser->file, contents, parser->diag);
    return going;
}

static bool read_file(struct parser *parser, struct inputs *inputs, struct value *root)
{
    struct position whole_file = {.file = parser->file};
    struct text contents;
    int error = inputs_read(inputs, parser->file, DOCUMENT_MAX_BYTES, &contents);
    if (error == -EFBIG)
        return parse_error(parser, whole_file, "the file is larger than the limit of %d MiB",
                           DOCUMENT_MAX_BYTES >> 20);
    if (error)
        return parse_error(parser, whole_file, "cannot read the file: %s", inputs_strerror(error));
    if (!parse(parser, &contents))
        return false;
    *root = arrlen(parser->children) ? parser->children[0]
                                     : (struct value){.at = {parser->file, 1, 1}, .kind = VALUE_MAP};
    return true;
}

static void parser_release(struct parser *parser)
{
    arrfree(parser->open);
    arrfree(parser->children);
    arrfree(parser->ranks);
    shfree(parser->anchors);
    pair_set_release(&parser->pairs);
}

static int load(struct inputs *inputs, const char *const *files, bool is_foreign, struct arena *arena,
                const struct value **out, struct diag *diag)
{
    struct value *root = ARENA_NEW(arena, struct value, 1);
    bool is_whole = true, has_errors = false;
    for (; *files; files++) {
        AUTO(parser_release)
        struct parser parser = {.file = *files, .arena = arena, .diag = diag, .is_foreign = is_foreign};
        struct value layer;
        if (read_file(&parser, inputs, &layer))
            *root = value_overlay(root, &layer, arena);
        else
            is_whole = false;
        has_errors |= parser.has_errors;
    }
    *out = is_whole ? root : NULL;
    return is_whole && !has_errors ? 0 : -EINVAL;
}

int document_load_files(struct inputs *inputs, const char *const *files, struct arena *arena,
                        const struct value **out, struct diag *diag)
{
    return load(inputs, files, false, arena, out, diag);
}

int document_load_foreign(struct inputs *inputs, struct arena *arena, const struct value **out,
                          struct diag *diag)
{
    return load(inputs, inputs_copy_files(inputs, arena), true, arena, out, diag);
}

int document_load(struct inputs *inputs, struct arena *arena, const struct value **out, struct diag *diag)
{
    return document_load_files(inputs, inputs_copy_files(inputs, arena), arena, out, diag);
}
