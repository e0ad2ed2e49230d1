"""These are Sphinx's settings for the manual, which `make docs` builds."""

from typing import Any

from sphinx.application import Sphinx

import sparring

project = "Sparring"
release = sparring.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
exclude_patterns = ["README.md"]  # index.md includes it.

html_theme = "furo"
html_title = "Sparring"
html_show_copyright = False
html_copy_source = False

myst_heading_anchors = 3  # Headings get the anchors that they have on GitHub, and links to them are checked.
default_role = "code"  # Docstrings mark code with single backticks, as Markdown does.
autodoc_member_order = "bysource"
autodoc_preserve_defaults = True
autodoc_typehints = "none"  # Most types are internal, and jaxtyping's run to several lines.


def link_to_the_sites_changelog(*event: Any) -> None:
    """In the repository the changelog lies outside `docs/`, and in the site it is a page."""
    text = event[-1]  # Both events end with a list that holds the page's text.
    text[0] = text[0].replace("../CHANGELOG.md)", "changelog.md)")


def setup(app: Sphinx) -> None:
    app.connect("source-read", link_to_the_sites_changelog)
    app.connect("include-read", link_to_the_sites_changelog)
