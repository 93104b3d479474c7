#include "spec/spec.h"

#include <ctype.h>
#include <string.h>

#include "base/containers.h"
#include "spec/origin.h"

bool spec_is_name(const char *name)
{
    size_t length = 0;
    while (isalnum((unsigned char)name[length]) || name[length] == '_' ||
           (length && (name[length] == '.' || name[length] == '-')))
        length++;
    return length && length <= SPEC_MAX_NAME && !name[length] && strcmp(name, "root") != 0;
}

int spec_find(const struct spec *spec, const char *name)
{
    return name_index_find(&spec->origin->names, name);
}

const struct entry *spec_entry_of(const struct spec *spec, const char *name)
{
    AUTO_FREE char *stem = strchr(name, '@') ? xasprintf("%.*s", (int)strcspn(name, "@"), name) : NULL;
    int index = spec_find(spec, stem ? stem : name);
    return index == UNSET ? NULL : &spec->entries[index];
}

void spec_free(struct spec *spec)
{
    if (!spec)
        return;
    name_index_release(&spec->origin->names);
    shfree(spec->origin->peers);
    shfree(spec->origin->env_files);
    shfree(spec->origin->sources);
    arena_release(&spec->origin->arena);
    arena_release(&spec->arena);
    free(spec);
}
