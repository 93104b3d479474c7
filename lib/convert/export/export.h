/* A stack in the terms of another system. Values from the environment or from dotenv files are never
 * written: the output says where to put them. */
#pragma once

#include "plan/plan.h"
#include "spec/document.h"

struct export_source {
    const struct plan *plan;
    const struct value **documents; /* one for each of spec.files, with nothing substituted */
    struct diag *diag;
};

struct export_file {
    char *name;
    struct text contents;
};

/* What the command line says of a domain. */
struct domain_options {
    int replicas; /* the number of its pods, or UNSET */
    bool as_pods; /* it is one replicated service, and each instance gets a pod */
};

/* A folder that a service's pod keeps on a persistent volume. */
struct volume {
    int entry;
    const char *folder; /* from the stack's folder, in one spelling */
    const char *path;   /* in the container */
    uint64_t size;
    const char *claim; /* its name, which the export gives it */
};

struct kubernetes_options {
    const char *image;
    const char *namespace, *storage_class; /* or NULL */
    const char *workdir;                   /* where the image has the stack's folder; "" for the root */
    struct domain_options *domains;        /* by node */
    struct volume *volumes;                /* a growing array */
    bool is_restricted;
};

struct systemd_options {
    const char *program;        /* coppice itself */
    const char **files;         /* absolute paths, as a growing array */
    const char *name;           /* for --name, or NULL */
    const char *run_as;         /* NULL for a unit of the user's own manager */
    const char *state_variable; /* the NAME=VALUE by which the caller's commands find a stack; or NULL */
    struct strings profiles;
};

/* Gives automatic ports the numbers that they have in a cluster. It lasts as long as the arena. */
struct port_source export_port_source(struct arena *arena);

/* Fills in `documents`, in the arena, for a source whose plan was loaded from these inputs. Returns 0 or a
 * negative errno. */
int export_load_documents(struct export_source *source, struct inputs *inputs, struct arena *arena);

/* Each returns a growing array, which is of no use if an error was reported. */
struct export_file *export_kubernetes(const struct export_source *source,
                                      const struct kubernetes_options *options);
struct export_file *export_systemd(const struct export_source *source, const struct systemd_options *options);
void export_files_release(struct export_file **files);

/* The stack's name, unless that would give a variable's value away, and then its folder's. */
const char *export_name(const struct export_source *source);
