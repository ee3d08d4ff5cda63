"""Settings of the manual's site. docs/contributing.md says how to build it."""

import inspect
import re

from docutils import nodes
from sphinx import addnodes
from sphinx.util import logging

import socialcausal as sc
from socialcausal import errors

project = "socialcausal"
author = "The socialcausal contributors"
copyright = f"{author}, under the MIT licence"
release = sc.__version__

extensions = ["myst_parser", "numpydoc", "sphinx.ext.autodoc", "sphinx.ext.autosummary"]
templates_path = ["_templates"]
exclude_patterns = ["_templates"]

html_theme = "furo"
html_title = f"{project} {release}"
html_copy_source = False
smartquotes = False  # they would turn an option's two hyphens into a dash

myst_enable_extensions = ["colon_fence"]
myst_heading_anchors = 3  # the same anchors as on a repository host

default_role = "py:obj"
add_module_names = False
autodoc_typehints = "none"  # the docstrings give the types in words
numpydoc_show_class_members = False
toc_object_entries_show_parents = "hide"
# On macOS and Windows, these pages would overwrite those of the classes with the same names.
autosummary_filename_map = {
    f"{project}.{name}": f"{project}.{name}-function" for name in ("fit", "bots.exposure")
}

NAME = re.compile(r"(sc\.)?(?P<name>(?P<first>[A-Za-z]\w*)[\w.]*)(\(\))?")


def link_names(app, doctree):
    """Link code such as `sc.fit` or `Model.rank` to the reference, so that pages stay plain Markdown."""
    if app.env.docname.startswith("reference"):
        return
    for code in list(doctree.findall(nodes.literal)):
        found = NAME.fullmatch(code.astext())
        linked = isinstance(code.parent, nodes.reference | addnodes.pending_xref | nodes.title)
        if found and not linked and (found[1] or (found["first"].istitle() and found["first"] in sc.__all__)):
            target = f"socialcausal.{found['name']}"
            link = addnodes.pending_xref(refdomain="py", reftype="obj", reftarget=target)
            link["refwarn"] = bool(found[1])
            link += code.deepcopy()
            code.replace_self(link)


def check_reference(app, env):
    """Warn of each public name that reference.rst leaves out. One with two names needs only one page."""
    listed = env.domains["py"].objects
    for module in (sc, sc.bots, sc.readers, sc.whatif, sc.examples, errors):
        for name in getattr(module, "__all__", None) or [x for x in vars(module) if x[0] != "_"]:
            value = getattr(module, name)
            if inspect.ismodule(value) or not getattr(value, "__module__", project).startswith(project):
                continue
            home = sc if getattr(sc, name, None) is value else module
            if f"{home.__name__}.{name}" not in listed:
                logging.getLogger(__name__).warning(f"reference.rst lacks {home.__name__}.{name}")


def setup(app):
    app.connect("doctree-read", link_names)
    app.connect("env-check-consistency", check_reference)
