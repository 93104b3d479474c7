#include "convert/export/export.h"

#include <string.h>

#include "base/containers.h"

int export_load_documents(struct export_source *source, struct inputs *inputs, struct arena *arena)
{
    const struct stack_file *files = source->plan->spec->files;
    source->documents = ARENA_NEW(arena, const struct value *, arrlen(files));
    int error = document_load(inputs, arena, source->documents, source->diag);
    for (ptrdiff_t i = 1; !error && i < arrlen(files); i++)
        error = document_load_files(inputs, (const char *[]){files[i].name, NULL}, arena,
                                    &source->documents[i], source->diag);
    return error;
}

const char *export_name(const struct export_source *source)
{
    const struct spec *spec = source->plan->spec;
    const struct value *name = value_find(source->documents[0], "name");
    return name && strstr(name->text, "${") ? basename(spec->folder) : spec->name;
}

void export_files_release(struct export_file **files)
{
    EACH (file, *files) {
        free(file.name);
        text_release(&file.contents);
    }
    arrfree(*files);
}
