#include "convert/import/instances.h"

#include <string.h>

#include "convert/import/phrase.h"

bool draft_needs_instances(const struct draft *draft, const struct draft_service *service)
{
    const char *values[] = {service->description, service->dir, service->user, service->ready.http,
                            service->health.http};
    for (size_t i = 0; i < COUNT_OF(values); i++)
        if (values[i] && phrase_needs_arithmetic(draft, values[i]))
            return true;
    for (size_t i = 0; i < service->env.count; i++)
        if (service->env.items[i].value && phrase_needs_arithmetic(draft, service->env.items[i].value))
            return true;
    return false;
}

void draft_add_instances(struct draft *draft, const struct draft_service *service, const char *name)
{
    size_t size = sizeof *service + strlen(name) + service->edges.count * sizeof *service->edges.items;
    for (int number = 1; number <= service->replicas && draft_spend(draft, size); number++) {
        struct draft_service *instance = arena_copy(&draft->arena, service, sizeof *service);
        instance->name = phrase_settle(draft, name, number);
        instance->family = service->name;
        instance->replicas = 1;
        instance->instance = number;
        instance->edges = (struct draft_edges){0};
        for (size_t i = 0; i < service->edges.count; i++)
            DRAFT_ADD(draft, instance->edges, service->edges.items[i]);
        DRAFT_ADD(draft, draft->services, instance);
    }
}
