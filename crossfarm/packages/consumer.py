"""Makes a package folder usable from CMake and pkg-config, wherever it is unpacked."""

from dataclasses import replace
from pathlib import Path, PurePath

from crossfarm.messages import Message
from crossfarm.packages import cmake_config, pkg_config
from crossfarm.packages.contents import inside, tree
from crossfarm.packages.interface import Interface
from crossfarm.packages.libraries import CannotPackage, libraries_to_link
from crossfarm.packages.relocation import relocate


def add_consumer_files(folder: Path, interface: Interface) -> None:
    """A config or .pc file that the project installed under the same name is kept instead."""
    if interface.install_prefix:
        relocate(folder, PurePath(interface.install_prefix))
    # CMake refuses an imported target whose include folder does not exist.
    present = [name for name in interface.include_dirs if (folder / name).is_dir()]
    interface = replace(interface, include_dirs=present)
    libraries = libraries_to_link(folder, interface.lib_dir, interface.libraries)
    name, installed = interface.name, {path.name for path in tree(folder).values()}
    if installed.isdisjoint({f"{name}Config.cmake", f"{name.lower()}-config.cmake"}):
        stem = f"lib/cmake/{name}/{name}Config"
        _write(folder, f"{stem}.cmake", cmake_config.config(interface, libraries))
        _write(folder, f"{stem}Version.cmake", cmake_config.config_version(interface))
    if f"{name}.pc" not in installed:
        _write(folder, f"lib/pkgconfig/{name}.pc", pkg_config.pc_file(interface, libraries))


def _write(folder: Path, name: str, text: str) -> None:
    path = inside(folder, folder / name)
    if path is None:
        raise CannotPackage(
            Message("The build left a link that leads {name} out of the package.", name=name)
        )
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, "utf-8")
