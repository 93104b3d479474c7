#include "run/parcel.h"

#include "base/containers.h"
#include "proc/replace.h"

#include <string.h>
#include <unistd.h>

enum { HANDOVER_FORMAT = 1, READ_SIZE = 256 * 1024 };

void parcel_begin(struct parcel *parcel)
{
    parcel->values = (struct handover){
        .object = json_pack("{si ss}", "format", HANDOVER_FORMAT, "version", COPPICE_VERSION),
        .descriptors = &parcel->descriptors};
}

int parcel_write(struct parcel *parcel)
{
    json_t *fds = json_array();
    for (ptrdiff_t index = 0; index < hmlen(parcel->descriptors); index++)
        json_array_append_new(fds, json_integer(parcel->descriptors[index].key));
    json_object_set_new(parcel->values.object, "descriptors", fds);
    handover_number(parcel->values, "record_length", (long long)parcel->record.length);
    AUTO_TEXT struct text contents = {0};
    json_add_line(&contents, parcel->values.object);
    text_add(&contents, parcel->record.bytes, parcel->record.length);
    text_add(&contents, parcel->journal.bytes, parcel->journal.length);
    return replace_make_file(&contents);
}

bool parcel_read(struct parcel *parcel, int fd, struct text *problem)
{
    AUTO_TEXT struct text contents = {0};
    for (ssize_t length; (length = read(fd, text_reserve(&contents, READ_SIZE), READ_SIZE)) > 0;)
        text_resize(&contents, contents.length + (size_t)length);
    const char *newline = memchr(contents.bytes, '\n', contents.length);
    size_t line_length = newline ? (size_t)(newline + 1 - contents.bytes) : 0;
    json_t *object = json_loadb(contents.bytes, line_length, JSON_ALLOW_NUL, NULL);
    parcel->values =
        (struct handover){.is_taking = true, .object = object, .descriptors = &parcel->descriptors};

    size_t rest = contents.length - line_length,
           record_length = (size_t)json_get_integer(object, "record_length");
    if (json_get_integer(object, "format") > HANDOVER_FORMAT)
        text_printf(problem, "the state of coppice %s is of a later format than this version reads",
                    json_get_string(object, "version"));
    else if (json_get_integer(object, "format") != HANDOVER_FORMAT || !record_length || record_length >= rest)
        text_add_string(problem, "the state that was handed over is damaged");
    if (problem->length)
        return false;
    text_add(&parcel->record, newline + 1, record_length);
    text_add(&parcel->journal, newline + 1 + record_length, rest - record_length);
    const json_t *fds = json_object_get(object, "descriptors");
    for (size_t index = 0; index < json_array_size(fds); index++)
        hmput(parcel->descriptors, (int)json_integer_value(json_array_get(fds, index)), true);
    return true;
}

void parcel_release(struct parcel *parcel)
{
    json_decref(parcel->values.object);
    hmfree(parcel->descriptors);
    text_release(&parcel->record);
    text_release(&parcel->journal);
    *parcel = (struct parcel){0};
}
