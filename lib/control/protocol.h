/* What both ends of the control socket agree on; see specs/control.md. */
#pragma once

#include <jansson.h>

#include "base/text.h"

enum { PROTOCOL_VERSION = 1, PROTOCOL_MAX_REQUEST = 1 << 20 };

#define AUTO_JSON AUTO(json_decrefp)

/* A JSON string of any bytes: what is not UTF-8 becomes U+FFFD. NULL gives JSON's null. */
json_t *json_text(const char *string);
json_t *json_bytes(const char *bytes, size_t length);

/* A JSON string that loses nothing: each byte is the character of that number. And back again. */
json_t *json_octets(const char *bytes, size_t length);
void json_add_octets(struct text *out, const json_t *string);

/* The string under a key, or "". */
const char *json_get_string(const json_t *object, const char *key);
/* The integer under a key, or 0. */
long long json_get_integer(const json_t *object, const char *key);

/* Appends the value as one line. */
void json_add_line(struct text *out, const json_t *value);
