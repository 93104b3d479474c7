#include "loop/thread_pool.h"

#include <stdbool.h>
#include <uv.h>

#include "base/containers.h"

enum { MAX_WORKERS = 4 };

/* Hands stay until the end, because a process may ask for a signal when the thread that made it exits. */
struct thread_pool {
    uv_thread_t workers[MAX_WORKERS];
    unsigned worker_count, workers_wanted;

    uv_mutex_t lock;
    uv_cond_t has_work, is_done;
    struct task *waiting;
    unsigned unfinished;
    bool is_closing;
};

/* With the lock held. */
static void run_first(struct thread_pool *threads)
{
    struct task *task = threads->waiting;
    DL_DELETE(threads->waiting, task);
    uv_mutex_unlock(&threads->lock);
    task->run(task);
    uv_mutex_lock(&threads->lock);
    if (--threads->unfinished == 0)
        uv_cond_signal(&threads->is_done);
}

static void work(void *argument)
{
    struct thread_pool *threads = argument;
    uv_mutex_lock(&threads->lock);
    while (!threads->is_closing) {
        if (threads->waiting)
            run_first(threads);
        else
            uv_cond_wait(&threads->has_work, &threads->lock);
    }
    uv_mutex_unlock(&threads->lock);
}

struct thread_pool *thread_pool_open(void)
{
    struct thread_pool *threads = xcalloc(1, sizeof *threads);
    unsigned cores = uv_available_parallelism();
    threads->workers_wanted = cores < MAX_WORKERS ? cores : MAX_WORKERS;
    uv_mutex_init(&threads->lock);
    uv_cond_init(&threads->has_work);
    uv_cond_init(&threads->is_done);
    return threads;
}

void thread_pool_add(struct thread_pool *threads, struct task *task)
{
    uv_mutex_lock(&threads->lock);
    DL_APPEND(threads->waiting, task);
    unsigned others = threads->unfinished++;
    uv_mutex_unlock(&threads->lock);
    if (others > threads->worker_count && threads->worker_count < threads->workers_wanted)
        threads->worker_count +=
            uv_thread_create(&threads->workers[threads->worker_count], work, threads) == 0;
    else if (others)
        uv_cond_signal(&threads->has_work);
}

void thread_pool_finish(struct thread_pool *threads)
{
    uv_mutex_lock(&threads->lock);
    while (threads->unfinished) {
        if (threads->waiting)
            run_first(threads);
        else
            uv_cond_wait(&threads->is_done, &threads->lock);
    }
    uv_mutex_unlock(&threads->lock);
}

void thread_pool_close(struct thread_pool *threads)
{
    uv_mutex_lock(&threads->lock);
    threads->is_closing = true;
    uv_cond_broadcast(&threads->has_work);
    uv_mutex_unlock(&threads->lock);
    for (unsigned index = 0; index < threads->worker_count; index++)
        uv_thread_join(&threads->workers[index]);
    uv_cond_destroy(&threads->is_done);
    uv_cond_destroy(&threads->has_work);
    uv_mutex_destroy(&threads->lock);
    free(threads);
}
