"""Text to copy: the commands that ask for a build, and the lines that use its library."""

import json
import shlex

from crossfarm.farm.links import API
from crossfarm.specs.names import top_folder
from crossfarm.specs.spec import Spec
from crossfarm.typed import boolean_from
from web.form.draft import OPTION, Draft

_SINGULAR_FLAGS = {"nets": "net", "operators": "operator"}


def cli_line(draft: Draft, base_url: str) -> str:
    words = ["crossfarm", "build", "--url", base_url]
    for name, value in draft.pairs():
        if name.startswith(OPTION):
            words += ["-D", f"{name.removeprefix(OPTION)}={value}"]
        elif name == "neon":
            words.append("--neon" if boolean_from(value) else "--no-neon")
        elif name == "rebuild":
            words += ["--rebuild"] if boolean_from(value) else []
        elif name == "bundle":
            words.append("--bundle")
        else:
            words += ["--" + _SINGULAR_FLAGS.get(name, name).replace("_", "-"), value]
    return shlex.join(words)


def curl_line(draft: Draft, base_url: str, *, with_token: bool) -> str:
    url = f"{base_url}{API}/{'bundles' if draft.is_bundle else 'builds'}"
    parts = [
        f"curl {shlex.quote(url)}",
        *(['-H "Authorization: Bearer $CROSSFARM_TOKEN"'] if with_token else []),
        "-H 'Content-Type: application/json'",
        f"-d {shlex.quote(json.dumps(draft.request().given(), ensure_ascii=False))}",
    ]
    return " \\\n  ".join(parts)


def cmake_lines(spec: Spec, folder: str | None = None) -> str:
    """`folder` is where the package was unpacked, if not in its own top folder."""
    # The NDK's toolchain file makes find_package ignore CMAKE_PREFIX_PATH.
    variable = "CMAKE_FIND_ROOT_PATH" if spec.os == "android" else "CMAKE_PREFIX_PATH"
    return (
        f'list(APPEND {variable} "${{CMAKE_CURRENT_SOURCE_DIR}}/{folder or top_folder(spec)}")\n'
        f"find_package({spec.recipe} CONFIG REQUIRED)\n"
        f"target_link_libraries(app PRIVATE {spec.recipe}::{spec.recipe})"
    )


def gradle_dependency(coordinates: str) -> str:
    return f'implementation("{coordinates}")'


def gradle_repository(base_url: str, *, with_token: bool) -> str:
    """In the Kotlin DSL, which new Android projects use."""
    lines = [f'url = uri("{base_url}/maven/")']
    if base_url.startswith("http:"):
        lines.append("isAllowInsecureProtocol = true")
    if with_token:
        lines += [
            "credentials(HttpHeaderCredentials::class) {",
            '    name = "Authorization"',
            '    value = "Bearer " + System.getenv("CROSSFARM_TOKEN")',
            "}",
            'authentication { create<HttpHeaderAuthentication>("header") }',
        ]
    return "\n".join(["maven {", *(f"    {line}" for line in lines), "}"])
