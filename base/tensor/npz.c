#include "base/tensor/npz.h"

#include "base/arith.h"
#include "base/host.h"
#include "base/tensor/npy.h"

#include <inttypes.h>
#include <zip.h>

static zip_t *open_zip(const uint8_t *bytes, size_t size_bytes, Site site, Diag *diag)
{
    zip_error_t error;
    zip_error_init(&error);
    zip_source_t *source = zip_source_buffer_create(bytes, size_bytes, 0, &error);
    zip_t *archive = source ? zip_open_from_source(source, ZIP_RDONLY, &error) : NULL;
    if (!archive) {
        zip_source_free(source);
        if (size_bytes >= 2 && memcmp(bytes, "PK", 2) == 0)
            diag_invalid(diag, site, "the archive is truncated or damaged (%s)",
                         zip_error_strerror(&error));
        else
            diag_invalid(diag, site, "not an .npz file; write it with numpy.savez");
    }
    zip_error_fini(&error);
    return archive;
}

// Archivers add hidden files, such as the ._x.npy of macOS, which hold no array.
static bool is_array(const char *member)
{
    const char *slash = strrchr(member, '/');
    return text_ends_with(member, ".npy") && (slash ? slash[1] : member[0]) != '.';
}

NpzArchive *npz_open(const uint8_t *bytes, size_t size_bytes, const char *path, NpzMembers *members,
                     Arena *arena, Diag *diag)
{
    zip_t *archive = open_zip(bytes, size_bytes, (Site){path, 0}, diag);
    if (!archive)
        return NULL;
    const size_t before = members->count;
    const uint64_t count = (uint64_t)zip_get_num_entries(archive, 0);
    for (uint64_t index = 0; index < count; index++) {
        const char *member = zip_get_name(archive, index, 0);
        if (!member || !is_array(member))
            continue;
        const int length = (int)(strlen(member) - strlen(".npy"));
        VEC_PUSH(members, (NpzMember){arena_printf(arena, "%.*s", length, member), index});
    }
    if (count == 0 || members->count > before)
        return archive;
    npz_close(archive);
    diag_invalid(diag, (Site){path, 0},
                 "the archive holds no .npy file; write it with numpy.savez, not torch.save");
    return NULL;
}

void npz_close(NpzArchive *archive)
{
    if (archive)
        zip_discard(archive);
}

// A member that is being unpacked.
typedef struct {
    zip_file_t *file;
    int64_t size_bytes; // as the archive states it
    uint8_t *start;     // its first bytes, which hold the header
    int64_t start_bytes;
    Site site;
    Diag *diag;
} Member;

// Asks for `room_bytes`, and fails unless exactly `wanted_bytes` come.
static bool unpack_bytes(const Member *member, uint8_t *out, int64_t room_bytes,
                         int64_t wanted_bytes)
{
    const int64_t got = zip_fread(member->file, out, (uint64_t)room_bytes);
    return got == wanted_bytes ||
           diag_invalid(member->diag, member->site, "the archive is damaged (%s)",
                        got < 0 ? zip_file_strerror(member->file) : "the array's size is wrong");
}

// The library checks the CRC only when it is asked for a byte beyond the end.
static uint8_t *unpack_rest(const Member *member)
{
    const int64_t start_bytes = member->start_bytes;
    const int64_t rest_bytes = member->size_bytes - start_bytes;
    uint8_t *bytes = host_alloc_bulk(member->size_bytes), beyond = 0;
    if (!bytes) {
        diag_invalid(member->diag, member->site, "the host has no room to unpack %" PRId64 " bytes",
                     member->size_bytes);
        return NULL;
    }
    memcpy(bytes, member->start, (size_t)start_bytes);
    if (unpack_bytes(member, bytes + start_bytes, rest_bytes, rest_bytes) &&
        unpack_bytes(member, &beyond, 1, 0))
        return bytes;
    host_free_bulk(bytes);
    return NULL;
}

// Close the member whether or not this succeeds.
static bool open_member(Member *member, zip_t *archive, uint64_t index, SavedArray *array)
{
    zip_stat_t status;
    if (zip_stat_index(archive, index, 0, &status) == 0)
        member->file = zip_fopen_index(archive, index, 0);
    if (!member->file) {
        diag_invalid(member->diag, member->site, "cannot unpack the array (%s)",
                     zip_strerror(archive));
        return false;
    }
    member->size_bytes = status.size > INT64_MAX ? INT64_MAX : (int64_t)status.size;
    member->start_bytes = min_i64(member->size_bytes, NPY_HEADER_LIMIT_BYTES);
    member->start = mem_alloc((size_t)member->start_bytes, 1);
    const bool ok = unpack_bytes(member, member->start, member->start_bytes, member->start_bytes) &&
                    npy_parse(member->start, (size_t)member->size_bytes, member->site.file, array,
                              member->diag);
    array->data = NULL;
    return ok;
}

static void close_member(Member *member)
{
    free(member->start);
    if (member->file)
        zip_fclose(member->file);
}

bool npz_describe(NpzArchive *archive, uint64_t index, const char *place, SavedArray *array,
                  Diag *diag)
{
    Member member = {.site = {place, 0}, .diag = diag};
    const bool ok = open_member(&member, archive, index, array);
    close_member(&member);
    return ok;
}

uint8_t *npz_unpack(NpzArchive *archive, uint64_t index, const char *place, const TensorType *type,
                    size_t *size_bytes, Diag *diag)
{
    Member member = {.site = {place, 0}, .diag = diag};
    SavedArray array;
    const bool suits = open_member(&member, archive, index, &array) &&
                       saved_array_check(&array, place, type, diag);
    uint8_t *bytes = suits ? unpack_rest(&member) : NULL;
    *size_bytes = (size_t)member.size_bytes;
    close_member(&member);
    return bytes;
}
