/* Worker threads that run a batch of tasks. The loop's thread helps, and waits until all are done. */
#pragma once

struct task {
    void (*run)(struct task *task);
    struct task *prev, *next;
};

struct thread_pool;

struct thread_pool *thread_pool_open(void);
/* The task may begin at once. A batch of one runs in thread_pool_finish, on the caller's thread. */
void thread_pool_add(struct thread_pool *pool, struct task *task);
void thread_pool_finish(struct thread_pool *pool);
void thread_pool_close(struct thread_pool *pool);
