/* Which paths git ignores. Questions are gathered, and one `git check-ignore` answers them while the loop
 * goes on. Outside a repository the .gitignore files count all the same. If git cannot answer, there is one
 * warning, and nothing is ignored. */
#pragma once

#include "run/supervisor.h"

enum git_answer { GIT_ASKED, GIT_KEPT, GIT_IGNORED };

struct gitignore;

struct gitignore *gitignore_open(struct supervisor *supervisor, void (*on_answers)(void *context),
                                 void *context);
/* `git` may be NULL. */
void gitignore_close(struct gitignore *git);

/* Forgets every question and answer; the next are about this real folder and what is below it. Returns the
 * highest folder whose .gitignore counts. */
const char *gitignore_reset(struct gitignore *git, const char *folder);
/* After GIT_ASKED, call it again when on_answers has been called. */
enum git_answer gitignore_check(struct gitignore *git, const char *path);
/* Drops an answer that has been given. */
void gitignore_forget(struct gitignore *git, const char *path);
/* Bounds the answers that are kept. Call it when none is awaited. */
void gitignore_trim(struct gitignore *git);
