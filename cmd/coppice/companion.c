#include "companion.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/containers.h"
#include "command.h"
#include "loop/paths.h"

int exec_companion(const char *program, const char *state_folder, char *const extra_args[])
{
    AUTO_FREE char *self = executable_path();
    AUTO_FREE char *path = xasprintf("%.*s/%s", (int)(strrchr(self, '/') - self), self, program);
    AUTO_ARRAY char **words = NULL;
    arrput(words, path);
    for (char *const *word = extra_args; word && *word; word++)
        arrput(words, *word);
    arrput(words, NULL);

    setenv("COPPICE_STATE_DIR", state_folder, true);
    execv(path, words);
    return fail(EXIT_FAILED, "cannot run %s: %s", path, strerror(errno));
}
