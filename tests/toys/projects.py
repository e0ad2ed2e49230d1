"""Small projects on disk, laid out as people lay out their games."""

import sys
import textwrap

from sparring import import_paths, plugins, user_code
from sparring.runs import user_files


def write(folder, files):
    for name, text in files.items():
        (file := folder / name).parent.mkdir(parents=True, exist_ok=True)
        file.write_text(textwrap.dedent(text))
    return folder


def forget(folder, path):
    """Undo what this process has done to import the code in a folder. `path` is its earlier `sys.path`."""
    for name, module in list(sys.modules.items()):
        known = getattr(module, "__dict__", {})
        if str(folder) in f"{known.get('__file__')} {getattr(known.get('__path__'), '_path', '')}":
            del sys.modules[name]
    sys.path[:] = path
    sys.path_importer_cache.clear()
    for state in (
        import_paths._added,
        plugins.shipped.moves,
        user_code.named_packages,
        user_files._redirected,
    ):
        state.clear()
