/* A few threads that share a batch of tasks with the loop's own, which waits until all are done. */
#pragma once

struct task {
    void (*run)(struct task *task);
    struct task *prev, *next;
};

struct thread_pool;

struct thread_pool *thread_pool_open(void);
/* The task may begin at once. A lone one waits for thread_pool_finish, and involves no other thread. */
void thread_pool_add(struct thread_pool *threads, struct task *task);
void thread_pool_finish(struct thread_pool *threads);
void thread_pool_close(struct thread_pool *threads);
