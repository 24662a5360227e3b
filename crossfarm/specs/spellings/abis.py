"""An ABI, and the system that its spelling points to."""

import re
from collections.abc import Collection, Mapping
from typing import Any

from crossfarm.errors import Refused
from crossfarm.messages import Message, shown
from crossfarm.specs.refusals import several_abis
from crossfarm.specs.spellings.words import read_word, refuse_apple, squeezed, table, text_of
from crossfarm.targets import TARGETS, Target, target_for
from crossfarm.typed import words_from

_SETTING = re.compile(r"^(?:abiFilters?|APP_ABI|(?:-D)?ANDROID_ABI)\b[ :+=]*", re.IGNORECASE)
_COMPILER_ENDING = re.compile(r"(?<=\w)-(?:gcc|g\+\+|clang|clang\+\+)?$")
_LEVEL_IN_A_TRIPLE = re.compile(r"(.+-android(?:eabi)?)([0-9]{2})", re.IGNORECASE)

ANDROID_ONLY = ("api_level", "stl")


def target_in(fields: Mapping[str, object], toolchain_systems: Collection[str] = ()) -> Target:
    """Where `os` is not given, the other fields and the toolchain may tell."""
    if "abi" not in fields:
        read_word("os", fields.get("os", "android"))  # No ABI would mend a wrong os.
        message = Message("Give an abi, such as arm64-v8a for a phone or armhf for 32-bit Linux.")
        raise Refused.because("abi", message)
    android = any(name in fields for name in ANDROID_ONLY) or "android" in toolchain_systems
    linux = "glibc" in fields or "linux" in toolchain_systems
    os = fields.get("os", "linux" if linux and not android else None)
    return read_target(fields["abi"], os, android_fields=android)


def read_target(abi: object, os: object = None, *, android_fields: bool = False) -> Target:
    """`android_fields` says that the request holds something which only Android has."""
    system = None if os is None else read_word("os", os)
    text = text_of("abi", abi)
    entry = _abi_entry(text)
    system = system or entry.get("os") or ("android" if android_fields else None)
    if android_fields and os is None and "android" in entry:
        system = "android"
    if system is None:
        message = Message(
            "{abi} is used by both android and linux, whose libraries differ. Set os to one.",
            abi=text,
        )
        raise Refused.because("os", message)
    if len(meanings := entry.get(system, ())) == 1:
        return target_for(system, meanings[0])
    names = ", ".join(meanings or entry["instead"])
    if meanings:
        message = Message("{abi} is ambiguous. Choose from: {names}.", abi=text, names=names)
    else:
        message = Message("{abi} is no {os} ABI. Use: {names}.", abi=text, os=system, names=names)
    raise Refused.because("abi", message)


def abi_implies_neon(abi: object) -> bool:
    return bool(_abi_entry(text_of("abi", abi)).get("neon"))


def level_in_abi(abi: object) -> str | None:
    """Clang's triples end in the API level, as aarch64-linux-android24 does."""
    found = _LEVEL_IN_A_TRIPLE.fullmatch(_bare(text_of("abi", abi)))
    return found[2] if found else None


def _bare(text: str) -> str:
    """Without the Gradle or make setting, or the compiler's name, that it was copied with."""
    return _COMPILER_ENDING.sub("", " ".join(words_from(_SETTING.sub("", text))))


def _known(text: str) -> dict[str, Any] | None:
    name = squeezed(found[1] if (found := _LEVEL_IN_A_TRIPLE.fullmatch(text)) else text)
    return next(
        (each for each in table()["abis"] if name in map(squeezed, each["spellings"])), None
    )


def _abi_entry(text: str) -> dict[str, Any]:
    bare = _bare(text)
    if entry := _known(bare):
        return entry
    refuse_apple("abi", text)
    if " " in bare and all(map(_known, bare.split())):
        raise Refused.because("abi", several_abis())
    names = ", ".join(dict.fromkeys(target.abi for target in TARGETS))
    message = Message("There is no ABI {abi}. Choose from: {names}.", abi=shown(text), names=names)
    raise Refused.because("abi", message)
