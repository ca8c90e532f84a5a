/* SASS from a cubin, through NVIDIA's tools. */
#ifndef TOOLS_INSPECT_DISASSEMBLER_H
#define TOOLS_INSPECT_DISASSEMBLER_H

#include "jit/compiler.h"

enum sass_detail {
    SASS_PLAIN,
    SASS_LINES,     /* with the places in the source that a cubin with line information names */
    SASS_REGISTERS, /* with a chart of the registers that each instruction reads and writes */
};

/* Runs JITGEMM_DISASSEMBLER, else nvdisasm, else cuobjdump, which gives only SASS_PLAIN. The caller
 * frees the text. STATUS_UNSUPPORTED if no program that will do is there. */
status disassemble(const struct compilation *parts, enum sass_detail detail, char **sass);

#endif
