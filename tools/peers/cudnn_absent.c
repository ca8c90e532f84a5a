/* Stands in for the cuDNN peer in a build without it, as cublas_absent.c does. */
#include "tools/peers/cudnn.h"

status cudnn_load(const struct peer_library **library)
{
    *library = NULL;
    return FAIL(STATUS_UNSUPPORTED,
                "this command was built without it: install a C++ compiler, cuDNN and the wheel "
                "nvidia-cudnn-frontend, and build with -Dcudnn_frontend=FOLDER_OF_ITS_HEADERS");
}

status cudnn_attention_offer(const struct trial *trial, struct offer *offer)
{
    const struct peer_library *library = NULL;
    (void)trial;
    offer->count = 0;
    return cudnn_load(&library);
}

void cudnn_attention_withdraw(struct offer *offer)
{
    (void)offer;
}
