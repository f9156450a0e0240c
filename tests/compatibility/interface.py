"""Holds the libraries' exports and the headers' declarations to the list in interface.txt.

Usage: interface.py CLANG HEADERS LIBKGEN LIBKGEN_RUNTIME
"""

import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

CLANG, HEADERS, LIBRARY, RUNTIME = sys.argv[1:]
LIST = Path(__file__).with_name("interface.txt")
SOURCE = "#include <kgen/dlpack.h>\n#include <kgen/kgen.h>\n#include <stdio.h>\n"
# Callers allocate these, or index arrays of them, and they have no struct_size.
FIXED = "axes cache_removed extent location signature_dim signature_tensor tensor value"


def output(*command, given=""):
    return subprocess.check_output(command, input=given, text=True)


def clang(*flags, source=SOURCE):
    return output(CLANG, "-std=c11", f"-I{HEADERS}", *flags, "-x", "c", "-", given=source)


def exports(library):
    return output("nm", "--dynamic", "--defined-only", "--just-symbols", library).split()


def numbers(declarations):
    """Lines with a place for a number, and the C expression that gives it."""
    for node in declarations:
        name = node["name"]
        for part in node.get("inner", []):
            if part["kind"] == "EnumConstantDecl":
                yield f"constant {part['name']}: %lld", part["name"]
            elif part["kind"] == "FieldDecl":
                field, kind = part["name"], part["type"]["qualType"]
                yield f"field {name}.{field}: at %lld, {kind}", f"offsetof(struct {name}, {field})"
        if node["kind"] == "RecordDecl" and node.get("completeDefinition"):
            yield f"size {name}: %lld", f"sizeof(struct {name})"
    for name in re.findall(r"#define (KGEN_(?!API|VERSION)\w+) \S", clang("-E", "-dM")):
        yield f"constant {name}: %lld", name


def present():
    tree = json.loads(clang("-fsyntax-only", "-Xclang", "-ast-dump=json"))
    ours = [node for node in tree["inner"] if node.get("name", "").startswith("kgen_")]
    types = {node["name"]: node["type"]["qualType"] for node in ours if "type" in node}
    lines = {f"libkgen {name}: {types.get(name)}" for name in exports(LIBRARY)}
    lines |= {f"libkgen-runtime {name}" for name in exports(RUNTIME)}
    for name in (node["name"] for node in ours if node["kind"] == "TypedefDecl"):
        lines.add(f"type {name}: {types[name]}")
    body = "".join(f'printf("{line}\\n", (long long){value});' for line, value in numbers(ours))
    with tempfile.TemporaryDirectory() as folder:
        clang("-o", f"{folder}/numbers", source=f"{SOURCE}int main(void) {{ {body} }}")
        return lines | set(output(f"{folder}/numbers").splitlines())


def breaks(old, new):
    for line in sorted(old - new):
        if not line.startswith("size "):
            yield f"removed or changed: {line}"
    sizes = dict(re.findall(r"size (\w+): (\d+)", "\n".join(old)))
    for name, field, offset in re.findall(r"field (\w+)\.(\w+): at (\d+)", "\n".join(new - old)):
        if name.removeprefix("kgen_") in FIXED.split() and name in sizes:
            yield f"{name} cannot grow, but has the new field {field}"
        elif int(offset) < int(sizes.get(name, 0)):
            yield f"{name}.{field} must start at byte {sizes[name]} or later, past the old padding"


def main():
    old, new = set(LIST.read_text().splitlines() if LIST.exists() else []), present()
    if faults := list(breaks(old, new)):
        sys.exit("\n".join([*faults, "This breaks programs built against an earlier release."]))
    if os.environ.get("KGEN_REFRESH"):
        LIST.write_text("".join(f"{line}\n" for line in sorted(new)))
    elif new != old:
        print(*(f"added: {line}" for line in sorted(new - old)), sep="\n")
        sys.exit("To keep these for good, run: KGEN_REFRESH=1 scripts/test -R compatibility")


main()
