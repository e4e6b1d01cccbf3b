"""MkDocs hooks that bring the examples and the changelog, from outside docs/, into the site."""

from pathlib import Path
from typing import Any

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files

ROOT = Path(__file__).parents[1]


def on_files(files: Files, config: MkDocsConfig) -> Files:
    for path in [ROOT / "CHANGELOG.md", *ROOT.glob("examples/*.*")]:
        name = path.relative_to(ROOT).as_posix()
        files.append(File(name, str(ROOT), config.site_dir, config.use_directory_urls))
    return files


def on_page_markdown(markdown: str, **_: Any) -> str:
    """In the site, the examples lie one folder closer than in the repository."""
    return markdown.replace("](../../examples/", "](../examples/")
