#include "convert/export/yaml_out.h"

#include <string.h>
#include <yaml.h>

#include "base/containers.h"
#include "convert/yaml_quoting.h"

/* With valid UTF-8 and a growing text to write to, libyaml can fail only for want of memory. */
static void exit_on_error(const yaml_emitter_t *emitter, bool succeeded)
{
    if (!succeeded) {
        fprintf(stderr, "coppice: cannot write YAML: %s\n",
                emitter->problem ? emitter->problem : "out of memory");
        exit(1);
    }
}

#define EMIT(emitter, initialize, ...)                                                                       \
    do {                                                                                                     \
        yaml_event_t event;                                                                                  \
        exit_on_error(emitter, initialize(&event, ##__VA_ARGS__) && yaml_emitter_emit(emitter, &event));     \
    } while (0)

static int append(void *text, unsigned char *bytes, size_t length)
{
    text_add(text, bytes, length);
    return 1;
}

static void begin(yaml_emitter_t *emitter, bool with_dashes, struct text *out)
{
    exit_on_error(emitter, yaml_emitter_initialize(emitter));
    yaml_emitter_set_output(emitter, append, out);
    yaml_emitter_set_unicode(emitter, true);
    yaml_emitter_set_width(emitter, -1);
    EMIT(emitter, yaml_stream_start_event_initialize, YAML_UTF8_ENCODING);
    EMIT(emitter, yaml_document_start_event_initialize, NULL, NULL, NULL, !with_dashes);
}

static void end(yaml_emitter_t *emitter)
{
    EMIT(emitter, yaml_document_end_event_initialize, true);
    EMIT(emitter, yaml_stream_end_event_initialize);
    exit_on_error(emitter, yaml_emitter_flush(emitter));
    yaml_emitter_delete(emitter);
}

static void emit_scalar(yaml_emitter_t *emitter, const char *text, yaml_scalar_style_t style)
{
    EMIT(emitter, yaml_scalar_event_initialize, NULL, NULL, (const yaml_char_t *)text, (int)strlen(text),
         true, true, style);
}

/* Inside [ ], libyaml adds the further quotes that are needed there. */
static void emit_string(yaml_emitter_t *emitter, const char *text, unsigned flags)
{
    static const yaml_scalar_style_t styles[] = {
        [QUOTES_NONE] = YAML_PLAIN_SCALAR_STYLE,
        [QUOTES_SINGLE] = YAML_SINGLE_QUOTED_SCALAR_STYLE,
        [QUOTES_DOUBLE] = YAML_DOUBLE_QUOTED_SCALAR_STYLE,
    };
    bool is_block = strchr(text, '\n') && yaml_is_printable(text, "\n\t");
    emit_scalar(emitter, text, is_block ? YAML_LITERAL_SCALAR_STYLE : styles[yaml_quotes_for(text, flags)]);
}

static void emit_json(yaml_emitter_t *emitter, json_t *json)
{
    const char *key;
    size_t index;
    json_t *item;
    if (json_is_object(json)) {
        EMIT(emitter, yaml_mapping_start_event_initialize, NULL, NULL, true, YAML_BLOCK_MAPPING_STYLE);
        json_object_foreach (json, key, item) {
            emit_string(emitter, key, 0);
            emit_json(emitter, item);
        }
        EMIT(emitter, yaml_mapping_end_event_initialize);
    } else if (json_is_array(json)) {
        EMIT(emitter, yaml_sequence_start_event_initialize, NULL, NULL, true,
             json_is_string(json_array_get(json, 0)) ? YAML_FLOW_SEQUENCE_STYLE : YAML_BLOCK_SEQUENCE_STYLE);
        json_array_foreach (json, index, item)
            emit_json(emitter, item);
        EMIT(emitter, yaml_sequence_end_event_initialize);
    } else if (json_is_string(json)) {
        emit_string(emitter, json_string_value(json), 0);
    } else {
        AUTO_FREE char *text = json_dumps(json, JSON_ENCODE_ANY);
        emit_scalar(emitter, text, YAML_PLAIN_SCALAR_STYLE);
    }
}

void yaml_of_json(json_t *json, struct text *out)
{
    yaml_emitter_t emitter;
    begin(&emitter, true, out);
    emit_json(&emitter, json);
    end(&emitter);
}

static void emit_value(yaml_emitter_t *emitter, const struct value *value)
{
    bool is_flat = true;
    switch (value->kind) {
    case VALUE_MAP:
        EMIT(emitter, yaml_mapping_start_event_initialize, NULL, NULL, true, YAML_BLOCK_MAPPING_STYLE);
        for (uint32_t i = 0; i < value->count; i++) {
            emit_value(emitter, &value->pairs[i].key);
            emit_value(emitter, &value->pairs[i].value);
        }
        EMIT(emitter, yaml_mapping_end_event_initialize);
        break;
    case VALUE_LIST:
        for (uint32_t i = 0; i < value->count; i++)
            is_flat &= value->items[i].kind == VALUE_SCALAR && !strchr(value->items[i].text, '\n');
        EMIT(emitter, yaml_sequence_start_event_initialize, NULL, NULL, true,
             is_flat ? YAML_FLOW_SEQUENCE_STYLE : YAML_BLOCK_SEQUENCE_STYLE);
        for (uint32_t i = 0; i < value->count; i++)
            emit_value(emitter, &value->items[i]);
        EMIT(emitter, yaml_sequence_end_event_initialize);
        break;
    case VALUE_SCALAR:
        emit_string(emitter, value->text, QUOTE_ANY_TYPE);
        break;
    case VALUE_NULL:
        emit_scalar(emitter, value->text, YAML_PLAIN_SCALAR_STYLE);
    }
}

void yaml_of_value(const struct value *value, struct text *out)
{
    yaml_emitter_t emitter;
    begin(&emitter, false, out);
    emit_value(&emitter, value);
    end(&emitter);
}
