"""Writes the steps of a module as the statements of its call operator."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from etch_import.graph.values import LoopBody, Value
from etch_import.source.calls import call_of
from etch_import.source.expressions import (
    OPERAND,
    Expression,
    Expressions,
    joined,
    names_in_options,
)
from etch_import.source.layers import RECURRENT
from etch_import.source.members import Member, Step
from etch_import.source.names import Namer
from etch_import.source.spelling import Spelling
from etch_import.source.variables import Variables

LONGEST_OPERAND = 72  # a longer expression gets a variable
ALWAYS_CALLED = "arange cast extent_value floor_divide full ones reshape sizes_of stack zeros"


@dataclass(frozen=True)
class Function:
    parameters: list[Value]
    steps: list[Step]
    results: list[Value]


@dataclass(frozen=True)
class Surroundings:
    """What all the functions of a header share."""

    spelling: Spelling
    homes: Mapping[Value, tuple[Member, str]]
    variables: Variables | None  # without it, equal functions get equal text
    aliases: Mapping[Value, str]  # of the types of the model's inputs


def _steps_of(body: LoopBody, module: Member) -> list[Step]:
    steps: dict[Value, Step] = {}

    def add(value: Value) -> None:
        if value not in steps and value.op not in ("input", "constant"):
            for arg in value.args:
                add(arg)
            steps[value] = Step(module, list(value.args), [value], value)

    add(body.next_state)
    return list(steps.values())


def _functions_called(steps: Sequence[Step]) -> set[str]:
    names = set(ALWAYS_CALLED.split())
    for step in steps:
        if step.value and not step.callee:
            names.add(call_of(step.value)[0])
            if step.value.op == "scan":
                names |= _functions_called(_steps_of(step.value.options[0], step.module))
    return names


class FunctionWriter:
    def __init__(
        self, around: Surroundings, module: Member, fields: set[str], function: Function
    ) -> None:
        self._around, self._module, self._function = around, module, function
        hidden = fields | set(around.spelling.names.values())
        self._namer = Namer(hidden | _functions_called(function.steps))
        self._expressions = Expressions(around.spelling, function.parameters, hidden, self._named)
        self._held: dict[Value, Expression] = {}
        self._read: set[Value] = set()

    def text(self, typed: bool) -> str:
        """Unless it is typed, it takes and gives tensors of any shape."""
        function, spelling = self._function, self._around.spelling
        names = [self._declare(value, "x") for value in function.parameters]
        statements = self._statements(function.steps, function.results)
        results = [self._expressions.operand(value).text for value in function.results]
        types = [spelling.tensor(value) for value in function.results]
        returned = types[0] if len(types) == 1 else f"std::tuple<{', '.join(types)}>"
        returned = returned if typed else "auto"
        result = results[0] if len(results) == 1 else f"{{{', '.join(results)}}}"
        parameters = ", ".join(
            f"const {self._type_of(value) if typed else 'auto'}& "
            + (name if value in self._read else f"/*{name}*/")
            for value, name in zip(function.parameters, names, strict=True)
        )
        head = f"constexpr {returned} operator()({parameters}) const {{"
        return "\n".join([head, *statements, f"return {result};", "}"])

    def _type_of(self, value: Value) -> str:
        if not self._module.path and value in self._around.aliases:
            return self._around.aliases[value]
        home, name = self._around.homes.get(value, (None, ""))
        narrow = home and (name == "weight" or home.element == "bfloat16")
        return self._around.spelling.tensor(value, home.element if home and narrow else "")

    def _declare(self, value: Value, otherwise: str = "h") -> str:
        variables = self._around.variables
        wish = variables.wish(value, not self._module.path) if variables else ""
        wishes = [wish] if wish else ["x", "y", "z", "x"] if otherwise == "x" else [otherwise]
        name = self._namer.take(*wishes)
        self._held[value] = Expression(name, sized=frozenset(value.names))
        return name

    def _path_to(self, member: Member) -> str:
        return "".join(part.access for part in member.line_from(self._module)).removeprefix(".")

    def _named(self, value: Value) -> Expression:
        self._read.add(value)
        if value in self._held:
            return self._held[value]
        home, name = self._around.homes[value]
        return Expression(".".join(filter(None, (self._path_to(home), name))))

    def _call_of_member(self, step: Step, callee: str = "") -> Expression:
        assert step.callee is not None
        operands = list(map(self._expressions.operand, step.inputs))
        texts = [x.text for x in operands]
        if step.value and step.value.op == "lstm" and len(texts) == 3:
            texts[1:] = [f"std::pair{{eval({texts[1]}), eval({texts[2]})}}"]
        texts += ["nn::inference"] if step.callee.needs_mode else []
        text = f"{callee or self._path_to(step.callee)}({', '.join(texts)})"
        if step.value:  # a layer gives a lazy expression
            return joined(text, OPERAND, operands)
        return Expression(text, sized=frozenset(step.outputs[0].names))

    def _statements(self, steps: list[Step], results: list[Value]) -> list[str]:
        uses = Counter([*results, *(value for step in steps for value in step.inputs)])
        for step in steps:  # a loop's body reads its captures by name
            uses.update(step.inputs[2:] if step.value and step.value.op == "scan" else ())
        lines: list[str] = []
        position = 0
        while position < len(steps):
            step, count = steps[position], _loop_length(steps[position:], uses)
            if count > 1:
                lines += self._loop(steps[position : position + count])
            elif step.outputs[0].op == "part" and step.value:
                lines += self._several_parts(step, step.value)
            elif len(step.outputs) > 1:
                call = self._call_of_member(step).text
                lines.append(
                    f"const auto [{', '.join(map(self._declare, step.outputs))}] = {call};"
                )
            else:
                lines += self._one_result(step, uses[step.outputs[0]], step.outputs == results)
            position += count
        return lines

    def _one_result(self, step: Step, uses: int, is_result: bool) -> list[str]:
        (value,), variables = step.outputs, self._around.variables
        expression = self._call_of_member(step) if step.callee else self._expressions.of_op(value)
        has_role = variables is not None and value in variables.roles
        fits = len(expression.text) <= LONGEST_OPERAND and not has_role
        if not step.callee:
            expression = replace(expression, named=expression.named | names_in_options(value))
        if uses == 1 and (is_result or fits):
            self._held[value] = expression
            return []
        name = self._declare(value)
        # Outside `jit`, a name in an option takes its size from a tensor of the same statement.
        if not expression.named <= expression.sized:
            self._held[value] = replace(expression, text=name, binding=OPERAND)
            return [f"const auto {name} = {expression.text};"]
        return [f"const Tensor {name} = {expression.text};"]

    def _loop(self, steps: list[Step]) -> list[str]:
        first, array = steps[0], steps[0].callee.parent if steps[0].callee else None
        assert array is not None
        carried = steps[1].inputs.index(first.outputs[0])
        start = self._expressions.operand(first.inputs[carried]).text
        name, block = self._declare(steps[-1].outputs[0]), self._namer.take("block", "each")
        self._held[first.outputs[0]] = self._held[steps[-1].outputs[0]]
        call = self._call_of_member(steps[1], block).text
        self._namer.taken.remove(block)
        loop = f"for (const auto& {block} : {self._path_to(array)}) {name} = {call};"
        return [f"Tensor {name} = {start};", loop]

    def _several_parts(self, step: Step, call: Value) -> list[str]:
        if call.op == "scan":
            lines, text, wishes = *self._scan(step, call), ("last", "states")
        elif call.op in RECURRENT:
            lines, text, wishes = [], self._call_of_member(step).text, ("output", "state")
        else:
            lines, text, wishes = [], self._expressions.of_op(call).text, ("values", "indices")
        names = [self._namer.take(wish) for wish in wishes]
        parts = (
            [names[0], f"{names[1]}.first", f"{names[1]}.second"] if call.op == "lstm" else names
        )
        for value in step.outputs:
            self._held[value] = Expression(parts[value.options[0]], sized=frozenset(value.names))
        return [*lines, f"const auto [{', '.join(names)}] = {text};"]

    def _scan(self, step: Step, call: Value) -> tuple[list[str], str]:
        body, *options = call.options
        start, xs, *captures = map(self._expressions.operand, step.inputs)
        name = self._namer.take("step")
        state, x = (
            self._declare(body.parameters[0], "state"),
            self._declare(body.parameters[1], "x"),
        )
        self._held |= zip(body.parameters[2:], captures, strict=True)
        statements = self._statements(_steps_of(body, step.module), [body.next_state] * 2)
        following = self._named(body.next_state).text
        head = f"const auto {name} = [&](const auto& {state}, const auto& {x}) {{"
        lines = [head, *statements, f"return std::pair{{{following}, {following}}};", "};"]
        return lines, self._expressions.call("scan", options, [Expression(name), start, xs]).text


def _loop_length(steps: list[Step], uses: Mapping[Value, int]) -> int:
    """That of an array if the first steps pass one value through all its blocks, or else 1."""
    first = steps[0]
    array = first.callee.parent if first.callee and first.callee.access == "[0]" else None
    blocks = list(array.children.values()) if array else []
    calls = steps[: len(blocks)]
    if len(blocks) < 2 or [step.callee for step in calls] != blocks:
        return 1
    if any(len(step.outputs) != 1 for step in calls) or first.outputs[0] not in calls[1].inputs:
        return 1
    carried = calls[1].inputs.index(first.outputs[0])
    for before, step in zip(calls, calls[1:], strict=False):
        expected = [*first.inputs[:carried], before.outputs[0], *first.inputs[carried + 1 :]]
        if step.inputs != expected or uses[before.outputs[0]] != 1:
            return 1
    return len(blocks) if first.inputs[carried].shape == first.outputs[0].shape else 1
