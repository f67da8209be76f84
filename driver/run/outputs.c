#include "driver/run/outputs.h"

#include "base/file.h"
#include "base/tensor/tensor_file.h"

#include <errno.h>
#include <sys/stat.h>

bool outputs_make_folder(const char *folder, Diag *diag)
{
    char *prefix = mem_printf("%s/", folder);
    int cause = 0;
    for (char *slash = strchr(prefix + 1, '/'); slash && !cause; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (mkdir(prefix, 0777) != 0 && errno != EEXIST)
            cause = errno;
        *slash = '/';
    }
    struct stat status;
    if (!cause && stat(prefix, &status) != 0)
        cause = errno;
    free(prefix);
    return !cause || diag_invalid(diag, (Site){folder, 0}, "cannot make the outputs folder: %s",
                                  strerror(cause));
}

static char *file_of(const char *folder, const char *name)
{
    return mem_printf("%s/%s.npy", folder, name);
}

bool outputs_would_replace(const char *folder, const char *name, const char *path)
{
    char *file = file_of(folder, name);
    const bool is_same = is_same_file(file, path);
    free(file);
    return is_same;
}

bool outputs_write(const char *folder, const char *name, const HostTensor *contents, Diag *diag)
{
    char *path = file_of(folder, name);
    const bool ok = tensor_file_write(path, contents, diag);
    free(path);
    return ok;
}
