"""The WebAssembly back end: traced functions become data that a web page can run.

The passes and the code generator are those of the native back end.

- bundling.py: `bundle` traces and plans several functions, or says why one cannot run in a page.
- flushing.py: a last step for each update, which keeps slow, tiny numbers out of the Variables.
- layout.py: the one memory, in which all programs share each Variable.
- module.py: the kernels, and for each program a function that calls them in order.
- machine.js: loads a bundle in the page, and runs its programs.
"""

from .bundling import Function, bundle, packed

__all__ = ["Function", "bundle", "packed"]
