#include "import/etl_images.h"

#include "base/order.h"
#include "base/radix.h"
#include "import/json_values.h"
#include "profile/pe_module.h"
#include "provider/windows_values.h"

#include <ctype.h>
#include <strings.h>

enum { MAX_VOLUMES = 256, MAX_PREFIX_SIZE = 2048 };

static bool is_program(struct bytes wide_path)
{
    static const char ending[] = ".\0e\0x\0e";
    if (wide_path.size < sizeof ending)
        return false;
    const uint8_t *end = wide_path.data + wide_path.size - sizeof ending;
    for (size_t at = 0; at < sizeof ending; at++)
        if (tolower(end[at]) != ending[at])
            return false;
    return true;
}

static void learn_image(struct etl_images *images, const struct etl_record *record)
{
    struct cursor fields = cursor_over(record->payload);
    struct timed_range range = {.value = (uint32_t)images->images.count};
    range.start = etl_take_pointer(&fields, record);
    range.size = etl_take_pointer(&fields, record);
    struct etl_image image = {.time = record->time, .pid = cursor_u32(&fields)};
    cursor_u32(&fields);
    image.time_stamp = cursor_u32(&fields);
    cursor_take(&fields, 20U + record->pointer_size);
    image.path = cursor_utf16(&fields);
    if (image.pid && !(range.start >> 63))
        range.space = etl_process_at(images->tasks, image.pid, record->time);
    enum range_news news = record->opcode == ETL_STOP           ? RANGE_WENT
                           : record->opcode <= ETL_LAST_RUNDOWN ? RANGE_PRESENT
                                                                : RANGE_CAME;
    if (timed_ranges_add(&images->ranges, range, news, record->time))
        VECTOR_PUSH(&images->images, image);

    struct profile *profile = images->tasks->profile;
    struct etl_life *process = etl_process(images->tasks, range.space);
    if (range.space && !process->name && is_program(image.path))
        process->name = module_name_of(profile, add_utf16(profile, image.path));
}

static void learn_id(struct etl_images *images, const struct etl_record *record)
{
    struct cursor fields = cursor_over(record->payload);
    uint64_t base = etl_take_pointer(&fields, record);
    uint32_t size = record->opcode ? 0 : (uint32_t)etl_take_pointer(&fields, record);
    uint64_t place = numbering_key(cursor_u32(&fields), base);
    if (cursor_left(&fields) < (record->opcode ? GUID_SIZE : 0) + sizeof(uint32_t))
        return;
    if (!images->ids.count || VECTOR_LAST(&images->ids).place != place ||
        VECTOR_LAST(&images->ids).time != record->time)
        VECTOR_PUSH(&images->ids, {.place = place, .time = record->time});
    struct etl_image_id *id = &VECTOR_LAST(&images->ids);
    if (record->opcode) {
        id->pdb = (struct bytes){fields.data + fields.position, cursor_left(&fields)};
        images->pdb_records++;
    } else {
        id->size = size;
        id->time_stamp = cursor_u32(&fields);
    }
}

static void learn_volume(struct etl_images *images, const struct etl_record *record)
{
    enum { FOLDERS = 33, WIDE_DRIVE_SIZE = 4 };
    struct profile *profile = images->tasks->profile;
    struct cursor fields = cursor_over(record->payload);
    struct bytes first = cursor_utf16(&fields), second = cursor_utf16(&fields);
    if (!first.size || !second.size || record->payload.size > MAX_PREFIX_SIZE ||
        images->volumes.count >= MAX_VOLUMES)
        return;
    if (record->opcode == FOLDERS && second.data[second.size - 2] == '\\')
        second.size -= 2;
    string_id device =
        record->opcode == FOLDERS ? profile_add_text(profile, "\\SystemRoot") : add_utf16(profile, first);
    VECTOR_PUSH(&images->volumes, {device, add_utf16(profile, second)});
    // Some records give a path in Windows' own folder with no volume at all.
    if (record->opcode == FOLDERS && second.size > WIDE_DRIVE_SIZE + 2 && second.data[2] == ':') {
        struct bytes folder = {second.data + WIDE_DRIVE_SIZE, second.size - WIDE_DRIVE_SIZE};
        VECTOR_PUSH(&images->volumes, {add_utf16(profile, folder), add_utf16(profile, second)});
    }
}

void etl_images_learn(struct etl_images *images, const struct etl_record *record)
{
    if (record->role == ETL_IMAGE)
        learn_image(images, record);
    else if (record->role == ETL_IMAGE_ID)
        learn_id(images, record);
    else
        learn_volume(images, record);
}

void etl_images_finish(struct etl_images *images)
{
    timed_ranges_finish(&images->ranges);
    if (images->ids.count)
        radix_sort(images->ids.items, images->ids.count, sizeof *images->ids.items);
}

void etl_images_free(struct etl_images *images)
{
    timed_ranges_free(&images->ranges);
    VECTOR_FREE(&images->images);
    VECTOR_FREE(&images->ids);
    VECTOR_FREE(&images->volumes);
    numbering_free(&images->builds);
    VECTOR_FREE(&images->modules);
}

void etl_images_put_path(const struct etl_images *images, byte_buffer *text, struct bytes wide)
{
    const struct string *strings = images->tasks->profile->strings.items;
    size_t start = text->count;
    put_utf16(text, wide);
    const char *path = (const char *)text->items + start;
    size_t length = text->count - start;
    VECTOR_EACH (volume, &images->volumes) {
        struct string device = strings[volume->device], drive = strings[volume->drive];
        if (length <= device.length || strncasecmp(path, device.text, device.length) != 0 ||
            (device.text[device.length - 1] != '\\' && path[device.length] != '\\'))
            continue;
        VECTOR_RESERVE(text, text->count + drive.length);
        memmove(text->items + start + drive.length, text->items + start + device.length,
                length - device.length);
        memcpy(text->items + start, drive.text, drive.length);
        text->count += (size_t)drive.length - device.length;
        return;
    }
}

// The position of the first id of that place that is not before that time.
static size_t first_id_from(const struct etl_images *images, uint64_t place, int64_t time)
{
    const struct etl_image_id *ids = images->ids.items;
    return COUNT_BEFORE(i, images->ids.count,
                        ids[i].place < place || (ids[i].place == place && ids[i].time < time));
}

// Ids carry the time of the image's record, or nearly. Other images may have lain there at other times.
static struct etl_image_id find_id(const struct etl_images *images, const struct timed_range *range)
{
    const struct etl_image *image = &images->images.items[range->value];
    const struct etl_image_id *ids = images->ids.items;
    uint64_t place = numbering_key(image->pid, range->start);
    size_t at = first_id_from(images, place, image->time);
    bool has_later = at < images->ids.count && ids[at].place == place;
    if (at && ids[at - 1].place == place &&
        (!has_later || image->time - ids[at - 1].time < ids[at].time - image->time))
        at = first_id_from(images, place, ids[at - 1].time);
    struct etl_image_id found = {0};
    for (size_t first = at;
         at < images->ids.count && ids[at].place == place && ids[at].time == ids[first].time; at++) {
        struct bytes pdb = ids[at].pdb.size ? ids[at].pdb : found.pdb;
        found = ids[at].size || !found.size ? ids[at] : found;
        found.pdb = pdb;
    }
    bool differs = found.size && (found.size != range->size ||
                                  (image->time_stamp && found.time_stamp != image->time_stamp));
    return differs && found.time != image->time ? (struct etl_image_id){0} : found;
}

static module_id add_module(struct etl_images *images, const struct timed_range *range)
{
    struct profile *profile = images->tasks->profile;
    const struct etl_image *image = &images->images.items[range->value];
    CLEANUP(buffer_free) byte_buffer path = {0};
    etl_images_put_path(images, &path, image->path);
    struct module module = {.path = add_buffer(profile, &path),
                            .kind = !range->space             ? CODE_KERNEL
                                    : is_program(image->path) ? CODE_PROGRAM
                                                              : CODE_LIBRARY};
    module.name = module_name_of(profile, module.path);
    struct etl_image_id id = find_id(images, range);
    struct cursor pdb = cursor_over(id.pdb);
    const uint8_t *guid = cursor_take(&pdb, GUID_SIZE);
    uint32_t age = cursor_u32(&pdb);
    char build_id[PDB_ID_SIZE] = "";
    if (guid)
        pdb_id_spell(guid, age, build_id);
    module.build_id = profile_add_text(profile, build_id);
    module.pe = profile_add_pe_identity(
        profile, (struct pe_identity){id.time_stamp ? id.time_stamp : image->time_stamp,
                                      (uint32_t)range->size, cursor_text(&pdb)});
    if (!guid)
        return profile_add_module(profile, module);
    // The kernel spells one file's path in several ways, which must not split its functions.
    uint32_t build = numbering_add(&images->builds, numbering_key(module.build_id, range->size));
    VECTOR_COVER(&images->modules, build);
    module_id *known = &images->modules.items[build - 1];
    if (!*known)
        *known = profile_add_module(profile, module);
    bool is_namesake = strcasecmp(profile_text(profile, profile->modules.items[*known].name),
                                  profile_text(profile, module.name)) == 0;
    return is_namesake ? *known : profile_add_module(profile, module);
}

struct frame etl_images_find(struct etl_images *images, uint32_t process, uint64_t address, int64_t time,
                             int64_t *until)
{
    const struct timed_range *range = process && !(address >> 63)
                                          ? timed_ranges_find(&images->ranges, process, address, time, until)
                                          : NULL;
    if (!range)
        range = timed_ranges_find(&images->ranges, 0, address, time, until);
    if (!range)
        return (struct frame){0};
    struct etl_image *image = &images->images.items[range->value];
    if (!image->module)
        image->module = add_module(images, range);
    return (struct frame){address - range->start, image->module, 0};
}
