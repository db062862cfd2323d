import functools
import importlib.util
import sys

from helpers.paths import ROOT

EXAMPLES = ROOT / "examples"


@functools.cache
def load_example(relative_path):
    """Import a file under examples/ once, by its bare name."""
    path = EXAMPLES / relative_path
    spec = importlib.util.spec_from_file_location(path.stem, path)
    module = sys.modules[path.stem] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
