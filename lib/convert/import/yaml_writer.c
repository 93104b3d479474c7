#include "convert/import/yaml_writer.h"

#include <ctype.h>
#include <string.h>

#include "base/containers.h"
#include "convert/yaml_quoting.h"

enum { WIDTH = 100, INDENT = 2 };

struct writer {
    struct text *out;
    struct position **origins;
    struct position from;
    size_t line_start;
};

struct item *item_add(struct arena *arena, struct item *parent, enum item_kind kind, const char *key,
                      const char *text)
{
    struct item *item = ARENA_NEW(arena, struct item, 1);
    *item = (struct item){.kind = kind, .key = key, .text = text};
    if (parent)
        DL_APPEND(parent->children, item);
    return item;
}

static void add_text(struct text *out, const char *text, bool in_flow)
{
    enum yaml_quotes quotes = yaml_quotes_for(text, in_flow ? QUOTE_IN_FLOW : 0);
    if (quotes == QUOTES_NONE) {
        text_add_string(out, text);
        return;
    }
    bool single = quotes == QUOTES_SINGLE;
    text_add_string(out, single ? "'" : "\"");
    for (const char *at = text; *at; at++) {
        unsigned code;
        size_t length = yaml_unprintable(at, &code);
        if (*at == '\n' || *at == '\t') {
            text_add_string(out, *at == '\n' ? "\\n" : "\\t");
        } else if (length) {
            text_printf(out, "\\u%04X", code);
            at += length - 1;
        } else {
            text_add_string(out, single ? (*at == '\'' ? "'" : "") : strchr("\"\\", *at) ? "\\" : "");
            text_add(out, at, 1);
        }
    }
    text_add_string(out, single ? "'" : "\"");
}

static void add_flow(struct text *out, const struct item *item)
{
    if (item->kind == ITEM_BARE) {
        text_add_string(out, item->text);
        return;
    }
    if (item->kind == ITEM_TEXT) {
        add_text(out, item->text, true);
        return;
    }
    text_add_string(out, item->kind == ITEM_MAP ? "{" : "[");
    for (const struct item *child = item->children; child; child = child->next) {
        if (child->key) {
            add_text(out, child->key, true);
            text_add_string(out, ": ");
        }
        add_flow(out, child);
        text_add_string(out, child->next ? ", " : "");
    }
    text_add_string(out, item->kind == ITEM_MAP ? "}" : "]");
}

static size_t column(const struct writer *writer)
{
    return writer->out->length - writer->line_start;
}

static void end_line(struct writer *writer)
{
    text_add_string(writer->out, "\n");
    writer->line_start = writer->out->length;
    arrput(*writer->origins, writer->from);
}

static void write_comment(struct writer *writer, const char *comment, int indent)
{
    for (const char *at = comment;; at++) {
        text_printf(writer->out, "%*s#%s", indent, "", *at && *at != '\n' ? " " : "");
        while (*at && *at != '\n') {
            unsigned code;
            size_t length = yaml_unprintable(at, &code);
            text_add(writer->out, length ? " " : at, 1);
            at += length ? length : 1;
        }
        end_line(writer);
        if (!*at)
            return;
    }
}

/* A block keeps the text exactly if it starts with a word, and ends with at most one line break. */
static bool suits_block(const char *text)
{
    size_t length = strlen(text);
    bool is_awkward = strchr(text, '\n') || (strchr(text, '\'') && strpbrk(text, "\"\\") &&
                                             yaml_quotes_for(text, 0) != QUOTES_NONE);
    return is_awkward && !isspace((unsigned char)text[0]) && yaml_is_printable(text, "\n\t") &&
           !isspace((unsigned char)text[length - 1 - (text[length - 1] == '\n')]);
}

/* Folding turns each line break back into one space. */
static bool suits_folding(const struct writer *writer, const char *text)
{
    size_t length = strlen(text);
    return column(writer) + length > WIDTH && strchr(text, ' ') && !strstr(text, "  ") && text[0] != ' ' &&
           text[length - 1] != ' ' && yaml_is_printable(text, "");
}

/* A word; or an option, with its value. */
static int unbroken_length(const char *text)
{
    size_t length = strcspn(text, " ");
    if (text[0] == '-' && text[length] && text[length + 1] != '-' && !memchr(text, '=', length))
        length += 1 + strcspn(text + length + 1, " ");
    return (int)length;
}

static void write_folded(struct writer *writer, const char *text, int indent)
{
    text_add_string(writer->out, ">-");
    for (bool is_first = true; *text; is_first = false) {
        int length = unbroken_length(text);
        bool breaks = is_first || column(writer) + 1 + (size_t)length > WIDTH;
        if (breaks)
            end_line(writer);
        text_printf(writer->out, "%*s%.*s", breaks ? indent + INDENT : 1, "", length, text);
        text += length + (text[length] != '\0');
    }
    end_line(writer);
}

static void write_scalar(struct writer *writer, const struct item *item, int indent)
{
    const char *text = item->text;
    if (suits_folding(writer, text)) {
        write_folded(writer, text, indent);
        return;
    }
    if (item->kind == ITEM_BARE || !suits_block(text)) {
        if (item->kind == ITEM_BARE)
            text_add_string(writer->out, text);
        else
            add_text(writer->out, text, false);
        end_line(writer);
        return;
    }
    text_add_string(writer->out, text[strlen(text) - 1] == '\n' ? "|" : "|-");
    end_line(writer);
    while (*text) {
        int length = (int)strcspn(text, "\n");
        text_printf(writer->out, "%*s%.*s", length ? indent + INDENT : 0, "", length, text);
        end_line(writer);
        text += length + (text[length] != '\0');
    }
}

static bool has_long_text(const struct item *list)
{
    for (const struct item *child = list->children; child; child = child->next)
        if (!child->text || strchr(child->text, '\n') ||
            (strchr(child->text, ' ') && strlen(child->text) > WIDTH / 2))
            return true;
    return false;
}

/* Fills lines, and keeps an option beside its value. */
static void write_wrapped_list(struct writer *writer, const struct item *list)
{
    text_add_string(writer->out, " [");
    size_t margin = column(writer);
    for (const struct item *child = list->children; child; child = child->next) {
        AUTO_TEXT struct text piece = {0};
        add_flow(&piece, child);
        if (child->text[0] == '-' && !strchr(child->text, '=') && child->next &&
            child->next->text[0] != '-') {
            child = child->next;
            text_add_string(&piece, ", ");
            add_flow(&piece, child);
        }
        if (column(writer) > margin && column(writer) + piece.length + 2 > WIDTH) {
            end_line(writer);
            text_printf(writer->out, "%*s", (int)margin, "");
        }
        text_printf(writer->out, "%s%s%s", column(writer) > margin ? " " : "", piece.bytes,
                    child->next ? "," : "]");
    }
    end_line(writer);
}

static bool write_on_one_line(struct writer *writer, const struct item *item)
{
    AUTO_TEXT struct text line = {0};
    add_flow(&line, item);
    if (column(writer) + 1 + line.length > WIDTH || strstr(line.bytes, "\\n"))
        return false;
    text_printf(writer->out, " %s", line.bytes);
    end_line(writer);
    return true;
}

static void write_children(struct writer *writer, const struct item *parent, int indent);

static void write_item(struct writer *writer, const struct item *item, int indent)
{
    if (item->has_blank_line_above)
        end_line(writer);
    if (item->comment)
        write_comment(writer, item->comment, indent);
    text_printf(writer->out, "%*s", indent, "");
    if (item->key)
        add_text(writer->out, item->key, false);
    text_add_string(writer->out, item->key ? ":" : "-");

    if (item->kind == ITEM_TEXT || item->kind == ITEM_BARE) {
        text_add_string(writer->out, " ");
        write_scalar(writer, item, indent);
    } else if ((item->kind == ITEM_LIST || item->may_flow) && write_on_one_line(writer, item)) {
        return;
    } else if (item->kind == ITEM_LIST && !has_long_text(item)) {
        write_wrapped_list(writer, item);
    } else {
        end_line(writer);
        write_children(writer, item, indent + INDENT);
    }
}

static void write_children(struct writer *writer, const struct item *parent, int indent)
{
    struct position outer = writer->from;
    for (const struct item *item = parent->children; item; item = item->next) {
        writer->from = item->from.file ? item->from : outer;
        if (!item->is_omitted)
            write_item(writer, item, indent);
    }
    writer->from = outer;
}

void yaml_write(const struct item *root, struct text *out, struct position **origins)
{
    struct writer writer = {.out = out, .origins = origins, .from = root->from, .line_start = out->length};
    if (root->comment)
        write_comment(&writer, root->comment, 0);
    write_children(&writer, root, 0);
}
