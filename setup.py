"""Builds each src/_core/area/x.pyx as socialcausal._core.area.x, against the stable ABI.

SOCIALCAUSAL_BASELINE=1 leaves out the vector paths. SOCIALCAUSAL_CHECKED=1 turns bounds checks on.
"""

import os
import sys
from pathlib import Path

import numpy
from Cython.Build import cythonize
from setuptools import Extension, setup

CORE = Path("src/_core")
INCLUDE = (CORE / "include").as_posix()
CHECKED = os.environ.get("SOCIALCAUSAL_CHECKED") == "1"

macros = [("Py_LIMITED_API", "0x030B0000"), ("NPY_NO_DEPRECATED_API", "NPY_2_0_API_VERSION")]
if os.environ.get("SOCIALCAUSAL_BASELINE") == "1":
    macros.append(("SC_BASELINE", "1"))

# These let loops with selects and square roots vectorize, and change no result. -ffast-math would.
VECTOR_FLAGS = ["-O3", "-fno-math-errno", "-fno-trapping-math", "-fopenmp-simd"]
LINE_NUMBERS = "-g1" if CHECKED else "-g0"

# Cython's memoryview code is most of a small kernel, so it is generated and compiled once, as this module.
SHARED = "_cython"

sources = {f"{path.parent.name}.{path.stem}": path for path in sorted(CORE.glob("*/*.pyx"))}
sources[SHARED] = CORE / f"{SHARED}.c"
extensions = [
    Extension(
        f"socialcausal._core.{name}",
        [source.as_posix()],
        depends=sorted(path.as_posix() for path in CORE.glob("*/*") if path.suffix in (".h", ".pxd")),
        include_dirs=[INCLUDE, source.parent.as_posix(), numpy.get_include()],
        define_macros=macros,
        extra_compile_args=["/O2"] if sys.platform == "win32" else [*VECTOR_FLAGS, LINE_NUMBERS],
        py_limited_api=True,
    )
    for name, source in sources.items()
]

setup(
    ext_modules=cythonize(
        extensions,
        build_dir="build/checked" if CHECKED else "build/cython",
        include_path=[INCLUDE],
        shared_utility_qualified_name=f"socialcausal._core.{SHARED}",
        compiler_directives={
            "language_level": 3,
            "boundscheck": CHECKED,
            "initializedcheck": CHECKED,
            "wraparound": False,
            "cdivision": True,
            "autotestdict": False,
            "auto_pickle": False,
        },
    ),
    options={"bdist_wheel": {"py_limited_api": "cp311"}, "build_ext": {"parallel": os.cpu_count()}},
)
