/* A cuDNN that has only a version: 9.$FAKE_CUDNN_MINOR.1. */
#include <cudnn.h>
#include <stdlib.h>

static int minor_version(void)
{
    const char *minor = getenv("FAKE_CUDNN_MINOR");
    return minor ? (int)strtol(minor, NULL, 10) : 0;
}

size_t cudnnGetVersion(void)
{
    return 90001 + 100 * (size_t)minor_version();
}

cudnnStatus_t cudnnGetProperty(libraryPropertyType type, int *value)
{
    *value =
        (int[]){[MAJOR_VERSION] = 9, [MINOR_VERSION] = minor_version(), [PATCH_LEVEL] = 1}[type];
    return CUDNN_STATUS_SUCCESS;
}
