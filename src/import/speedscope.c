// speedscope's own format. The frames may follow the profiles, and a profile's unit its values, so the
// profiles are kept in the file's terms until the end.
#include "import/json_dialect.h"
#include "import/node_tree.h"
#include "import/timed_run.h"

#include <math.h>

struct frame_event {
    double at;
    uint32_t frame;
    bool is_open;
};

// What the format calls a profile.
struct strand {
    string_id name, unit;
    struct stated_measure stated;
    string_id pid, tid, process, thread; // which wick adds
    double start, end;
    VECTOR(struct frame_event) events;
    u32_vector samples; // stacks of `paths`
    VECTOR(double) weights;
};

struct speedscope {
    struct timed_run run;
    bool has_frames, has_profiles;
    VECTOR(struct named_frame) frames;
    VECTOR(struct strand) strands;
    struct profile *paths; // only its stacks, whose frames are positions in `frames`
    u32_vector previous;   // the stacks along the last sample
    u32_vector open;       // the frames that are open, or their zones
    struct numbering thread_keys;
    size_t unweighed;
};

static const struct {
    const char *name, *measure;
    double scale;
} units[] = {
    {"nanoseconds", "cpu", 1},
    {"microseconds", "cpu", MICROSECOND},
    {"milliseconds", "cpu", MILLISECOND},
    {"seconds", "cpu", SECOND},
    {"bytes", "bytes", 0},
    {"none", "samples", 0},
    {"", "samples", 0},
};

static void *create(void)
{
    struct speedscope *file = NEW(struct speedscope);
    timed_run_start(&file->run, "speedscope");
    file->paths = profile_create("");
    return file;
}

static void strand_free(struct strand *strand)
{
    VECTOR_FREE(&strand->events);
    VECTOR_FREE(&strand->samples);
    VECTOR_FREE(&strand->weights);
}

static void destroy(void *state)
{
    struct speedscope *file = state;
    timed_run_free(&file->run);
    VECTOR_FREE(&file->frames);
    VECTOR_EACH (strand, &file->strands)
        strand_free(strand);
    VECTOR_FREE(&file->strands);
    profile_destroy(file->paths);
    VECTOR_FREE(&file->previous);
    VECTOR_FREE(&file->open);
    numbering_free(&file->thread_keys);
    free(file);
}

static void read_frame(struct speedscope *file, struct json_reader *json)
{
    struct profile *profile = file->run.profile;
    struct named_frame frame = {0};
    JSON_MEMBERS (key, json)
        if (json_is(key, "name"))
            frame.name = take_text(profile, json);
        else if (json_is(key, "file"))
            frame.file = take_text(profile, json);
        else if (json_is(key, "line"))
            frame.line = whole_from(json_take_number(json));
        else if (!take_frame_origin(&frame, profile, json, key))
            json_skip(json);
    if (!json_has_stopped(json))
        VECTOR_PUSH(&file->frames, frame);
}

// Neighbouring samples tend to share their outer frames, so only the rest is looked up.
static void read_sample(struct speedscope *file, struct json_reader *json, struct strand *strand)
{
    u32_vector *previous = &file->previous;
    stack_id stack = 0;
    size_t depth = 0;
    JSON_ITEMS (json) {
        uint32_t frame = take_index(json);
        if (depth == previous->count || file->paths->stacks.items[previous->items[depth]].frame != frame) {
            previous->count = depth;
            VECTOR_PUSH(previous, profile_add_stack(file->paths, stack, frame));
            if (depth == PROFILE_MAX_DEPTH)
                json_fail(json, stack_too_deep());
        }
        stack = previous->items[depth++];
    }
    if (!json_has_stopped(json))
        VECTOR_PUSH(&strand->samples, stack);
}

static struct error *malformed(struct error *error)
{
    return error_hint(error,
                      "speedscope refuses this too; tell the makers of the program that wrote the file");
}

static void read_event(struct speedscope *file, struct json_reader *json, struct strand *strand)
{
    struct frame_event event = {NAN, NO_INDEX, false};
    JSON_MEMBERS (key, json)
        if (json_is(key, "type"))
            event.is_open = json_is(json_take(json), "O");
        else if (json_is(key, "frame"))
            event.frame = take_index(json);
        else if (json_is(key, "at"))
            event.at = json_take_number(json);
        else
            json_skip(json);
    u32_vector *open = &file->open;
    // Sums of fractions may step back in their last digits.
    double previous = strand->events.count ? VECTOR_LAST(&strand->events).at : event.at;
    if (isnan(event.at) || event.frame == NO_INDEX)
        json_fail(json, malformed(error_new(ERROR_CORRUPT, "an event lacks its time or its frame")));
    else if (event.at < previous - 1e-6 * fabs(previous))
        json_fail(json, malformed(error_new(ERROR_CORRUPT, "the events are out of order: %g follows %g",
                                            event.at, previous)));
    else if (!event.is_open && (!open->count || VECTOR_LAST(open) != event.frame))
        json_fail(json,
                  malformed(error_new(
                      ERROR_CORRUPT,
                      "the events are out of order: frame %u is closed, but is not the innermost open one",
                      event.frame)));
    else if (event.is_open && open->count == PROFILE_MAX_DEPTH)
        json_fail(json, stack_too_deep());
    if (json_has_stopped(json))
        return;
    if (event.is_open)
        VECTOR_PUSH(open, event.frame);
    else
        open->count--;
    event.at = MAX(event.at, previous);
    VECTOR_PUSH(&strand->events, event);
}

static string_id *text_field(struct strand *strand, struct json_token key)
{
    return json_is(key, "name")      ? &strand->name
           : json_is(key, "unit")    ? &strand->unit
           : json_is(key, "pid")     ? &strand->pid
           : json_is(key, "tid")     ? &strand->tid
           : json_is(key, "process") ? &strand->process
           : json_is(key, "thread")  ? &strand->thread
                                     : NULL;
}

static void read_strand(struct speedscope *file, struct json_reader *json)
{
    struct strand strand = {.start = NAN, .end = NAN};
    file->open.count = 0;
    JSON_MEMBERS (key, json) {
        notice_stated_measure(&strand.stated, file->run.profile, json, key);
        string_id *text = text_field(&strand, key);
        if (text) {
            *text = take_text(file->run.profile, json);
        } else if (json_is(key, "startValue")) {
            strand.start = json_take_number(json);
        } else if (json_is(key, "endValue")) {
            strand.end = json_take_number(json);
        } else if (json_is(key, "events")) {
            JSON_ITEMS (json)
                read_event(file, json, &strand);
        } else if (json_is(key, "samples")) {
            JSON_ITEMS (json)
                read_sample(file, json, &strand);
        } else if (json_is(key, "weights")) {
            JSON_ITEMS (json)
                VECTOR_PUSH(&strand.weights, json_take_number(json));
        } else {
            json_skip(json);
        }
    }
    if (json_has_stopped(json))
        strand.end = NAN; // what was open at the cut did not last to there
    file->has_profiles |= strand.unit || strand.events.count || strand.samples.count;
    VECTOR_PUSH(&file->strands, strand);
    check_thread_count(json, file->strands.count);
}

static bool take_member(void *state, struct json_reader *json, struct json_token key, bool is_shared)
{
    struct speedscope *file = state;
    if (is_shared && json_is(key, "frames")) {
        file->has_frames = true;
        JSON_ITEMS (json)
            read_frame(file, json);
    } else if (!is_shared && json_is(key, "profiles")) {
        JSON_ITEMS (json)
            read_strand(file, json);
    } else {
        return false;
    }
    return true;
}

static bool is_recognised(const void *state)
{
    const struct speedscope *file = state;
    return file->has_frames || file->has_profiles;
}

// A frame that the file does not hold goes by its number.
static struct named_frame frame_at(struct speedscope *file, uint32_t position)
{
    if (position < file->frames.count)
        return file->frames.items[position];
    struct profile *profile = file->run.profile;
    profile_add_note(profile, "Some frames are missing from the file, and go by their numbers.");
    AUTO_FREE char *name = text_format("[frame %d]", (int)position);
    return (struct named_frame){.name = profile_add_text(profile, name)};
}

// Several profiles of a file that wick wrote may be of one thread.
static thread_id add_thread(struct speedscope *file, const struct strand *strand)
{
    struct profile *profile = file->run.profile;
    process_id process = 0;
    if (strand->pid || strand->process) {
        AUTO_FREE char *both =
            text_format("%s %s", profile_text(profile, strand->pid), profile_text(profile, strand->process));
        process = timed_run_process(&file->run, token_of_text(profile, profile_add_text(profile, both)));
        profile->processes.items[process] = (struct process){
            whole_from(json_to_number(token_of_text(profile, strand->pid))), strand->process, 0};
    }
    uint64_t key = strand->tid ? (uint64_t)process << 32 | strand->tid : ~(uint64_t)profile->threads.count;
    thread_id id = numbering_add(&file->thread_keys, key);
    uint32_t tid = strand->tid ? whole_from(json_to_number(token_of_text(profile, strand->tid))) : id;
    if (id == profile->threads.count)
        profile_add_thread(profile,
                           (struct thread){tid, process, strand->thread ? strand->thread : strand->name});
    return id;
}

// How one profile is added.
struct conversion {
    struct speedscope *file;
    struct node_tree tree;    // the stacks of `paths`
    u32_vector frames, sites; // by position, once they are needed
    const struct strand *strand;
    thread_id thread;
    double scale; // to nanoseconds, or 0 if the values are no times
    const char *measure;
};

static void conversion_free(struct conversion *conversion)
{
    node_tree_free(&conversion->tree);
    VECTOR_FREE(&conversion->frames);
    VECTOR_FREE(&conversion->sites);
}

static frame_id frame_of(struct conversion *conversion, uint32_t position)
{
    struct speedscope *file = conversion->file;
    return position < conversion->frames.count ? conversion->frames.items[position]
                                               : add_named_frame(file->run.profile, frame_at(file, position));
}

static zone_site_id site_of(struct conversion *conversion, uint32_t position)
{
    bool is_listed = position < conversion->sites.count;
    if (is_listed && conversion->sites.items[position])
        return conversion->sites.items[position];
    struct timed_run *run = &conversion->file->run;
    struct named_frame frame = frame_at(conversion->file, position);
    zone_site_id site = profile_add_zone_site(
        run->profile, (struct zone_site){.name = frame.name, .file = frame.file, .line = frame.line});
    if (is_listed)
        conversion->sites.items[position] = site;
    return site;
}

static uint16_t add_measure(const struct conversion *conversion, bool is_counted)
{
    struct profile *profile = conversion->file->run.profile;
    if (conversion->strand->stated.name && !is_counted)
        return add_stated_measure(profile, &conversion->strand->stated);
    return add_measure_named(profile,
                             profile_add_text(profile, is_counted ? "samples" : conversion->measure));
}

// Each sample starts where the one before it ended.
static void add_samples(struct conversion *conversion)
{
    const struct strand *strand = conversion->strand;
    struct speedscope *file = conversion->file;
    struct profile *profile = file->run.profile;
    double scale = conversion->scale, at = isnan(strand->start) ? 0 : strand->start * scale;
    bool is_counted = !strand->weights.count; // as when the file is cut before them
    uint16_t measure = add_measure(conversion, is_counted);
    if (is_counted)
        profile_add_note(profile,
                         "A profile in the file has no weights, so each of its samples counts once.");
    for (size_t i = 0; i < strand->samples.count; i++) {
        double weight = is_counted ? 1 : i < strand->weights.count ? strand->weights.items[i] : NAN;
        if (scale > 0 && !is_counted)
            weight = rint(weight * scale);
        int64_t time = 0;
        if (!is_weight(weight) || (scale > 0 && !is_counted && !time_from(at += weight, &time))) {
            file->unweighed++;
            continue;
        }
        time -= weight > 0 && scale > 0 &&
                !is_counted; // so that a filter by time finds it inside what it stands for
        // An empty stack stands for a pause.
        if (strand->samples.items[i])
            VECTOR_PUSH(&profile->samples,
                        {profile->has_times ? time : 0, weight,
                         node_tree_stack(&conversion->tree, profile, strand->samples.items[i]),
                         conversion->thread, NO_CPU, .measure = measure});
    }
}

static struct error *add_zones(struct conversion *conversion)
{
    struct speedscope *file = conversion->file;
    u32_vector *open = &file->open;
    VECTOR_EACH (event, &conversion->strand->events) {
        int64_t time;
        if (!time_from(event->at * conversion->scale, &time))
            return error_hint(
                error_new(ERROR_LIMIT, "the time %g is more than 73 years from zero", event->at),
                "check the profile's unit");
        if (event->is_open)
            VECTOR_PUSH(open, timed_run_add_zone(&file->run, conversion->thread, time, NEVER_ENDED,
                                                 site_of(conversion, event->frame), (struct bytes){0}));
        else if (open->count)
            timed_run_set_end(&file->run, conversion->thread, open->items[--open->count], time);
    }
    return NULL;
}

// For events whose values are counts or bytes.
static void add_stretches(struct conversion *conversion)
{
    const struct strand *strand = conversion->strand;
    struct profile *profile = conversion->file->run.profile;
    uint16_t measure = add_measure(conversion, false);
    stack_id stack = 0;
    for (size_t i = 0; i < strand->events.count; i++) {
        const struct frame_event *event = &strand->events.items[i];
        stack = event->is_open ? profile_add_stack(profile, stack, frame_of(conversion, event->frame))
                               : profile->stacks.items[stack].parent;
        double weight = (i + 1 < strand->events.count ? event[1].at : strand->end) - event->at;
        if (stack && weight > 0 && is_weight(weight))
            VECTOR_PUSH(&profile->samples,
                        {0, weight, stack, conversion->thread, NO_CPU, .measure = measure});
    }
    if (stack)
        profile_add_note(profile,
                         "Some frames are never closed. They are shown up to the end of their profile.");
}

static size_t find_unit(const struct speedscope *file, const struct strand *strand)
{
    size_t unit = 0;
    while (unit < COUNT_OF(units) &&
           strcmp(units[unit].name, profile_text(file->run.profile, strand->unit)) != 0)
        unit++;
    return unit;
}

static struct error *add_strand(struct conversion *conversion, struct strand *strand)
{
    struct speedscope *file = conversion->file;
    size_t unit = find_unit(file, strand);
    conversion->strand = strand;
    conversion->thread = add_thread(file, strand);
    conversion->scale = units[unit].scale;
    conversion->measure = units[unit].measure;
    TRY(check_measure_count(file->run.profile));
    int64_t time;
    if (conversion->scale > 0 && time_from(strand->start * conversion->scale, &time))
        timed_run_cover(&file->run, time);
    if (conversion->scale > 0 && time_from(strand->end * conversion->scale, &time))
        timed_run_cover(&file->run, time);
    file->open.count = 0;
    if (strand->samples.count)
        add_samples(conversion);
    else if (strand->events.count && conversion->scale > 0)
        TRY(add_zones(conversion));
    else if (strand->events.count)
        add_stretches(conversion);
    strand_free(strand);
    return NULL;
}

static struct error *finish(void *state, const struct import_options *options, struct profile **out)
{
    (void)options;
    struct speedscope *file = state;
    struct profile *profile = file->run.profile;
    profile->has_times = false;
    VECTOR_EACH (strand, &file->strands) {
        size_t unit = find_unit(file, strand);
        if (unit == COUNT_OF(units))
            return malformed(error_new(ERROR_UNSUPPORTED, "the unit \"%.40s\" is not one of speedscope's",
                                       profile_text(profile, strand->unit)));
        profile->has_times |= units[unit].scale > 0 && (strand->weights.count || strand->events.count);
    }
    CLEANUP(conversion_free) struct conversion conversion = {.file = file};
    VECTOR_EACH (frame, &file->frames)
        VECTOR_PUSH(&conversion.frames, add_named_frame(profile, *frame));
    VECTOR_COVER(&conversion.sites, file->frames.count);
    for (stack_id id = 1; id < file->paths->stacks.count; id++) {
        struct stack path = file->paths->stacks.items[id];
        node_tree_define(&conversion.tree, id, path.parent, frame_of(&conversion, path.frame));
    }
    profile_destroy(file->paths);
    file->paths = NULL;
    VECTOR_EACH (strand, &file->strands)
        TRY(add_strand(&conversion, strand));
    note_unweighed(profile, file->unweighed);
    return timed_run_finish(&file->run, out);
}

const struct json_dialect speedscope_dialect = {"speedscope",  create, take_member,
                                                is_recognised, finish, destroy};
