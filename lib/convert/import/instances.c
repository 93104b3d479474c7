#include "convert/import/instances.h"

#include <string.h>

#include "convert/import/template_string.h"

bool instances_needed(const struct model *model, const struct model_service *service)
{
    const char *values[] = {service->description, service->dir, service->user, service->ready.http,
                            service->health.http};
    for (size_t i = 0; i < COUNT_OF(values); i++)
        if (values[i] && template_string_needs_arithmetic(model, values[i]))
            return true;
    for (size_t i = 0; i < service->env.count; i++)
        if (service->env.items[i].value &&
            template_string_needs_arithmetic(model, service->env.items[i].value))
            return true;
    return false;
}

void instances_add(struct model *model, const struct model_service *service, const char *name)
{
    size_t size = sizeof *service + strlen(name) + service->edges.count * sizeof *service->edges.items;
    for (int number = 1; number <= service->replicas && model_count_work(model, size); number++) {
        struct model_service *instance = arena_copy(&model->arena, service, sizeof *service);
        instance->name = template_string_expand(model, name, number);
        instance->replica_of = service->name;
        instance->replicas = 1;
        instance->instance = number;
        instance->edges = (struct model_edges){0};
        for (size_t i = 0; i < service->edges.count; i++)
            MODEL_ADD(model, instance->edges, service->edges.items[i]);
        MODEL_ADD(model, model->services, instance);
    }
}
