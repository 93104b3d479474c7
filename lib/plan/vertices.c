#include "plan/vertices.h"

#include "base/containers.h"

/* Links the members of each shared group by `next_sharer`, in file order. */
static void link_sharers(const struct spec *spec, int *next_sharer)
{
    AUTO_ARRAY struct arc *arcs = NULL;
    for (size_t i = 0; i < spec->count; i++)
        EACH_REFERENCE (sharer, spec->entries[i].shares_state_with)
            arrput(arcs, ((struct arc){(int)i, sharer->target}));
    if (!arcs)
        return;

    AUTO_DIGRAPH struct digraph *graph = digraph_new((int)spec->count, arcs);
    AUTO_ARRAY int *components = digraph_weak_components(graph);
    AUTO_ARRAY int *latest = ints_filled(spec->count, UNSET);
    EACH (component, components) {
        if (latest[component] != UNSET)
            next_sharer[latest[component]] = (int)component_index;
        latest[component] = (int)component_index;
    }
}

static void add_vertex(struct vertices *vertices, const struct spec *spec, int first_entry, int **pending)
{
    int vertex = (int)arrlen(vertices->first_entry);
    arrput(vertices->first_entry, first_entry);
    for (int sharer = first_entry; sharer != UNSET; sharer = vertices->next_sharer[sharer])
        arrput(*pending, sharer);
    while (arrlen(*pending)) {
        int member = arrpop(*pending);
        vertices->of_entry[member] = vertex;
        if (spec->entries[member].group)
            EACH_REFERENCE (child, spec->entries[member].group->children)
                arrput(*pending, child->target);
    }
}

struct vertices vertices_merge(const struct spec *spec)
{
    struct vertices vertices = {
        .of_entry = ints_filled(spec->count, UNSET),
        .next_sharer = ints_filled(spec->count, UNSET),
    };
    link_sharers(spec, vertices.next_sharer);
    AUTO_ARRAY int *pending = NULL;
    for (size_t i = 0; i < spec->count; i++)
        if (spec->entries[i].parent == UNSET && vertices.of_entry[i] == UNSET)
            add_vertex(&vertices, spec, (int)i, &pending);
    return vertices;
}

void vertices_release(struct vertices *vertices)
{
    arrfree(vertices->of_entry);
    arrfree(vertices->first_entry);
    arrfree(vertices->next_sharer);
}
