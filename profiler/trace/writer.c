#include "profiler/trace/writer.h"

#include "profiler/trace/definitions.h"
#include "profiler/trace/strands.h"

#include <errno.h>
#include <sys/file.h>
#include <unistd.h>

enum {
    BLOCK_TARGET_SIZE = 1 << 18,
    EVENT_MAX_SIZE = 16 * NUMBER_MAX_SIZE, /* without its text */
    FRAME_MAX_SIZE = 4 * NUMBER_MAX_SIZE,
    /* Deep stacks make fresh blocks rarer, so that snapshots stay a small part of the file. */
    EVENT_BYTES_PER_SNAPSHOT_BYTE = 8,
};

struct trace_writer {
    const struct trace *trace;
    char *path;
    int fd, write_errno;
    z_stream zlib;
    GByteArray *packed, *definitions;
    struct defined defined;

    /* The block being filled. */
    uint8_t *plain, *at, *limit;
    size_t text_size;
    uint32_t event_count;
    bool is_fresh;

    /* A series is a fresh block and those that carry on from it. A strand's mark is its last series. */
    uint64_t series, series_size, snapshot_size;
    struct strands strands;
    struct strand *strand; /* of the last event in the series, or NULL */
    uint64_t time_ns, call;
};

static void write_bytes(struct trace_writer *writer, const void *data, size_t size)
{
    for (const char *at = data; size && !writer->write_errno;) {
        ssize_t written = write(writer->fd, at, size);

        if (written < 0 && errno != EINTR)
            writer->write_errno = errno;
        at += MAX(written, 0);
        size -= MAX(written, 0);
    }
}

static void write_block(struct trace_writer *writer, struct block_head head, uint8_t *plain, int strategy)
{
    z_stream *zlib = &writer->zlib;

    if (writer->write_errno)
        return;
    g_byte_array_set_size(writer->packed, sizeof head + deflateBound(NULL, head.plain_size));
    deflateReset(zlib);
    zlib->next_out = writer->packed->data + sizeof head;
    zlib->avail_out = writer->packed->len - sizeof head;
    deflateParams(zlib, Z_BEST_SPEED, strategy);
    zlib->next_in = plain;
    zlib->avail_in = head.plain_size;
    deflate(zlib, Z_FINISH);

    head.packed_size = zlib->total_out;
    head = block_head_swap(head);
    head.check = GUINT32_TO_LE(block_head_check(&head));
    memcpy(writer->packed->data, &head, sizeof head);
    write_bytes(writer, writer->packed->data, sizeof head + zlib->total_out);
}

static void write_definitions(struct trace_writer *writer)
{
    for (;;) {
        definitions_encode(writer->trace, &writer->defined, writer->definitions);
        if (!writer->definitions->len)
            return;
        write_block(writer,
                    (struct block_head){.kind = BLOCK_DEFINITIONS, .plain_size = writer->definitions->len},
                    writer->definitions->data, Z_DEFAULT_STRATEGY);
        g_byte_array_set_size(writer->definitions, 0);
    }
}

static void start_series(struct trace_writer *writer)
{
    writer->is_fresh = true;
    writer->series++;
    writer->series_size = writer->snapshot_size = 0;
    writer->strand = NULL;
    writer->time_ns = writer->call = 0;
}

void trace_writer_flush(struct trace_writer *writer)
{
    size_t size = writer->at - writer->plain;

    write_definitions(writer);
    if (!size)
        return;
    /* Looking for repeats among sites and times costs three times as much, and the times hide them. */
    write_block(writer,
                (struct block_head){.kind = writer->is_fresh ? BLOCK_FRESH_EVENTS : BLOCK_MORE_EVENTS,
                                    .plain_size = size,
                                    .event_count = writer->event_count},
                writer->plain, writer->text_size > size / 8 ? Z_DEFAULT_STRATEGY : Z_HUFFMAN_ONLY);
    writer->at = writer->plain;
    writer->text_size = writer->event_count = 0;
    writer->is_fresh = false;
    writer->series_size += size;
    if (writer->series_size >= MAX(BLOCK_TARGET_SIZE, EVENT_BYTES_PER_SNAPSHOT_BYTE * writer->snapshot_size))
        start_series(writer);
}

static void make_room(struct trace_writer *writer, size_t size)
{
    if ((size_t)(writer->limit - writer->at) >= size)
        return;
    size_t used = writer->at - writer->plain, capacity = used + size + BLOCK_TARGET_SIZE;
    writer->plain = g_realloc(writer->plain, capacity);
    writer->at = writer->plain + used;
    writer->limit = writer->plain + capacity;
}

static uint8_t *put_op(uint8_t *at, enum op op, uint64_t operand)
{
    *at++ = op;
    return put_number(at, operand);
}

static uint8_t *put_frame(uint8_t *at, const struct trace_frame *frame, const struct trace_frame *below)
{
    at = put_number(at, frame->site);
    at = put_number(at, frame->depth);
    at = put_number(at, frame->call - (below ? below->call : 0));
    return put_number(at, frame->start_ns - (below ? below->start_ns : 0));
}

/* The first time in a series, this also says what is on the strand. */
static void put_strand(struct trace_writer *writer, uint32_t thread, uint32_t number)
{
    struct strand *strand = writer->strand = strands_enter(&writer->strands, thread, number);

    make_room(writer, EVENT_MAX_SIZE);
    writer->at = put_number(put_op(writer->at, OP_STRAND, thread), number);
    if (strand->mark != writer->series && strand->count) {
        make_room(writer, EVENT_MAX_SIZE + (size_t)strand->count * FRAME_MAX_SIZE);
        uint8_t *at = put_op(writer->at, OP_SNAPSHOT, strand->count);
        for (uint32_t i = 0; i < strand->count; i++)
            at = put_frame(at, &strand->frames[i], i ? &strand->frames[i - 1] : NULL);
        writer->snapshot_size += at - writer->at;
        writer->text_size += at - writer->at;
        writer->at = at;
    }
    strand->mark = writer->series;
}

/* A thread's stack is made of its runtime strand and a machine strand, so a reader needs both. */
static void switch_strand(struct trace_writer *writer, uint32_t thread, uint32_t number)
{
    uint32_t partner = number == RUNTIME_STRAND ? strands_running(&writer->strands, thread) : RUNTIME_STRAND;
    const struct strand *other = strands_find(&writer->strands, thread, partner);

    if (other->mark != writer->series && other->count)
        put_strand(writer, thread, partner);
    put_strand(writer, thread, number);
}

static void put_text(struct trace_writer *writer, enum op op, const char *text)
{
    size_t length = strnlen(text, TRACE_MAX_TEXT);

    make_room(writer, length + 2);
    *writer->at++ = op;
    writer->at = mempcpy(writer->at, text, length);
    *writer->at++ = 0;
    writer->text_size += length;
}

static void put_event(struct trace_writer *writer, const struct trace_event *event)
{
    const struct trace_frame *top = strand_top(writer->strand);
    uint8_t *at = writer->at;

    if (port_opens(event->port)) {
        if (event->call != writer->call + 1)
            at = put_op(at, OP_CALL, event->call);
        if (event->depth != (top ? top->depth : 0) + 1)
            at = put_op(at, OP_DEPTH, event->depth);
        if (event->port == PORT_CALL)
            writer->call = event->call;
    }
    if (event->flags)
        at = put_op(at, OP_FLAGS, event->flags);
    if (event->lost)
        at = put_op(at, OP_LOST, event->lost);
    if (event->stalled_ns)
        at = put_op(at, OP_STALLED, event->stalled_ns);
    at = put_number(at, OP_EVENT + event->site);
    writer->at = put_number(at, event->time_ns - writer->time_ns);
    writer->time_ns = event->time_ns;
    writer->event_count++;
}

void trace_writer_add(struct trace_writer *writer, const struct trace_event *event)
{
    if (!writer->strand || writer->strand->key != row_key_pair(event->thread, event->strand))
        switch_strand(writer, event->thread, event->strand);
    if (event->path)
        put_text(writer, OP_PATH, event->path);
    if (event->values)
        put_text(writer, OP_VALUES, event->values);
    make_room(writer, EVENT_MAX_SIZE);

    if (port_is_shown(event->port))
        put_event(writer, event);
    strand_apply(writer->strand, event);
    if (event->port == PORT_RESTORE) {
        *writer->at++ = OP_RESTORE;
        writer->at = put_frame(writer->at, strand_top(writer->strand), NULL);
    } else if (event->port == PORT_DROP) {
        *writer->at++ = OP_DROP;
    }
    if (writer->at - writer->plain >= BLOCK_TARGET_SIZE)
        trace_writer_flush(writer);
}

static void take_event(void *writer, const struct trace_event *event)
{
    trace_writer_add(writer, event);
}

struct trace_sink trace_writer_sink(struct trace_writer *writer)
{
    return (struct trace_sink){take_event, writer};
}

void trace_writer_redefine_thread(struct trace_writer *writer, uint32_t thread)
{
    if (thread < writer->defined.threads)
        definitions_encode_thread(writer->trace, thread, writer->definitions);
}

struct trace_writer *trace_writer_new(int fd, const char *path, const struct trace *trace)
{
    struct trace_writer *writer = g_new(struct trace_writer, 1);
    struct file_head head = {.version = GUINT32_TO_LE(TRACE_VERSION)};

    *writer = (struct trace_writer){.trace = trace,
                                    .path = g_strdup(path),
                                    .fd = fd,
                                    .packed = g_byte_array_new(),
                                    .definitions = g_byte_array_new()};
    if (deflateInit(&writer->zlib, Z_BEST_SPEED) != Z_OK)
        writer->write_errno = ENOMEM;
    /* The lock tells readers that an unfinished file is still growing. */
    flock(fd, LOCK_EX | LOCK_NB);
    memcpy(head.magic, TRACE_MAGIC, sizeof head.magic);
    write_bytes(writer, &head, sizeof head);
    make_room(writer, EVENT_MAX_SIZE);
    start_series(writer);
    write_definitions(writer);
    return writer;
}

bool trace_writer_finish(struct trace_writer *writer, GError **error)
{
    trace_writer_flush(writer);
    write_block(writer, (struct block_head){.kind = BLOCK_END}, writer->plain, Z_DEFAULT_STRATEGY);
    if (close(writer->fd) != 0 && !writer->write_errno)
        writer->write_errno = errno;

    bool written = !writer->write_errno || failed(error, "%s: %s; the trace is cut short there", writer->path,
                                                  g_strerror(writer->write_errno));
    deflateEnd(&writer->zlib);
    strands_clear(&writer->strands);
    g_byte_array_unref(writer->packed);
    g_byte_array_unref(writer->definitions);
    g_free(writer->plain);
    g_free(writer->path);
    g_free(writer);
    return written;
}
