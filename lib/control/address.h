/* Finding a stack's file and its state folder. */
#pragma once

#include <stdbool.h>

#define CONTROL_SOCKET "control.sock"
/* In address_home(). No stack has a name that starts with a dot. */
#define PORT_CLAIMS_FOLDER ".ports"

/* The real path of coppice.yaml or coppice.yml, here or in a parent folder; NULL if there is none. */
char *address_find_file(void);

/* The state folder of the stack with this name or, if that is NULL, this first file. $COPPICE_STATE_DIR
 * overrides both. NULL if none of the three is given. The folder need not exist. */
char *address_state_folder(const char *name, const char *file);

/* The folder that holds the state folders of this user's stacks. */
char *address_home(void);

/* Creates the folder and makes it private. Returns NULL, or an error message that the caller frees. */
char *address_prepare(const char *state_folder);
