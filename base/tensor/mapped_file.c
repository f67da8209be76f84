#include "base/tensor/mapped_file.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static bool map_descriptor(MappedFile *file, int descriptor, Site site, Diag *diag)
{
    struct stat status;
    if (fstat(descriptor, &status) != 0 || !S_ISREG(status.st_mode))
        return diag_invalid(diag, site, "cannot read the tensor file: it is not a regular file");
    if (status.st_size == 0)
        return diag_invalid(diag, site, "the file is empty");
    const void *bytes = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    if (bytes == MAP_FAILED)
        return diag_invalid(diag, site, "cannot read the tensor file: %s", strerror(errno));
    *file = (MappedFile){bytes, (size_t)status.st_size};
    return true;
}

// A clone made without Git LFS has a few lines of text in the place of each large file.
static bool is_lfs_pointer(const MappedFile *file)
{
    static const char start[] = "version https://git-lfs";
    return file->size_bytes >= strlen(start) && memcmp(file->bytes, start, strlen(start)) == 0;
}

bool mapped_file_open(MappedFile *file, const char *path, Diag *diag)
{
    const Site site = {path, 0};
    *file = (MappedFile){0};
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK); // A FIFO must not hang.
    if (descriptor < 0)
        return diag_invalid(diag, site, "cannot read the tensor file: %s", strerror(errno));
    const bool ok = map_descriptor(file, descriptor, site, diag);
    close(descriptor);
    if (!ok || !is_lfs_pointer(file))
        return ok;
    mapped_file_close(file);
    return diag_invalid(diag, site, "this is a Git LFS pointer; fetch the data with git lfs pull");
}

void mapped_file_close(MappedFile *file)
{
    if (file->bytes)
        munmap((void *)file->bytes, file->size_bytes);
    *file = (MappedFile){0};
}
