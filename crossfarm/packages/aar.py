"""An Android library archive: jni/<abi>/ for the app to pack, and Prefab for it to link."""

import io
import re
import shutil
import stat
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import IO

from crossfarm.packages.contents import FIXED_TIME, Contents, files, json_file, under
from crossfarm.packages.parts import BundleInfo, Part, in_order
from crossfarm.packages.prefab import prefab_contents
from crossfarm.targets import MIN_API_LEVEL

_MANIFEST = """\
<?xml version="1.0" encoding="utf-8"?>
<manifest xmlns:android="http://schemas.android.com/apk/res/android" package="{package}">
    <uses-sdk android:minSdkVersion="{api_level}" />
</manifest>
"""
_UNIX = 3


def write_aar(parts: Sequence[Part], info: BundleInfo, out: Path) -> None:
    parts = in_order(parts)
    contents: dict[str, Path | bytes] = {
        "AndroidManifest.xml": _android_manifest(info),
        # Older Android Gradle plugins require these two, even empty.
        "classes.jar": _empty_jar(),
        "R.txt": b"",
        "META-INF/manifest.json": json_file(info.manifest),
        **under("META-INF", parts[0].licences()),
        **under("libs", _jars(parts[0])),
        **under("prefab", prefab_contents(parts, info)),
    }
    for part in parts:
        contents |= under(f"jni/{part.target.abi}", part.jni_libraries(info))
    with out.open("wb") as file:
        _write_zip(contents, file)


def _android_manifest(info: BundleInfo) -> bytes:
    # The prefix keeps a name such as "3d" or "native" a legal Java package.
    package = "crossfarm.lib" + re.sub(r"\W", "_", info.name, flags=re.ASCII)
    return _MANIFEST.format(package=package, api_level=info.api_level or MIN_API_LEVEL).encode()


def _jars(part: Part) -> dict[str, Path]:
    """The Java side of a JNI library, if the project built one. A demo's Gradle is not that."""
    jars = {Path(n).name: file for n, file in files(part.folder).items() if n.endswith(".jar")}
    return {name: file for name, file in jars.items() if name != "gradle-wrapper.jar"}


def _empty_jar() -> bytes:
    jar = io.BytesIO()
    _write_zip({}, jar)
    return jar.getvalue()


def _write_zip(contents: Contents, file: IO[bytes]) -> None:
    with zipfile.ZipFile(file, "w") as archive:
        for name, content in sorted(contents.items()):
            entry = zipfile.ZipInfo(name, FIXED_TIME.timetuple()[:6])
            entry.compress_type, entry.create_system = zipfile.ZIP_DEFLATED, _UNIX
            entry.external_attr = (stat.S_IFREG | 0o644) << 16
            if isinstance(content, bytes):
                archive.writestr(entry, content)
                continue
            entry.file_size = content.stat().st_size  # Decides whether it needs Zip64.
            with content.open("rb") as source, archive.open(entry, "w") as member:
                shutil.copyfileobj(source, member)
