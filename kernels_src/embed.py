"""Writes the kernel sources into a C file: embed.py OUTPUT ROOT FILE..."""

import sys
from pathlib import Path

BYTES_PER_LINE = 24


def array(name: str, data: bytes) -> str:
    """A NUL-terminated array, since C11 promises string literals of only 4095 characters."""
    data += b"\0"
    lines = (data[at : at + BYTES_PER_LINE] for at in range(0, len(data), BYTES_PER_LINE))
    body = "".join("    " + "".join(f"{byte}," for byte in line) + "\n" for line in lines)
    return f"static const unsigned char {name}[] = {{\n{body}}};\n"


def main() -> None:
    output, root, *files = (Path(argument).resolve() for argument in sys.argv[1:])
    text = '#include "jit/recipe.h"\n\n#include <stddef.h>\n\n'
    text += "".join(array(f"text{i}", file.read_bytes()) for i, file in enumerate(files))
    text += "\nconst struct source embedded_sources[] = {\n"
    for i, file in enumerate(files):
        text += f'    {{"{file.relative_to(root)}", (const char *)text{i}}},\n'
    output.write_text(text + "    {NULL, NULL},\n};\n")


if __name__ == "__main__":
    main()
