"""The short list: whose insides need no check."""

import os
import sys
from collections.abc import Iterable
from enum import Enum, auto

from runner.isolation import is_library


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Their own state is caches, or stands in `settings`. scikit-learn brings the last two.
LISTED_LIBRARIES = words("numpy scipy pandas sklearn dateutil joblib threadpoolctl")

# The same holds of these. A C module goes by its name without the underscore.
_STATELESS = words(
    """
    abc array ast base64 binascii bisect blake2 builtins bz2 cmath codecs collections compression
    contextlib contextvars copy copyreg csv dataclasses datetime decimal difflib elementtree
    encodings enum errno fnmatch fractions functools genericpath glob gzip hashlib heapq hmac
    inspect io itertools json keyword linecache lzma marshal math md5 numbers opcode operator
    pathlib pickle posixpath pprint pydecimal pyexpat random re reprlib sha1 sha2 sha256 sha3
    sha512 sre stat statistics string strptime struct textwrap tokenize traceback types typing
    unicodedata urllib warnings weakref weakrefset zlib zoneinfo zstd collections_abc py_warnings
    annotationlib
    """
)

# These reach the world, and do so only through what `outside` and `asides` guard.
_GUARDED = words(
    """
    asyncio concurrent ctypes frozen_importlib frozen_importlib_external gc imp importlib locale
    logging multiprocessing os posix selectors shutil signal sitebuiltins socket subprocess sys
    tempfile thread threading time
    """
)


class Standing(Enum):
    RUNNER = auto()
    TRUSTED = auto()
    """The user has vouched for it."""
    LISTED = auto()
    STANDARD = auto()
    """The rest of the standard library."""
    LIBRARY = auto()
    USER = auto()

    @property
    def is_checked(self) -> bool:
        return self in (Standing.STANDARD, Standing.LIBRARY, Standing.USER)

    @property
    def can_be_trusted(self) -> bool:
        return self in (Standing.STANDARD, Standing.LIBRARY)


def package_of(module: object) -> str:
    """The name for `--trust`, given a `__module__` or a module's `__name__`."""
    top = module.partition(".")[0] if type(module) is str else "__main__"
    return top.removeprefix("_") if top in sys.stdlib_module_names else top


def is_stateless(module: str) -> bool:
    return package_of(module) in _STATELESS or module.startswith("_codecs_")


class Packages:
    def __init__(self, trusted: Iterable[str]) -> None:
        self.trusted = frozenset(map(package_of, trusted))
        self._known: dict[str, Standing] = {}

    def standing(self, module: object) -> Standing:
        top = module.partition(".")[0] if type(module) is str else "__main__"
        if top not in self._known:
            self._known[top] = self._judge(top)
        return self._known[top]

    def _judge(self, top: str) -> Standing:
        if top == "runner":
            return Standing.RUNNER
        contents = getattr(sys.modules.get(top), "__dict__", {})
        file = contents.get("__file__")
        installed = file is not None and is_library(os.path.dirname(os.path.realpath(file)))
        # A file of the user's may bear the name of a listed package.
        standard = top in sys.stdlib_module_names and (installed or file is None)
        package = package_of(top)
        if standard and (is_stateless(top) or package in _GUARDED):
            return Standing.LISTED
        if top in LISTED_LIBRARIES and "__version__" in contents:
            return Standing.LISTED
        if package in self.trusted:
            return Standing.TRUSTED
        if standard:
            return Standing.STANDARD
        return Standing.LIBRARY if installed and top != "__main__" else Standing.USER
