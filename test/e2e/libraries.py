"""The shared libraries of the coppice under test, for a root folder that is to run it."""

import re
import shutil
import subprocess
from pathlib import Path

from harness import COPPICE


def libraries():
    listing = subprocess.run(["ldd", COPPICE], capture_output=True, text=True).stdout
    return [Path(path) for path in re.findall(r"(/\S+) \(0x", listing)]


def copy_library(library, root):
    copy = root / library.relative_to("/")
    copy.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(library, copy)
    # ldd lists a file once, though it may be needed under several names, as OpenBLAS is.
    for alias in library.parent.glob("*.so.?"):
        if alias != library and alias.exists() and alias.samefile(library):
            (copy.parent / alias.name).symlink_to(copy.name)
