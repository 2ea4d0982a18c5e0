// The images that the processes of an ETW trace had loaded, and their identities.
#pragma once

#include "import/etl_tasks.h"
#include "provider/timed_ranges.h"

struct etl_image {
    struct bytes path; // in UTF-16
    int64_t time;      // of its first record
    uint32_t pid, time_stamp;
    module_id module; // once it is needed
};

// What merging added about the image that one process had at one address.
struct etl_image_id {
    uint64_t place;
    int64_t time;
    struct bytes pdb; // its GUID, age and path; or empty
    uint32_t size, time_stamp;
};

struct etl_volume {
    string_id device, drive; // "\Device\HarddiskVolume2\" and "C:\"
};

// Zero, but for the tasks, is empty. It borrows from the records.
struct etl_images {
    struct etl_tasks *tasks;
    struct timed_ranges ranges; // the kernel's are in space 0, and a process's in that of its life
    VECTOR(struct etl_image) images;
    VECTOR(struct etl_image_id) ids;
    VECTOR(struct etl_volume) volumes;
    struct numbering builds; // the ids of PDBs, with the sizes of their images
    u32_vector modules;      // by the build's number less one
    uint64_t pdb_records;
};

// For the roles ETL_IMAGE, ETL_IMAGE_ID and ETL_VOLUME.
void etl_images_learn(struct etl_images *images, const struct etl_record *record);
// After the last of those.
void etl_images_finish(struct etl_images *images);
void etl_images_free(struct etl_images *images);

// Gives a frame with no module if no image lay there. `until` is as for timed_ranges_find.
struct frame etl_images_find(struct etl_images *images, uint32_t process, uint64_t address, int64_t time,
                             int64_t *until);
// Appends a path of the kernel's, which is in UTF-16, with its drive's letter if the trace gives that.
void etl_images_put_path(const struct etl_images *images, byte_buffer *text, struct bytes wide);
