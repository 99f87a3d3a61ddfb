"""Turns names from a file into valid and distinct C++ identifiers."""

import re
import unicodedata
from collections.abc import Iterable

KEYWORDS = """
alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t
char32_t class co_await co_return co_yield compl concept const const_cast consteval constexpr
constinit continue decltype default delete do double dynamic_cast else enum explicit export extern
false float for friend goto if import inline int long module mutable namespace new noexcept not
not_eq nullptr operator or or_eq private protected public register reinterpret_cast requires return
short signed sizeof static static_assert static_cast struct switch template this thread_local throw
true try typedef typeid typename typeof union unsigned using virtual void volatile wchar_t while xor
xor_eq
"""
# Those of the C library that are not in capitals. Names in capitals are made small instead.
MACROS = """
alloca assert assert_perror be16toh be32toh be64toh errno htobe16 htobe32 htobe64 htole16 htole32
htole64 i386 issubnormal le16toh le32toh le64toh linux math_errhandling offsetof pthread_cleanup_pop
pthread_cleanup_pop_restore_np pthread_cleanup_push pthread_cleanup_push_defer_np sched_priority
stderr stdin stdout strdupa strndupa unix va_arg va_copy va_end va_start
"""
# What the source names without a namespace, and what etch looks for in a module.
IN_USE = """
AlignCorners BicubicMode BilinearMode CeilMode CircularMode CountIncludePad Dilation Eps Groups
IsCausal Kernel LinearMode NearestMode NoBias OutputPadding PadAfter PadBefore Padding Quantized
ReflectMode ReplicateMode Reverse Runtime Scalar Scale ScaleFactor Self Size Smallest State Stride
TanhApproximation Tensor bfloat16 boost data etch float16 hana_accessors_impl imported infinity init
keep_dims named nn std to_end
"""
RESERVED = frozenset(f"{KEYWORDS} {MACROS} {IN_USE}".split())
LONGEST = 64


def identifier(text: str, otherwise: str) -> str:
    """`otherwise` goes in front of a name that does not begin with a letter."""
    plain = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
    name = "_".join(re.findall(r"[A-Za-z0-9]+", plain))[:LONGEST].rstrip("_")
    if re.match(r"[A-Z0-9]+(_|$)|PRI|SCN", name):
        name = name.lower()
    if not name[:1].isalpha() or name.startswith("etch_"):
        return f"{otherwise}_{name}".rstrip("_")
    return name


def is_number(name: str) -> bool:
    """Whether a module with this name is an element of a list."""
    return re.fullmatch(r"0|[1-9][0-9]{0,6}", name) is not None


def camel_case(text: str) -> str:
    name = "".join(word[:1].upper() + word[1:] for word in text.split("_"))
    return name if len(name) == 1 or name != name.upper() else name.capitalize()


def snake_case(text: str) -> str:
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", text).lower()


class Namer:
    """Gives out each name once."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self.taken = set(taken)

    def is_free(self, name: str) -> bool:
        return name not in self.taken and name not in RESERVED

    def take(self, *wishes: str) -> str:
        """The first wish that is free, or else the last with a number."""
        base = wishes[-1]
        name = next(
            filter(self.is_free, [*wishes, *([base + "_"] if base in RESERVED else [])]), ""
        )
        number = 1
        while not name or not self.is_free(name):
            number += 1
            short = len(base) == 1 or (base[0].isupper() and not base[-1].isdigit())
            name = f"{base}{number}" if short else f"{base}_{number}"
        self.taken.add(name)
        return name
