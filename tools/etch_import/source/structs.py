"""Gives each module a type: a struct, a `std::array` or an `nn::Sequential`. Equal ones share it."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import groupby

from etch_import.graph.values import Scope
from etch_import.source.calls import weightless_layer
from etch_import.source.functions import Function, FunctionWriter, Surroundings
from etch_import.source.grouping import Schedule
from etch_import.source.members import Member
from etch_import.source.names import Namer, camel_case, identifier

MAX_MEMBERS = 40  # of an ETCH_MODULE
MAX_OPERANDS = 6  # with more, the caller runs a module's steps itself, unless it is one of a list
MAX_GAP = 4  # of the places in an nn::Sequential that are left to nn::Identity


def _is_number(name: str) -> bool:
    return name.isascii() and name.isdecimal() and len(name) < 8 and name == str(int(name))


def _is_list(module: Member) -> bool:
    return bool(module.children) and all(map(_is_number, module.children))


def _runs(module: Member) -> list[list[Member]]:
    """The elements of a list in order, with neighbouring equal modules together."""
    elements = sorted(module.children.values(), key=lambda child: int(child.path[-1]))
    together = groupby(elements, lambda child: child.type if child.children else id(child))
    return [list(run) for _, run in together]


def _make_array(array: Member, elements: list[Member]) -> None:
    array.children = {element.path[-1]: element for element in elements}
    array.type, array.kind = f"std::array<{elements[0].type}, {len(elements)}>", elements[0].kind + "s"
    for position, element in enumerate(elements):
        element.parent, element.access, element.key = array, f"[{position}]", str(position)


class Structs:
    def __init__(
        self, around: Surroundings, schedule: Schedule, classes: Mapping[Scope, str], namer: Namer
    ) -> None:
        self.definitions: list[str] = []
        self._around, self._schedule, self._classes, self._namer = around, schedule, classes, namer
        self._names: dict[str, str] = {}  # of the types, by their definitions

    def define_model(self, root: Member, name: str, function: Function) -> None:
        for child in list(root.children.values()):
            self._give_type(child)
        whole = replace(function, steps=self._schedule.steps)
        self.definitions.append(self._struct_text(name, root, self._fields(root), whole))

    def _give_type(self, module: Member) -> None:
        """A list that fits no type is left without one, and its elements join its parent."""
        if not module.children:
            return
        for child in list(module.children.values()):
            self._give_type(child)
        function, numbered = self._schedule.function_of(module), _is_number(module.path[-1])
        if _is_list(module):
            elements = [element for run in _runs(module) for element in run]
            has_own_steps = function is not None and any(not s.callee for s in function.steps)
            whole = [e.path[-1] for e in elements] == list(map(str, range(len(elements))))
            alike = whole and len({element.type for element in elements}) == 1
            if alike and not (has_own_steps and (numbered or not elements[0].children)):
                if len(elements) > 1 or elements[0].children:
                    return _make_array(module, elements)
            if function and self._make_sequential(module, function):
                return self._schedule.replace_by_call(module, function)
            if not numbered:
                return None
        if function and not numbered:
            forwards = len(function.steps) == 1 and function.steps[0].callee
            crowded = max(len(function.parameters), len(function.results)) > MAX_OPERANDS
            function = None if forwards or crowded else function
        self._make_struct(module, self._fields(module), function)
        return self._schedule.replace_by_call(module, function) if function else None

    def _make_sequential(self, module: Member, function: Function) -> bool:
        """Whether its steps are a chain of its elements in order, with room for the other ops."""
        chain = [*function.parameters, *(value for step in function.steps for value in step.outputs)]
        if len(chain) != len(function.steps) + 1 or function.results != chain[-1:]:
            return False
        if any(len(run) > 1 for run in _runs(module)):
            return False
        layers: list[str] = []
        for step, operand in zip(function.steps, chain, strict=False):
            callee, plain = step.callee, weightless_layer(step.value) if step.value else None
            if step.inputs[:1] != [operand] or step.outputs[0].op == "part":
                return False
            if callee and callee.parent is module and len(step.inputs) == 1:
                gap = int(callee.path[-1]) - len(layers)
                if not 0 <= gap <= MAX_GAP:
                    return False
                layers += [*["nn::Identity"] * gap, callee.type]
            elif plain and not callee:
                layers.append(self._around.spelling.template(*plain))
            else:
                return False
        if {step.callee for step in function.steps} - {None} != set(module.children.values()):
            return False
        for name, element in module.children.items():
            element.access, element.key = f".get<{name}>()", name
        module.needs_mode = any(element.needs_mode for element in module.children.values())
        module.kind, module.type = "block", f"nn::Sequential<{', '.join(layers)}>"
        if len(layers) > 1:
            if module.type not in self._names:
                self._names[module.type] = self._name_for(module)
                self.definitions.append(f"using {self._names[module.type]} = {module.type};")
            module.type = self._names[module.type]
        return True

    def _candidates(self, module: Member, prefix: str) -> Iterator[tuple[str, Member]]:
        """Its members with the names that they would like."""
        if not _is_list(module):
            for name, child in module.children.items():
                if child.type:
                    yield identifier(name, child.kind), child
                else:
                    yield from self._candidates(child, identifier(name, "block"))
            return
        for run in _runs(module):
            member, numbers = run[0], run[0].path[-1]
            if len(run) > 1:
                member, numbers = Member(module.path, module), f"{numbers}_to_{run[-1].path[-1]}"
                _make_array(member, run)
            yield f"{prefix or member.kind}_{numbers}", member

    def _fields(self, module: Member) -> dict[str, str]:
        """The types of its members by their names. Too many for one struct go into several."""
        members = list(self._candidates(module, ""))
        while len(members) > MAX_MEMBERS:
            parts = [members[k : k + MAX_MEMBERS] for k in range(0, len(members), MAX_MEMBERS)]
            members = [(f"part_{k}", Member((*module.path, "part"), module)) for k in range(len(parts))]
            for (_, holder), part in zip(members, parts, strict=True):
                self._make_struct(holder, self._adopt(holder, part), None)
        return self._adopt(module, members)

    def _adopt(self, module: Member, members: list[tuple[str, Member]]) -> dict[str, str]:
        namer = Namer(self._around.spelling.names.values())
        for wish, member in members:
            member.parent, member.key = module, namer.take(wish)
            member.access = "." + member.key
        return {member.key: member.type for _, member in members}

    def _name_for(self, module: Member) -> str:
        """Its class, or else its own name, if need be after its parent's."""
        words = [identifier(name, "block") for name in module.path if not _is_number(name)]
        if _is_number(module.path[-1]):
            words[-1:] = [words[-1].removesuffix("s") if words and len(words[-1]) > 2 else "block"]
        wishes = [camel_case(words[-1]), camel_case("_".join(words[-2:]))]
        if self._classes.get(module.path, "ModuleList") not in ("Sequential", "ModuleList"):
            wishes = [camel_case(identifier(self._classes[module.path].capitalize()[:1] + self._classes[module.path][1:], "block"))]
        return self._namer.take(*wishes)

    def _make_struct(self, module: Member, fields: dict[str, str], function: Function | None) -> None:
        unnamed = self._struct_text("", module, fields, function, plain=True)
        if unnamed not in self._names:
            self._names[unnamed] = self._name_for(module)
            self.definitions.append(self._struct_text(self._names[unnamed], module, fields, function))
        module.type = self._names[unnamed]

    def _struct_text(
        self, name: str, module: Member, fields: dict[str, str], function: Function | None, plain: bool = False
    ) -> str:
        # clang-format leaves the inside of the macro as it is.
        members = "".join(f",\n              ({type}, {field})" for field, type in fields.items())
        parts = [f"ETCH_MODULE({name}{members.replace(chr(10) + ' ' * 13, '', 1)});"] if fields else []
        if function:
            around = replace(self._around, variables=None) if plain else self._around
            parts.append(FunctionWriter(around, module, set(fields), function).text())
        return f"struct {name} {{\n  " + "\n\n".join(parts) + "\n};"
