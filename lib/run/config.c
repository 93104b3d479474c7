#include "run/config.h"

#include <stdlib.h>

struct config *config_new(struct stack stack, const struct inputs *inputs)
{
    struct config *config = xcalloc(1, sizeof *config);
    *config = (struct config){.stack = stack, .references = 1};
    inputs_save(inputs, &config->record);
    return config;
}

struct config *config_load(struct inputs *inputs, struct diag *diag)
{
    struct stack stack;
    return stack_load(inputs, &stack, diag) < 0 ? NULL : config_new(stack, inputs);
}

struct config *config_retain(struct config *config)
{
    config->references++;
    return config;
}

void config_release(struct config **config)
{
    if (*config && --(*config)->references == 0) {
        stack_release(&(*config)->stack);
        text_release(&(*config)->record);
        free((*config)->failed_service);
        free((*config)->failure);
        free(*config);
    }
    *config = NULL;
}
