"""Gives each module a type: a struct, a `std::array` or an `nn::Sequential`."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import groupby

from etch_import.source.calls import weightless_layer
from etch_import.source.definitions import Definition, Definitions, struct_text
from etch_import.source.functions import Function, FunctionWriter, Surroundings
from etch_import.source.grouping import Schedule
from etch_import.source.members import Member
from etch_import.source.names import Namer, camel_case, identifier, is_number

MAX_MEMBERS = 39  # of an ETCH_MODULE
MAX_OPERANDS = 6  # with more, the caller runs a module's steps itself, unless it is one of a list
MAX_GAP = 4  # of the places in an nn::Sequential that are left to nn::Identity


def _is_list(module: Member) -> bool:
    return bool(module.children) and all(map(is_number, module.children))


def _runs(module: Member) -> list[list[Member]]:
    """The elements of a list in order, with neighbouring equal modules together."""
    elements = sorted(module.children.values(), key=lambda child: int(child.path[-1]))
    together = groupby(elements, lambda child: child.type if child.children else id(child))
    return [list(run) for _, run in together]


def _summary(module: Member, function: Function | None) -> str:
    """A name from its steps, for an element of a list that has few."""
    steps = function.steps if function and is_number(module.path[-1]) else []
    words = [
        step.callee.kind if step.callee else step.value.op if step.value else "" for step in steps
    ]
    telling = len(words) <= 3 and all(word.isalpha() and word != "block" for word in words)
    return camel_case("_".join(words)) if telling else ""


def _make_array(array: Member, elements: list[Member]) -> None:
    array.children = {element.path[-1]: element for element in elements}
    array.type = f"std::array<{elements[0].type}, {len(elements)}>"
    array.kind = elements[0].kind + "s"
    for position, element in enumerate(elements):
        element.parent, element.access, element.key = array, f"[{position}]", str(position)


class Structs:
    def __init__(self, around: Surroundings, schedule: Schedule, definitions: Definitions) -> None:
        self._around, self._schedule, self._definitions = around, schedule, definitions

    def paragraphs(self, root: Member, name: str, function: Function) -> list[str]:
        """The definitions of all the types. The model's own comes last."""
        for child in list(root.children.values()):
            self._give_type(child)
        fields, whole = self._fields(root), replace(function, steps=self._schedule.steps)
        call = self._call_text(root, fields, whole, named=True, typed=True)
        found = self._definitions.paragraphs()
        spelled = {own: self._definitions.spelled(text) for own, text in fields.items()}
        return [*found, struct_text(name, spelled, call)]

    def _give_type(self, module: Member) -> None:
        """A list that fits no type is left without one, and its elements join its parent."""
        if not module.children:
            return
        for child in list(module.children.values()):
            self._give_type(child)
        function, numbered = self._schedule.function_of(module), is_number(module.path[-1])
        if _is_list(module):
            elements = [element for run in _runs(module) for element in run]
            has_own_steps = function is not None and any(not s.callee for s in function.steps)
            whole = [e.path[-1] for e in elements] == list(map(str, range(len(elements))))
            alike = whole and len({element.type for element in elements}) == 1
            # Steps between its elements are left to the parent, unless it is a block itself.
            of_modules = bool(elements[0].children) and not (has_own_steps and numbered)
            if alike and (of_modules or (len(elements) > 1 and not has_own_steps)):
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
        chain = [
            *function.parameters,
            *(value for step in function.steps for value in step.outputs),
        ]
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
        text = f"nn::Sequential<{', '.join(layers)}>"
        module.type = self._definitions.add(text, Definition(module.path, text))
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
                member, numbers = Member(module.path, module), f"from_{numbers}"
                _make_array(member, run)
            yield f"{prefix or member.kind}_{numbers}", member

    def _fields(self, module: Member) -> dict[str, str]:
        """The types of its members by their names. Too many for one struct go into several."""
        members = list(self._candidates(module, ""))
        while len(members) > MAX_MEMBERS:
            parts = [members[k : k + MAX_MEMBERS] for k in range(0, len(members), MAX_MEMBERS)]
            members = [
                (f"part_{k}", Member((*module.path, "part"), module)) for k in range(len(parts))
            ]
            for (_, holder), part in zip(members, parts, strict=True):
                self._make_struct(holder, self._adopt(holder, part), None)
        return self._adopt(module, members)

    def _adopt(self, module: Member, members: list[tuple[str, Member]]) -> dict[str, str]:
        namer = Namer(self._around.spelling.names.values())
        for wish, member in members:
            member.parent, member.key = module, namer.take(wish)
            member.access = "." + member.key
        return {member.key: member.type for _, member in members}

    def _call_text(
        self,
        module: Member,
        fields: Mapping[str, str],
        function: Function | None,
        *,
        named: bool,
        typed: bool,
    ) -> str:
        variables = self._around.variables
        if variables and not typed:  # it serves modules that read other values
            variables = replace(variables, public={})
        around = replace(self._around, variables=variables if named else None)
        return FunctionWriter(around, module, set(fields), function).text(typed) if function else ""

    def _make_struct(
        self, module: Member, fields: dict[str, str], function: Function | None
    ) -> None:
        text = partial(self._call_text, module, fields, function)
        identity = (*fields.items(), text(named=False, typed=True))
        if token := self._definitions.token_of(identity):
            module.type = token
            return
        definition = Definition(
            module.path, "", fields, text(named=True, typed=True), _summary(module, function)
        )
        if function is None or len(function.results) == 1:
            place = (
                [] if is_number(module.path[-1]) else [re.sub(r"\d", "", n) for n in module.path]
            )
            family = (*place, *fields, text(named=False, typed=False))
            definition = replace(
                definition, generic_call=text(named=True, typed=False), family=family
            )
        module.type = self._definitions.add(identity, definition)
