#include "manual.h"

#include <fcntl.h>
#include <string.h>

#include "base/file.h"

static int save(const char *folder, const char *name, const struct text *contents)
{
    AUTO_FREE char *path = xasprintf("%s/%s", folder, name);
    AUTO_FREE char *parent = xasprintf("%.*s", (int)(strrchr(path, '/') - path), path);
    int error = folder_make(parent, 0777);
    if (!error)
        error = file_replace(AT_FDCWD, path, contents, 0666);
    return error ? fail(EXIT_FAILED, "cannot write %s: %s", path, strerror(-error)) : EXIT_DONE;
}

static int run(const struct cli_args *cli)
{
    static const struct {
        const char *name;
        void (*write)(struct text *out);
    } files[] = {
        {"man1/coppice.1", manual_roff_overview}, {"commands.md", manual_markdown},
        {"bash/coppice", completions_bash},       {"zsh/_coppice", completions_zsh},
        {"fish/coppice.fish", completions_fish},
    };
    int code = EXIT_DONE;
    for (size_t i = 0; i < COUNT_OF(files) && !code; i++) {
        AUTO_TEXT struct text contents = {0};
        files[i].write(&contents);
        code = save(cli->args[0], files[i].name, &contents);
    }
    for (const struct command *const *command = commands; *command && !code; command++) {
        AUTO_TEXT struct text contents = {0};
        AUTO_FREE char *name = xasprintf("man1/coppice-%s.1", (*command)->name);
        manual_roff_command(*command, &contents);
        code = save(cli->args[0], name, &contents);
    }
    return code;
}

const struct command command_manual = {
    .name = "__manual",
    .usage = "FOLDER",
    .summary = "For the build: write the manual pages, the completions and commands.md",
    .min_args = 1,
    .max_args = 1,
    .run = run,
};
