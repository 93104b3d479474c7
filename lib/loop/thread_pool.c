#include "loop/thread_pool.h"

#include <stdbool.h>
#include <uv.h>

#include "base/containers.h"

enum { MAX_WORKERS = 4 };

/* Workers live until the pool is closed, because a child with a parent-death signal gets it when the thread
 * that spawned it exits. */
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
static void run_first(struct thread_pool *pool)
{
    struct task *task = pool->waiting;
    DL_DELETE(pool->waiting, task);
    uv_mutex_unlock(&pool->lock);
    task->run(task);
    uv_mutex_lock(&pool->lock);
    if (--pool->unfinished == 0)
        uv_cond_signal(&pool->is_done);
}

static void work(void *argument)
{
    struct thread_pool *pool = argument;
    uv_mutex_lock(&pool->lock);
    while (!pool->is_closing) {
        if (pool->waiting)
            run_first(pool);
        else
            uv_cond_wait(&pool->has_work, &pool->lock);
    }
    uv_mutex_unlock(&pool->lock);
}

struct thread_pool *thread_pool_open(void)
{
    struct thread_pool *pool = xcalloc(1, sizeof *pool);
    unsigned cores = uv_available_parallelism();
    pool->workers_wanted = cores < MAX_WORKERS ? cores : MAX_WORKERS;
    uv_mutex_init(&pool->lock);
    uv_cond_init(&pool->has_work);
    uv_cond_init(&pool->is_done);
    return pool;
}

void thread_pool_add(struct thread_pool *pool, struct task *task)
{
    uv_mutex_lock(&pool->lock);
    DL_APPEND(pool->waiting, task);
    unsigned others = pool->unfinished++;
    uv_mutex_unlock(&pool->lock);
    if (others > pool->worker_count && pool->worker_count < pool->workers_wanted)
        pool->worker_count += uv_thread_create(&pool->workers[pool->worker_count], work, pool) == 0;
    else if (others)
        uv_cond_signal(&pool->has_work);
}

void thread_pool_finish(struct thread_pool *pool)
{
    uv_mutex_lock(&pool->lock);
    while (pool->unfinished) {
        if (pool->waiting)
            run_first(pool);
        else
            uv_cond_wait(&pool->is_done, &pool->lock);
    }
    uv_mutex_unlock(&pool->lock);
}

void thread_pool_close(struct thread_pool *pool)
{
    uv_mutex_lock(&pool->lock);
    pool->is_closing = true;
    uv_cond_broadcast(&pool->has_work);
    uv_mutex_unlock(&pool->lock);
    for (unsigned index = 0; index < pool->worker_count; index++)
        uv_thread_join(&pool->workers[index]);
    uv_cond_destroy(&pool->is_done);
    uv_cond_destroy(&pool->has_work);
    uv_mutex_destroy(&pool->lock);
    free(pool);
}
