"""The examples in docs/, for tests that run them."""

import re

from tests.support.machine import PROJECT


def code_blocks(page, language):
    text = (PROJECT / "docs" / page).read_text("utf-8")
    return re.findall(rf"^```{language}\n(.*?)^```$", text, re.MULTILINE | re.DOTALL)


def example_lines(start):
    """The examples in the README and docs/ that begin so, less their comments."""
    pages = [PROJECT / "README.md", *sorted((PROJECT / "docs").rglob("*.md"))]
    text = "\n".join(page.read_text("utf-8") for page in pages)
    blocks = re.findall(r"^```sh\n(.*?)^```$|^    (\S.*?)$", text, re.MULTILINE | re.DOTALL)
    lines = (line.removeprefix(".venv/bin/") for b in blocks for line in "".join(b).splitlines())
    found = [re.sub(r" +# .*", "", line) for line in lines if line.startswith(start)]
    assert found, f"no example begins with {start}"
    return list(dict.fromkeys(found))
