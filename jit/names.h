/* The names that jitgemm gives to what is in a cache. It removes or imports nothing else. */
#ifndef JIT_NAMES_H
#define JIT_NAMES_H

enum { NAME_SIZE = 320 };

enum name_kind {
    NAME_FOREIGN,
    NAME_FOLDER,
    NAME_CUBIN,  /* cubins/<recipe>/<compiler>.cubin */
    NAME_PIN,    /* cubins/<recipe>/<compiler>.pin: empty; keeps that cubin from eviction */
    NAME_RECORD, /* records/<GPU>/<bucket>/<sizes>.json */
    NAME_MARK,   /* architectures/<arch>: empty; see jit/native.h */
    NAME_DRAFT,  /* a file's name with .<16 hex digits>.tmp, while it is written */
};

struct name {
    char text[NAME_SIZE];
};

enum name_kind name_kind(const char *name);

/* The name of a cubin's pin. */
struct name name_of_pin(const char *cubin);

#endif
