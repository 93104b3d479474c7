#include "control/attachment.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/file.h"
#include "control/client.h"
#include "control/terminal.h"
#include "loop/blocking.h"
#include "loop/timer.h"

enum {
    RETRY_MS = 100,
    SUPERVISOR_PATIENCE_MS = 2000, /* for one that is being upgraded */
    /* After the end of the input, the answer to it is awaited until there is this pause, or for this long. */
    QUIET_MS = 250,
    LONGEST_ANSWER_MS = 2000,
    READ_SIZE = 16 * 1024,
};

struct attachment {
    const char *state_folder, *name;
    struct client client;
    bool from_terminal, to_terminal;

    int input_fd;  /* the service's pipe; -1 between two of its processes */
    long long pid; /* of the last process; 0 before the first */
    long long pid_without_pipe;
    bool is_raw, is_borrowed, is_mid_line, has_said_it_waits;
    millis retry_at, heard_at;

    struct text keys; /* that the pipe has yet to take */
    bool holds_ctrl_p;
    millis input_ended_at; /* or FOREVER */

    bool is_over;
    json_t *error;
};

static void end_with(struct attachment *attachment, const char *code, const char *message)
{
    attachment->is_over = true;
    attachment->error = json_pack("{ss so}", "code", code, "message", json_text(message));
}

static void show(struct attachment *attachment, const char *bytes, size_t length)
{
    if (!length)
        return;
    attachment->is_mid_line = bytes[length - 1] != '\n';
    if (file_write_all(STDOUT_FILENO, bytes, length) < 0 && !attachment->is_over)
        end_with(attachment, "failed", "cannot write the output");
}

static void remark(struct attachment *attachment, const char *format, ...) PRINTF(2);

static void remark(struct attachment *attachment, const char *format, ...)
{
    AUTO_TEXT struct text words = {0};
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(&words, format, arguments);
    va_end(arguments);
    const char *newline = attachment->is_raw ? "\r\n" : "\n";
    fprintf(stderr, "%scoppice: %s%s", attachment->is_mid_line && attachment->to_terminal ? newline : "",
            words.bytes, newline);
    attachment->is_mid_line = false;
}

static void send_size(struct attachment *attachment)
{
    struct winsize size;
    if (!attachment->is_raw || attachment->input_fd < 0 || ioctl(STDIN_FILENO, TIOCGWINSZ, &size) < 0)
        return;
    AUTO_JSON json_t *request =
        json_pack("{ss ss so si si}", "id", "resize", "op", "resize", "name", json_text(attachment->name),
                  "rows", size.ws_row, "columns", size.ws_col);
    client_send(&attachment->client, request);
}

static void disconnect(struct attachment *attachment, millis pause)
{
    client_close(&attachment->client);
    close_descriptor(&attachment->input_fd);
    attachment->retry_at = loop_now() + pause;
}

static void on_attached(struct attachment *attachment, const json_t *process)
{
    AUTO_FREE char *path = xasprintf("%s/%s", attachment->state_folder, json_get_string(process, "input"));
    long long pid = json_get_integer(process, "pid");
    close_descriptor(&attachment->input_fd); /* an upgraded supervisor says it again */
    /* For reading too, so that the end of the service raises no SIGPIPE. */
    if ((attachment->input_fd = open(path, O_RDWR | O_NONBLOCK | O_CLOEXEC)) < 0) {
        AUTO_FREE char *problem = xasprintf("cannot open %s: %s; restart the service", path, strerror(errno));
        if (pid == attachment->pid_without_pipe) /* the first time, it may just have exited */
            end_with(attachment, "failed", problem);
        attachment->pid_without_pipe = pid;
        disconnect(attachment, RETRY_MS);
        return;
    }
    bool is_raw = attachment->from_terminal && json_is_true(json_object_get(process, "tty"));
    if (!attachment->is_borrowed || is_raw != attachment->is_raw)
        terminal_borrow(is_raw ? TERMINAL_RAW : TERMINAL_LINES);
    attachment->is_borrowed = true;
    attachment->is_raw = is_raw;
    attachment->has_said_it_waits = false;
    send_size(attachment);

    if (pid != attachment->pid && attachment->from_terminal)
        remark(attachment, "attached to %s; Ctrl-P Ctrl-Q detaches", attachment->name);
    if (pid != attachment->pid && (attachment->to_terminal || attachment->pid)) {
        AUTO_TEXT struct text recent = {0};
        for (const char *letter = json_get_string(process, "recent"); *letter; letter++)
            text_printf(&recent, "%s%c", *letter == '\n' && is_raw ? "\r" : "", *letter);
        show(attachment, recent.bytes, recent.length);
    }
    attachment->pid = pid;
}

static void on_refusal(struct attachment *attachment, json_t *error)
{
    if (strcmp(json_get_string(error, "code"), "not_started") == 0) {
        if (!attachment->has_said_it_waits)
            remark(attachment, "waiting for %s to start%s", attachment->name,
                   attachment->pid ? " again" : "");
        attachment->has_said_it_waits = true;
        disconnect(attachment, RETRY_MS);
        return;
    }
    attachment->is_over = true;
    if (attachment->pid)
        remark(attachment, "%s has ended", attachment->name);
    else
        attachment->error = json_incref(error);
}

static void on_message(struct attachment *attachment, const json_t *message)
{
    const json_t *output = json_object_get(message, "output");
    AUTO_TEXT struct text bytes = {0};
    attachment->heard_at = loop_now();
    if (output) {
        json_add_octets(&bytes, output);
        show(attachment, bytes.bytes, bytes.length);
    } else if (json_object_get(message, "skipped")) {
        remark(attachment, "some output is left out, since it came too fast; 'coppice logs' has it");
    } else if (json_object_get(message, "attached")) {
        on_attached(attachment, json_object_get(message, "attached"));
    } else if (json_object_get(message, "id")) {
        return; /* the reply to a resize */
    } else if (json_object_get(message, "error")) {
        on_refusal(attachment, json_object_get(message, "error"));
    } else {
        disconnect(attachment, 0);
    }
}

/* It reads once, so that a flood of output keeps no key waiting. */
static void receive(struct attachment *attachment)
{
    struct client *client = &attachment->client;
    do {
        AUTO_JSON json_t *message = NULL;
        int error = client_receive(client, 0, &message);
        if (!error) {
            on_message(attachment, message);
        } else if (error != -ETIMEDOUT) {
            attachment->heard_at = loop_now();
            disconnect(attachment, RETRY_MS);
        }
    } while (!attachment->is_over && strchr(text_string(&client->received), '\n'));
}

static void connect_again(struct attachment *attachment)
{
    AUTO_JSON json_t *request = json_pack("{ss so}", "op", "attach", "name", json_text(attachment->name));
    if (client_open(&attachment->client, attachment->state_folder) == 0) {
        client_send(&attachment->client, request);
    } else if (loop_now() - attachment->heard_at < SUPERVISOR_PATIENCE_MS) {
        disconnect(attachment, RETRY_MS);
    } else if (attachment->pid) {
        remark(attachment, "the supervisor has ended");
        attachment->is_over = true;
    } else {
        end_with(attachment, "no_stack", "no stack is running");
    }
}

static void send_keys(struct attachment *attachment)
{
    struct text *keys = &attachment->keys;
    ssize_t written = keys->length && attachment->input_fd >= 0
                          ? write(attachment->input_fd, keys->bytes, keys->length)
                          : 0;
    if (written > 0)
        text_drop_front(keys, (size_t)written);
}

static void read_keys(struct attachment *attachment)
{
    char keys[READ_SIZE];
    ssize_t count = blocking_read(STDIN_FILENO, keys, sizeof keys);
    if (count == 0 || (count < 0 && errno != EAGAIN)) {
        text_add(&attachment->keys, &(char){KEY_CTRL_P}, attachment->holds_ctrl_p);
        attachment->input_ended_at = loop_now();
    }
    for (ssize_t index = 0; index < count && !attachment->is_over; index++) {
        attachment->is_over = attachment->holds_ctrl_p && keys[index] == KEY_CTRL_Q;
        if (attachment->is_over)
            break;
        text_add(&attachment->keys, &(char){KEY_CTRL_P}, attachment->holds_ctrl_p);
        attachment->holds_ctrl_p = keys[index] == KEY_CTRL_P;
        text_add(&attachment->keys, &keys[index], !attachment->holds_ctrl_p);
    }
    /* What is typed between two processes, such as a second Ctrl-C, is not meant for the next. */
    if (attachment->from_terminal && attachment->input_fd < 0)
        text_release(&attachment->keys);
}

static millis answer_deadline(const struct attachment *attachment)
{
    millis ended = attachment->input_ended_at;
    if (ended == FOREVER || attachment->keys.length)
        return FOREVER;
    millis quiet = (attachment->heard_at > ended ? attachment->heard_at : ended) + QUIET_MS;
    return quiet < ended + LONGEST_ANSWER_MS ? quiet : ended + LONGEST_ANSWER_MS;
}

static void take_turn(struct attachment *attachment)
{
    if (attachment->client.fd < 0 && loop_now() >= attachment->retry_at)
        connect_again(attachment);
    /* A terminal is read even while the service reads nothing, or Ctrl-P Ctrl-Q would not be seen. */
    bool wants_keys = attachment->input_ended_at == FOREVER &&
                      (attachment->from_terminal ? attachment->is_borrowed
                                                 : attachment->input_fd >= 0 && !attachment->keys.length);
    struct pollfd sources[] = {
        {.fd = attachment->client.fd, .events = POLLIN},
        {.fd = wants_keys ? STDIN_FILENO : -1, .events = POLLIN},
        {.fd = attachment->keys.length ? attachment->input_fd : -1, .events = POLLOUT}};
    bool has_deadline = attachment->client.fd < 0 || answer_deadline(attachment) != FOREVER, was_resized;
    if (attachment->is_over)
        return;
    terminal_poll(sources, COUNT_OF(sources), has_deadline ? RETRY_MS : -1, &was_resized);
    if (was_resized)
        send_size(attachment);
    if (sources[1].revents)
        read_keys(attachment);
    send_keys(attachment);
    if (sources[0].revents && !attachment->is_over)
        receive(attachment);
    attachment->is_over |= loop_now() >= answer_deadline(attachment);
}

json_t *attachment_run(const char *state_folder, const char *name)
{
    struct attachment attachment = {.state_folder = state_folder,
                                    .name = name,
                                    .client = CLIENT_CLOSED,
                                    .from_terminal = isatty(STDIN_FILENO),
                                    .to_terminal = isatty(STDOUT_FILENO),
                                    .input_fd = -1,
                                    .heard_at = loop_now(),
                                    .input_ended_at = FOREVER};
    while (!attachment.is_over)
        take_turn(&attachment);
    terminal_give_back();
    if (attachment.is_mid_line && attachment.to_terminal)
        show(&attachment, "\n", 1);
    disconnect(&attachment, 0);
    text_release(&attachment.keys);
    return attachment.error;
}
