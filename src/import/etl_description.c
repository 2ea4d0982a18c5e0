#include "import/etl_description.h"

#include "profile/builder.h"
#include "profile/event_measure.h"
#include "provider/windows_values.h"

#include <inttypes.h>

static void set_text(struct profile *profile, const char *key, byte_buffer *text)
{
    VECTOR_PUSH(text, 0);
    profile_set_fact(profile, key, (const char *)text->items);
    buffer_free(text);
}

static void describe_origin(struct profile *profile, const struct etl_trace *trace)
{
    const struct etl_session *session = &trace->files.items[0].session;
    profile_set_fact(profile, "recorder", ETW_RECORDER);
    byte_buffer text = {0};
    buffer_format(&text, "Windows %u.%u.%" PRIu32 ", %d-bit, %" PRIu32 " CPUs", session->major,
                  session->minor, session->build, 8 * session->pointer_size, session->cpus);
    set_text(profile, "system", &text);
    put_file_time(&text, trace->start);
    set_text(profile, "started", &text);
    if (trace->files.count == 1)
        return;
    VECTOR_EACH (file, &trace->files)
        buffer_format(&text, "%s%s (%" PRIu64 " records)", text.count ? ", " : "", file->name, file->records);
    set_text(profile, "files", &text);
}

static void note_damage(struct profile *profile, const struct etl_file *file, const char *name)
{
    if (file->is_cut)
        profile_add_note(
            profile,
            "%s is cut short, at offset %zu. All before that was read, but names and stacks that ETW writes "
            "as a trace stops may be missing.",
            name, file->bytes.size);
    if (file->damaged_buffers)
        profile_add_note(profile,
                         "%s is damaged, first at offset %" PRIu64
                         ". Buffers that could not be read to their end: %" PRIu64 ".",
                         name, file->first_damage, file->damaged_buffers);
}

void etl_describe(struct profile *profile, const struct etl_trace *trace)
{
    describe_origin(profile, trace);
    uint64_t records = 0, buffers = 0, compressed = 0, lost_events = 0, lost_buffers = 0, after_loss = 0;
    VECTOR_EACH (file, &trace->files) {
        records += file->records;
        buffers += file->buffers;
        compressed += file->compressed_buffers;
        lost_events += file->session.lost_events;
        lost_buffers += file->session.lost_buffers;
        after_loss += file->buffers_after_loss;
        note_damage(profile, file, trace->files.count == 1 ? "The trace" : file->name);
    }
    profile_set_count(profile, "records", records);
    profile_set_count(profile, "buffers", buffers);
    profile_set_count(profile, "compressed", compressed);
    profile_set_count(profile, "lost events", lost_events);
    profile_set_count(profile, "lost buffers", lost_buffers);

    const char *advice =
        "Larger buffers lose less: --buffer for 'wick record', -BufferSizeMB for PerfView, -BufferSize and "
        "-MinBuffers for xperf, or <Buffers> in a WPR profile.";
    profile->lost = lost_events + lost_buffers;
    if (profile->lost)
        profile_add_note(profile,
                         "ETW lost %" PRIu64 " events and %" PRIu64
                         " whole buffers, so any total may be too low. %s",
                         lost_events, lost_buffers, advice);
    else if (after_loss)
        profile_add_note(profile,
                         "ETW lost events or buffers at least %" PRIu64 " times, and did not count them. %s",
                         after_loss, advice);
    if (profile->samples.count && !trace->counts[ETL_IMAGE_ID] && trace->counts[ETL_IMAGE])
        profile_add_note(
            profile,
            "The trace was not merged, so it does not say which PDBs fit its images. On the machine that "
            "recorded it, run: wpr -merge IN.etl OUT.etl");
}
