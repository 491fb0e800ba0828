"""The library objects that CPython may be asked about, since no use of them changes anything."""

import sys
from typing import Any

from runner.managed.identity import library_name, method_parts

_MODULES = ("math", "cmath", "unicodedata", "binascii", "base64")
_CLASSES = frozenset(
    {"str", "bytes", "int", "float", "re.Pattern", "re.Match", "re.RegexFlag", "ellipsis", "object"}
    | {f"ipaddress.IPv{version}{sort}" for version in (4, 6) for sort in ("Address", "Network")}
    | {f"datetime.{name}" for name in ("date", "time", "datetime", "timedelta", "timezone")}
    | {
        "decimal.Decimal",
        "_struct.Struct",
        "types.UnionType",
        "datetime.IsoCalendarDate",
        "string.Template",
        "uuid.UUID",
        "time.struct_time",
        "zoneinfo.ZoneInfo",
        "calendar._localized_month",
        "calendar._localized_day",
    }
)
_WITH_ATTRIBUTES = ("string.", "ipaddress.")
"""One of these may have been given a function of the script's in place of a method."""
_PRIVATE_CLASSES = frozenset({"_hashlib.HASH", "_blake2.blake2b", "_blake2.blake2s"})
"""These change, which is harmless if managed code has made the object itself."""
_FUNCTIONS = frozenset(
    {"bin", "hex", "oct", "ascii"}
    | {f"zlib.{name}" for name in ("crc32", "adler32", "compress", "decompress")}
    | {"re.escape", "string.capwords", "html.unescape", "shlex.split", "ast.literal_eval"}
    | {"email.utils.parseaddr", "email.utils.parsedate_to_datetime", "uuid.uuid3", "uuid.uuid5"}
    | {f"_struct.{name}" for name in ("pack", "unpack", "unpack_from", "calcsize")}
    | {f"time.{name}" for name in ("time", "perf_counter", "monotonic", "process_time")}
    | {f"time.{name}" for name in ("gmtime", "localtime", "mktime", "strftime", "strptime")}
    | {f"calendar.{name}" for name in ("isleap", "monthrange", "weekday", "timegm")}
    | {f"_hashlib.openssl_{name}" for name in ("md5", "sha1", "sha256", "sha512", "sha3_256")}
    | {f"statistics.{name}" for name in ("quantiles", "mode", "multimode", "geometric_mean")}
    | {f"statistics.{name}" for name in ("correlation", "covariance", "harmonic_mean")}
    | {"_statistics._normal_dist_inv_cdf", "hashlib.__hash_new"}
    | {f"posixpath.{name}" for name in ("join", "basename", "dirname", "split", "splitext")}
    | {"posixpath.normpath", "fnmatch.fnmatch", "fnmatch.fnmatchcase", "shlex.quote"}
    | {"ipaddress.ip_address", "ipaddress.ip_network", "sys.getrecursionlimit"}
    | _PRIVATE_CLASSES
)
COMMON_ATTRIBUTES = frozenset(
    {"year", "month", "day", "hour", "minute", "second", "days", "seconds", "date", "time"}
    | {"start", "stop", "step", "real", "imag", "numerator", "denominator", "size", "args"}
)
"""Those of such objects, and of builtin ones, that a script's classes often have too."""
_LIGHT = (
    "math.",
    "time.",
    "str",
    "int",
    "float",
    "bytes",
    "bin",
    "hex",
    "oct",
    "ellipsis",
    "object",
)


def has_pure_class(value: Any) -> bool:
    """Whether every object of its class is pure."""
    class_ = type(value)
    name = library_name(class_) or ""
    return name in _CLASSES and not (may_hold_code(class_) or name.startswith(_WITH_ATTRIBUTES))


def is_pure(value: Any) -> bool:
    if (class_name := library_name(type(value)) or "") in _CLASSES:
        if class_name.startswith(_WITH_ATTRIBUTES):
            return all(map(_is_inert, getattr(value, "__dict__", {}).items()))
        zone = value.tzinfo if may_hold_code(type(value)) else None
        return zone is None or has_pure_class(zone)
    if parts := method_parts(value):
        return is_pure(parts[1])
    name = library_name(value) or ""
    owner = name.rpartition(".")[0].replace("object", "")
    return name in _FUNCTIONS or name in _CLASSES or owner in _CLASSES or owner in _MODULES


def _is_inert(attribute: tuple[str, object]) -> bool:
    name, value = attribute
    return type(value) is str if name == "template" else not callable(value)


def is_pure_result(value: object) -> bool:
    if isinstance(value, BaseException):
        return isinstance(value, Exception) and not isinstance(value, _NOT_THE_SCRIPTS)
    return is_pure(value) or library_name(type(value)) in _PRIVATE_CLASSES


def is_heavy(value: object) -> bool:
    """Whether a pure object's work is likely to outweigh the loop's own."""
    return not (library_name(value) or library_name(type(value)) or "").startswith(_LIGHT)


_NOT_THE_SCRIPTS = (Warning, RecursionError, MemoryError, TypeError, AttributeError)
"""CPython might not have raised these, had it been given the script's own objects."""


def may_hold_code(class_: type) -> bool:
    datetime = sys.modules.get("datetime")
    return datetime is not None and class_ in (datetime.datetime, datetime.time)
