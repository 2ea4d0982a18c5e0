#include "os/python_reader.h"

#include "os/process_list.h"

#include <limits.h>
#include <sys/uio.h>

_Static_assert(sizeof(struct python_reading) <= PYTHON_HEADER_SIZE, "the frames come after it");

enum { COMPARED_STACK = 1024, MOST_AT_ONCE = 256 };

static const struct python_page *find_page(struct python_reader *reader, uint64_t address)
{
    for (size_t i = 0; i < PYTHON_KEPT_PAGES; i++)
        if (reader->pages[i].address == address)
            return &reader->pages[i];
    struct python_page *page = &reader->pages[reader->page_turn++ % PYTHON_KEPT_PAGES];
    page->address = process_read(reader->tid, address, page->bytes, PYTHON_PAGE) ? address : 0;
    return page->address ? page : NULL;
}

static bool read_memory(void *context, __u64 address, void *into, __u32 size)
{
    struct python_reader *reader = context;
    if (size <= reader->stack.size && address - reader->stack_address <= reader->stack.size - size) {
        memcpy(into, reader->stack.data + (address - reader->stack_address), size);
        return true;
    }
    for (size_t done = 0, part; done < size; done += part) {
        size_t offset = (address + done) % PYTHON_PAGE;
        uint64_t start = address + done - offset;
        const struct python_page *page = start ? find_page(reader, start) : NULL;
        if (!page)
            return false;
        part = MIN(size - done, PYTHON_PAGE - offset);
        memcpy((uint8_t *)into + done, page->bytes + offset, part);
    }
    return true;
}

static bool has_own_code(const struct python_frame *frames, size_t at)
{
    return !frames[at].is_entry && (!at || frames[at - 1].is_entry || frames[at - 1].code != frames[at].code);
}

// Each code object is on a page of its own, so they are asked for together.
static bool read_versions(uint32_t tid, size_t offset, struct python_frame *frames, size_t count)
{
    struct iovec ours[MOST_AT_ONCE], theirs[MOST_AT_ONCE];
    const size_t size = sizeof frames->version;
    for (size_t i = 0, wanted = 0; i < count; i++) {
        if (has_own_code(frames, i)) {
            ours[wanted] = (struct iovec){&frames[i].version, size};
            // NOLINTNEXTLINE(performance-no-int-to-ptr)
            theirs[wanted++] = (struct iovec){(void *)(frames[i].code + offset), size};
        }
        if (wanted < MOST_AT_ONCE && i + 1 < count)
            continue;
        if (process_vm_readv((pid_t)tid, ours, wanted, theirs, wanted, 0) != (ssize_t)(wanted * size))
            return false;
        wanted = 0;
    }
    for (size_t i = 1; i < count; i++)
        if (!frames[i].is_entry && !has_own_code(frames, i))
            frames[i].version = frames[i - 1].version;
    return true;
}

// Another CPU may have taken the thread over meanwhile.
static bool has_stood_still(const struct python_reader *reader, const struct python_reading *header,
                            const struct python_frame *innermost)
{
    uint8_t stack[COMPARED_STACK];
    uint64_t instruction = 0, place = innermost->address + header->layout.frame_instruction;
    size_t size = MIN(reader->stack.size, sizeof stack);
    struct iovec ours[] = {{stack, size}, {&instruction, sizeof instruction}};
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    struct iovec theirs[] = {{(void *)reader->stack_address, size}, {(void *)place, sizeof instruction}};
    return process_vm_readv((pid_t)reader->tid, ours, 2, theirs, 2, 0) >= (ssize_t)size &&
           memcmp(stack, reader->stack.data, size) == 0 && instruction == innermost->instruction;
}

static void take_steps(struct python_reader *reader, struct python_reading *header, byte_buffer *reading)
{
    struct python_frame frame;
    for (size_t i = 0; i < PYTHON_MOST_STEPS && header->count < PYTHON_MOST_FRAMES; i++) {
        if (python_step(header, read_memory, reader, &frame))
            buffer_append(reading, &frame, sizeof frame);
        if (header->phase > PYTHON_AT_FRAME)
            break;
    }
}

void python_reader_read(struct python_reader *reader, uint32_t tid, const struct python_layout *layout,
                        uint64_t stack_address, struct bytes stack, byte_buffer *reading)
{
    reader->tid = tid;
    reader->stack_address = stack_address;
    reader->stack = stack;
    for (size_t i = 0; i < PYTHON_KEPT_PAGES; i++)
        reader->pages[i].address = 0;
    struct python_thread *thread = &reader->threads[tid % PYTHON_KEPT_THREADS];
    if (thread->tid != tid)
        *thread = (struct python_thread){tid, process_inner_id(tid), 0};

    struct python_reading header = {.layout = *layout};
    python_begin(&header, thread->inner_tid, thread->state);
    reading->count = 0;
    VECTOR_COVER(reading, PYTHON_HEADER_SIZE);
    take_steps(reader, &header, reading);
    thread->state = header.thread;
    struct python_frame *frames = (void *)(reading->items + PYTHON_HEADER_SIZE);
    if (header.count && header.phase != PYTHON_FAILED &&
        !(read_versions(tid, layout->code_version, frames, header.count) &&
          (!stack.size || has_stood_still(reader, &header, frames))))
        header.phase = PYTHON_FAILED;
    memcpy(reading->items, &header, sizeof header);
}
