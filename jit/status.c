#include "jit/status.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static _Thread_local char last_failure[FAILURE_TEXT_SIZE];

void failure_set(const char *format, ...)
{
    char text[FAILURE_TEXT_SIZE] = "";
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    memcpy(last_failure, text, sizeof text);
}

const char *failure_text(void)
{
    return last_failure;
}

void failure_save(char saved[FAILURE_TEXT_SIZE])
{
    memcpy(saved, last_failure, strlen(last_failure) + 1);
}
