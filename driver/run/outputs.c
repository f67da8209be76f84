#include "driver/run/outputs.h"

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

bool outputs_write(const char *folder, const char *name, const HostTensor *contents, Diag *diag)
{
    char *path = mem_printf("%s/%s.npy", folder, name);
    const bool ok = tensor_file_write(path, contents, diag);
    free(path);
    return ok;
}
