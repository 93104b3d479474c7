/* Finding a stack's file and its state folder. */
#pragma once

#include <stdbool.h>

#define CONTROL_SOCKET "control.sock"
#define JOURNAL_FILE "state.jsonl"
/* In address_home(). No stack has a name that starts with a dot. */
#define PORT_CLAIMS_FOLDER ".ports"
#define ALIASES_FOLDER ".paths"

/* The real path of coppice.yaml or coppice.yml, here or in a parent folder; NULL if there is none. */
char *address_find_file(void);
/* The next one, above the folder of this absolute path. */
char *address_find_file_above(const char *file);

/* The absolute path by which the user reaches a file, with its symbolic links unresolved. */
char *address_unresolved_path(const char *file);

/* The state folder of the stack with this name or, if that is NULL, this first file. $COPPICE_STATE_DIR
 * overrides both. NULL if none of the three is given. The folder need not exist. */
char *address_state_folder(const char *name, const char *file);

/* Makes an absolute path of a file lead to this state folder, wherever its links later point. 0 or a negative
 * errno. */
int address_add_alias(const char *state_folder, const char *file);
void address_drop_aliases(const char *state_folder);

/* The folder that holds the state folders of this user's stacks. */
char *address_home(void);

/* Creates the folder and makes it private. Returns NULL, or an error message that the caller frees. */
char *address_prepare(const char *state_folder);
