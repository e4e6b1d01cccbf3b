"""A Griffe extension that turns the docstrings, which are written for `help()`, into Markdown."""

import re
from typing import Any

import griffe

# An example runs from its prompt to the next blank line.
EXAMPLE = re.compile(r"^>>> .*(\n.+)*", re.MULTILINE)
ARGUMENTS = re.compile(r"^([a-z_]+(?:, [a-z_]+)*): ", re.MULTILINE)


class AsMarkdown(griffe.Extension):
    def on_instance(self, *, obj: griffe.Object, **_: Any) -> None:
        if obj.docstring is not None:
            listed = ARGUMENTS.sub(r"- **\1**: ", obj.docstring.value)
            obj.docstring.value = EXAMPLE.sub(r"```pycon\n\g<0>\n```", listed)
