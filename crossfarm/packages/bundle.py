"""One .tar.gz for several ABIs."""

from collections.abc import Sequence
from pathlib import Path

from crossfarm.packages.contents import json_file, tree, under
from crossfarm.packages.parts import BundleInfo, Part, common_headers, in_order
from crossfarm.packages.tarball import write_contents


def write_bundle(parts: Sequence[Part], info: BundleInfo, top: str, out: Path) -> None:
    """Each package whole in <abi>/, with jniLibs/ and, if all ABIs share them, include/."""
    parts = in_order(parts)
    contents: dict[str, Path | bytes] = {**parts[0].licences()}
    contents["manifest.json"] = json_file(info.manifest)
    contents |= under("include", common_headers(parts, info) or {})
    for part in parts:
        contents |= under(part.target.abi, tree(part.folder))
        if part.target.os == "android":
            contents |= under(f"jniLibs/{part.target.abi}", part.jni_libraries(info))
    write_contents(contents, top, out)
