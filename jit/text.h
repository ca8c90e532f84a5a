/* Builds a string in a fixed buffer. */
#ifndef JIT_TEXT_H
#define JIT_TEXT_H

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* What does not fit is cut off. */
__attribute__((format(printf, 3, 4))) static inline void text_append(char *text, size_t size,
                                                                     const char *format, ...)
{
    size_t used = strlen(text);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text + used, size - used, format, arguments);
    va_end(arguments);
}

#endif
