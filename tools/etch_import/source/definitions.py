"""Collects the header's types, names them, and makes one template of structs that differ little.

Until all are known, a type refers to another by a token.
"""

import re
from collections import defaultdict
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from string import ascii_uppercase, digits

from etch_import.graph.values import Scope
from etch_import.source.names import Namer, camel_case, identifier, is_number

# A longer type gets an alias.
LONGEST_IN_PLACE, LONGEST_ELEMENT = 72, 60


@dataclass(frozen=True)
class Definition:
    """A struct, or with `alias_of` another name for a type."""

    path: Scope  # of the first module that has this type
    alias_of: str = ""
    fields: Mapping[str, str] = field(default_factory=dict)
    call: str = ""  # its operator
    summary: str = ""  # of its steps, such as ConvRelu
    generic_call: str = ""  # the same for operands of any shape
    family: Hashable = (
        None  # structs of one family differ only in the types of members and operands
    )


def struct_text(name: str, fields: Mapping[str, str], call: str) -> str:
    # clang-format leaves the inside of the macro as it is.
    members = f",\n{' ' * len('  ETCH_MODULE(')}".join(f"({t}, {own})" for own, t in fields.items())
    first = f"  ETCH_MODULE({name}, {members}".partition("\n")[0]
    gap = " " if len(first) < 99 else f"\n{' ' * len('  ETCH_MODULE(')}"
    parts = [f"ETCH_MODULE({name},{gap}{members});" if fields else "", call]
    return f"struct {name} {{\n  " + "\n\n".join(filter(None, parts)) + "\n};"


def _words(path: Scope) -> list[str]:
    """A word for each module on the path, with its number in a list: "layers.2" is Layer2."""
    words: list[str] = []
    for before, name in zip(("0", *path), path, strict=False):
        if not is_number(name):
            words.append(camel_case(identifier(name, "block")))
        elif is_number(before):
            words.append(f"Block{name}")
        else:
            words[-1] = (words[-1].removesuffix("s") if len(before) > 1 else "Block") + name
    return words


class Definitions:
    def __init__(self, classes: Mapping[Scope, str], namer: Namer) -> None:
        self._classes, self._namer = classes, namer
        self._tokens: dict[Hashable, str] = {}
        self._definitions: dict[str, Definition] = {}
        self._spelled: dict[str, str] = {}

    def token_of(self, identity: Hashable) -> str | None:
        return self._tokens.get(identity)

    def add(self, identity: Hashable, definition: Definition) -> str:
        token = self._tokens.setdefault(identity, f"@{len(self._tokens)}@")
        self._definitions.setdefault(token, definition)
        return token

    def spelled(self, text: str) -> str:
        return re.sub(r"@\d+@", lambda token: self._spelled[token[0]], text)

    def _plain_name(self, definition: Definition) -> str:
        """Its class, or what it does if it is small and has only a number, or its module's name."""
        own = self._classes.get(definition.path, "Sequential")
        if own not in ("Sequential", "ModuleList", "ModuleDict"):
            return camel_case(identifier(own, "block"))
        return definition.summary or _words(definition.path)[-1].rstrip(digits)

    def _struct_name(self, definition: Definition) -> str:
        name = self._plain_name(definition)
        namesakes = [
            d for d in self._definitions.values() if d.fields and self._plain_name(d) == name
        ]
        fewest = min((set(d.fields) for d in namesakes), key=len)
        if len(further := set(definition.fields) - fewest) == 1 and fewest < set(definition.fields):
            name += "With" + camel_case(*further)
        words = [word.rstrip(digits) for word in _words(definition.path)]
        outer = [word + name for word in words[-2:-1] if not name.startswith(word)]
        return self._namer.take(name, *outer, *(name + letter for letter in ascii_uppercase[1:]))

    def _alias_name(self, path: Scope) -> str:
        """From the first list on, as in Stage1Layer0."""
        words = _words(path)
        numbered = next((k for k, name in enumerate(path) if is_number(name)), len(path))
        first = max(numbered - 1, 0)
        return self._namer.take(*(camel_case("_".join(words[k:])) for k in range(first, -1, -1)))

    def _template(self, family: list[Definition]) -> tuple[str, str, list[str]]:
        """Its name, its text, and the members whose types are its parameters."""
        first = family[0]
        name = self._struct_name(first)
        varying = [own for own in first.fields if len({d.fields[own] for d in family}) > 1]
        shared = (self.spelled(text) for own, text in first.fields.items() if own not in varying)
        namer = Namer({name, *first.fields, *re.findall(r"\w+", " ".join(shared))})
        parameters = {
            own: namer.take(camel_case(own), camel_case(f"{own}_type")) for own in varying
        }
        fields = {own: parameters.get(own) or self.spelled(t) for own, t in first.fields.items()}
        head = (
            f"template <{', '.join(f'class {p}' for p in parameters.values())}>\n"
            if varying
            else ""
        )
        return name, head + struct_text(name, fields, first.generic_call), varying

    def paragraphs(self) -> list[str]:
        families: dict[Hashable, list[Definition]] = defaultdict(list)
        for definition in self._definitions.values():
            families[definition.family or id(definition)].append(definition)
        templates: dict[Hashable, tuple[str, list[str]]] = {}
        found = []
        for token, definition in self._definitions.items():
            fields = {own: self.spelled(text) for own, text in definition.fields.items()}
            text, family = self.spelled(definition.alias_of), definition.family or id(definition)
            if len(families[family]) > 1:
                if family not in templates:
                    name, paragraph, varying = self._template(families[family])
                    templates[family] = name, varying
                    found.append(paragraph)
                name, varying = templates[family]
                text = f"{name}<{', '.join(fields[own] for own in varying)}>" if varying else name
            if not text:
                text = self._struct_name(definition)
                found.append(struct_text(text, fields, definition.call))
            elif len(text) > (
                LONGEST_ELEMENT if is_number(definition.path[-1]) else LONGEST_IN_PLACE
            ):
                name = self._alias_name(definition.path)
                found.append(f"using {name} = {text};")
                text = name
            self._spelled[token] = text
        return found
