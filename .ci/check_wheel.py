"""Checks that a wheel holds every file of the package and every kernel, and nothing else."""

import sys
import zipfile
from pathlib import Path

files = (path.relative_to("src") for path in Path("src/socialcausal").rglob("*") if path.is_file())
expected = {path.as_posix() for path in files if path.suffix not in (".pyc", ".so")}
modules = ["_cython", *(f"{path.parent.name}/{path.stem}" for path in Path("src/_core").glob("*/*.pyx"))]
expected |= {f"socialcausal/_core/{name}.abi3.so" for name in modules}

with zipfile.ZipFile(sys.argv[1]) as wheel:
    held = {name for name in wheel.namelist() if ".dist-info/" not in name and not name.endswith("/")}

if held != expected:
    sys.exit(f"the wheel lacks {sorted(expected - held)}, and should not hold {sorted(held - expected)}")
print(f"The wheel holds the {len(held)} files that it should.")
